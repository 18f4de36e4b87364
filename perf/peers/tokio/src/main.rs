//! Tokio's versions of the workloads.

mod channels;
mod harness;
mod io;
mod latency;
mod tasks;
mod waiting;

use harness::Arguments;
use std::future::Future;

/// Runs `work` as a task, since `block_on` alone would keep it off the workers.
fn run(given: Arguments, work: impl Future<Output = ()> + Send + 'static) {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(given.number("workers"))
        .enable_all()
        .build()
        .unwrap();
    runtime.block_on(runtime.spawn(work)).unwrap();
}

fn main() {
    let given = Arguments::from_command_line();
    match given.workload() {
        "yield" => run(given, tasks::yields(given)),
        "spawn" => run(given, tasks::spawn(given)),
        "timeout" => run(given, tasks::timeout(given)),
        "child" => run(given, tasks::child(given)),
        "join" => run(given, tasks::join(given)),
        "parallel" => run(given, tasks::parallel(given)),
        "thread-spawn" => run(given, tasks::thread_spawn(given)),
        "blocking" => run(given, tasks::blocking(given)),
        "pingpong" => run(given, channels::pingpong(given)),
        "mpmc" => run(given, channels::mpmc(given)),
        "select" => run(given, channels::select(given)),
        "pipeline" => run(given, channels::pipeline(given)),
        "pingpong-split" => channels::split(|far| channels::pingpong_with(given, far)),
        "mpmc-split" => channels::split(|far| channels::mpmc_with(given, far)),
        "mutex" => run(given, waiting::mutex(given)),
        "parked" => run(given, waiting::parked(given)),
        "cancel" => run(given, waiting::cancel(given)),
        "timeout-fires" => run(given, waiting::timeout_fires(given)),
        "timers" => run(given, waiting::timers(given)),
        "sleep" => run(given, latency::lateness(given)),
        "stuck-wake" => run(given, latency::stuck_wake(given)),
        "stuck-timer" => run(given, latency::stuck_timer(given)),
        "yield-latency" => run(given, latency::yield_latency(given)),
        "echo" | "idle" => run(given, io::echo(given)),
        "skewed" => run(given, io::skewed()),
        "granularity" => run(given, io::granularity(given)),
        "stuck-read" => run(given, io::stuck_read(given)),
        "accept" => run(given, io::accept()),
        "udp" => run(given, io::udp()),
        "file" => run(given, io::file(given)),
        _ => println!("unsupported"),
    }
}
