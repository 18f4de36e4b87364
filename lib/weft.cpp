// The library's non-template code, compiled once for programs that define WEFT_COMPILED.
// After adding or removing an .ipp file: scripts/lib-source > lib/weft.cpp

#ifndef WEFT_COMPILED
#define WEFT_COMPILED
#endif

#include <weft/weft.hpp>

#include <weft/core/blocking_pool.ipp>
#include <weft/core/drain.ipp>
#include <weft/core/error.ipp>
#include <weft/core/executor.ipp>
#include <weft/core/failure.ipp>
#include <weft/core/generator_frame.ipp>
#include <weft/core/selection.ipp>
#include <weft/core/spawned.ipp>
#include <weft/detail/base/check.ipp>
#include <weft/detail/base/format.ipp>
#include <weft/detail/os/system_calls.ipp>
#include <weft/detail/os/topology.ipp>
#include <weft/detail/reactor/epoll.ipp>
#include <weft/detail/reactor/uring.ipp>
#include <weft/detail/sched/family.ipp>
#include <weft/detail/sched/groups.ipp>
#include <weft/detail/sched/idle.ipp>
#include <weft/detail/sched/lock_registry.ipp>
#include <weft/detail/sched/loop.ipp>
#include <weft/detail/sched/pool.ipp>
#include <weft/detail/sched/service.ipp>
#include <weft/detail/sched/steal.ipp>
#include <weft/detail/sched/wake.ipp>
#include <weft/detail/sched/watcher.ipp>
#include <weft/io/buffered_reader.ipp>
#include <weft/io/buffered_writer.ipp>
#include <weft/io/child_state.ipp>
#include <weft/io/descriptor_state.ipp>
#include <weft/io/directory.ipp>
#include <weft/io/file.ipp>
#include <weft/io/file_operations.ipp>
#include <weft/io/io_call.ipp>
#include <weft/io/io_operation.ipp>
#include <weft/io/pipe.ipp>
#include <weft/io/process.ipp>
#include <weft/io/signal_set.ipp>
#include <weft/io/write_operation.ipp>
#include <weft/net/address.ipp>
#include <weft/net/endpoint.ipp>
#include <weft/net/resolve.ipp>
#include <weft/net/serve.ipp>
#include <weft/net/socket.ipp>
#include <weft/net/tcp.ipp>
#include <weft/net/unix.ipp>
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
#include <weft/sim/datagrams.ipp>
#include <weft/sim/network.ipp>
#include <weft/sim/protocols.ipp>
#include <weft/sim/simulation.ipp>
#include <weft/sim/streams.ipp>
#include <weft/sim/wire.ipp>
#include <weft/sim/workers.ipp>
#include <weft/sync/condition_variable.ipp>
#include <weft/sync/mutex.ipp>

#ifdef WEFT_WITH_TLS
#include <weft/net/tls_context.ipp>
#include <weft/net/tls_engine.ipp>
#include <weft/net/tls_session.ipp>
#endif
