#pragma once

// The definitions of `executor::stats` and `executor::dump`, and the observer that every executor
// installs. Only the statistics' types are public.

#include <weft/core/executor.hpp>
#include <weft/observe/stats.hpp>

#ifndef WEFT_COMPILED
#include <weft/observe/detectors.ipp>
#include <weft/observe/dump.ipp>
#include <weft/observe/lock_cycles.ipp>
#include <weft/observe/monitor.ipp>
#include <weft/observe/prometheus.ipp>
#include <weft/observe/reporter.ipp>
#include <weft/observe/sampler.ipp>
#include <weft/observe/stack_tree.ipp>
#include <weft/observe/stats.ipp>
#include <weft/observe/task_walk.ipp>
#include <weft/observe/text.ipp>
#include <weft/observe/trace.ipp>
#endif
