#pragma once

// What the layers above may use of the scheduler. Its parts call each other, so their definitions
// all follow their declarations here.

#include <weft/detail/os/clock.hpp>
#include <weft/detail/sched/descent.hpp>
#include <weft/detail/sched/guard.hpp>
#include <weft/detail/sched/membership.hpp>
#include <weft/detail/sched/pool.hpp>
#include <weft/detail/sched/service.hpp>
#include <weft/detail/sched/waiter_list.hpp>
#include <weft/detail/sched/wake.hpp>

#ifndef WEFT_COMPILED
#include <weft/detail/sched/family.ipp>
#include <weft/detail/sched/groups.ipp>
#include <weft/detail/sched/idle.ipp>
#include <weft/detail/sched/loop.ipp>
#include <weft/detail/sched/pool.ipp>
#include <weft/detail/sched/service.ipp>
#include <weft/detail/sched/steal.ipp>
#include <weft/detail/sched/wake.ipp>
#include <weft/detail/sched/watcher.ipp>
#endif
