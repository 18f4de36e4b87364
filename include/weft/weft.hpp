#pragma once

/// \file
/// All of Weft, except for TLS and the simulator.

#include <weft/core/attempt.hpp>
#include <weft/core/blocking.hpp>
#include <weft/core/error.hpp>
#include <weft/core/executor.hpp>
#include <weft/core/move.hpp>
#include <weft/core/park.hpp>
#include <weft/core/result.hpp>
#include <weft/core/scope.hpp>
#include <weft/core/select.hpp>
#include <weft/core/spawn.hpp>
#include <weft/core/task.hpp>
#include <weft/core/when_all.hpp>
#include <weft/core/yield.hpp>
#include <weft/io/descriptor.hpp>
#include <weft/io/stream.hpp>
#include <weft/net/address.hpp>
#include <weft/net/resolve.hpp>
#include <weft/net/tcp.hpp>
#include <weft/net/udp.hpp>
#include <weft/net/unix.hpp>
#include <weft/sync/broadcast.hpp>
#include <weft/sync/channel.hpp>
#include <weft/sync/condition_variable.hpp>
#include <weft/sync/event.hpp>
#include <weft/sync/mutex.hpp>
#include <weft/sync/semaphore.hpp>
#include <weft/sync/shared_mutex.hpp>
#include <weft/sync/wait_group.hpp>
#include <weft/time/clock.hpp>
#include <weft/time/sleep.hpp>
#include <weft/time/timeout.hpp>
