//! The protocol of perf/README.md.

use std::time::{Duration, Instant};
use tokio::task::JoinHandle;

#[derive(Clone, Copy)]
pub struct Arguments(&'static [String]);

impl Arguments {
    pub fn from_command_line() -> Self {
        Self(std::env::args().skip(1).collect::<Vec<_>>().leak())
    }

    pub fn workload(self) -> &'static str {
        self.0.first().expect("usage: program workload [key=value]...")
    }

    pub fn text(self, key: &str) -> &'static str {
        let mut pairs = self.0.iter().filter_map(|word| word.split_once('='));
        let found = pairs.find(|(name, _)| *name == key);
        found.unwrap_or_else(|| panic!("no value for {key}")).1
    }

    pub fn number(self, key: &str) -> usize {
        self.text(key).parse().unwrap()
    }

    pub fn nanoseconds(self, key: &str) -> Duration {
        Duration::from_nanos(self.number(key) as u64)
    }

    pub fn milliseconds(self, key: &str) -> Duration {
        Duration::from_millis(self.number(key) as u64)
    }
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live timespec.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Times batches: one to warm up, then more until `ms` have passed.
pub struct Meter {
    length: Duration,
    operations_per_batch: usize,
    batches: usize,
    warmed: Instant,
    start: Instant,
    start_cpu: Duration,
    wall: Duration,
    cpu: Duration,
}

impl Meter {
    pub fn new(given: Arguments, operations_per_batch: usize) -> Self {
        Self {
            length: given.milliseconds("ms"),
            operations_per_batch,
            batches: 0,
            warmed: Instant::now(),
            start: Instant::now(),
            start_cpu: Duration::ZERO,
            wall: Duration::ZERO,
            cpu: Duration::ZERO,
        }
    }

    /// Ends a batch, and says whether to run another. Reports after the last.
    pub fn next(&mut self) -> bool {
        if self.batches == 1 {
            self.warmed = Instant::now();
        } else if self.batches > 1 {
            self.wall += self.start.elapsed();
            self.cpu += cpu_time() - self.start_cpu;
            if self.warmed.elapsed() >= self.length {
                let operations = ((self.batches - 1) * self.operations_per_batch) as f64;
                let each = |total: Duration| total.as_nanos() as f64 / operations;
                println!("ns={} cpu_ns={}", each(self.wall), each(self.cpu));
                return false;
            }
        }
        self.batches += 1;
        self.exclude_setup();
        true
    }

    /// Leaves what this batch has done so far out of the figures.
    pub fn exclude_setup(&mut self) {
        self.start_cpu = cpu_time();
        self.start = Instant::now();
    }
}

pub fn report_distribution(mut samples: Vec<Duration>) {
    samples.sort_unstable();
    let last = (samples.len() - 1) as f64;
    let line = [("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("p999", 0.999), ("max", 1.0)].map(
        |(name, share)| {
            format!("{name}_ns={}", samples[(share * last).round() as usize].as_nanos())
        },
    );
    println!("{}", line.join(" "));
}

/// Says that a server listens on `port`. Prints `last_line` and exits when standard input ends.
pub fn announce(port: u16, last_line: impl FnOnce() -> String + Send + 'static) {
    println!("port={port}");
    std::thread::spawn(|| {
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).unwrap();
        println!("{}", last_line());
        std::process::exit(0);
    });
}

pub fn compute_for(length: Duration) {
    let end = Instant::now() + length;
    while Instant::now() < end {}
}

pub fn sum_below(count: usize) -> usize {
    count * (count - 1) / 2
}

/// Spawns `count` tasks, giving each its index.
pub fn spawn_each<Work>(
    count: usize,
    work: impl FnMut(usize) -> Work,
) -> Vec<JoinHandle<Work::Output>>
where
    Work: std::future::Future + Send + 'static,
    Work::Output: Send,
{
    (0..count).map(work).map(tokio::spawn).collect()
}

pub async fn sum_of(handles: Vec<JoinHandle<usize>>) -> usize {
    let mut total = 0;
    for handle in handles {
        total += handle.await.unwrap();
    }
    total
}
