use crate::harness::{spawn_each, sum_of, Arguments, Meter};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, Semaphore};
use tokio::task::yield_now;
use tokio::time::{sleep_until, timeout, Instant};

static GATE: Semaphore = Semaphore::const_new(0);
static WAITING: AtomicUsize = AtomicUsize::new(0);

async fn wait_at_gate() {
    WAITING.fetch_add(1, Relaxed);
    GATE.acquire().await.unwrap().forget();
    WAITING.fetch_sub(1, Relaxed);
}

async fn until_waiting(count: usize) {
    while WAITING.load(Relaxed) != count {
        yield_now().await;
    }
}

fn resident_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status.split_whitespace().skip_while(|word| *word != "VmRSS:");
    words.nth(1).unwrap().parse::<f64>().unwrap() * 1024.0
}

pub async fn parked(given: Arguments) {
    let tasks = given.number("tasks");
    let before = resident_bytes();
    for _ in 0..tasks {
        tokio::spawn(wait_at_gate());
    }
    until_waiting(tasks).await;
    let grown = resident_bytes() - before;
    GATE.add_permits(tasks);
    until_waiting(0).await;
    println!("bytes={}", grown / tasks as f64);
}

pub async fn cancel(given: Arguments) {
    let tasks = given.number("tasks");
    let mut timing = Meter::new(given, tasks);
    while timing.next() {
        WAITING.store(0, Relaxed);
        let handles = spawn_each(tasks, |_| wait_at_gate());
        until_waiting(tasks).await;
        timing.exclude_setup();
        handles.iter().for_each(|handle| handle.abort());
        for handle in handles {
            assert!(handle.await.unwrap_err().is_cancelled());
        }
    }
}

pub async fn mutex(given: Arguments) {
    let tasks = given.number("tasks");
    let each = given.number("ops") / tasks;
    let mut timing = Meter::new(given, tasks * each);
    while timing.next() {
        let counter = Arc::new(Mutex::new(0));
        let handles = spawn_each(tasks, |_| {
            let counter = counter.clone();
            async move {
                for _ in 0..each {
                    let mut guard = counter.lock().await;
                    yield_now().await;
                    *guard += 1;
                }
                each
            }
        });
        assert_eq!(sum_of(handles).await, *counter.lock().await);
    }
}

pub async fn timeout_fires(given: Arguments) {
    let tasks = given.number("tasks");
    let mut timing = Meter::new(given, tasks);
    while timing.next() {
        let handles = spawn_each(tasks, |_| async {
            usize::from(timeout(Duration::from_millis(1), GATE.acquire()).await.is_err())
        });
        assert_eq!(sum_of(handles).await, tasks);
    }
}

pub async fn timers(given: Arguments) {
    let (tasks, window) = (given.number("tasks"), given.number("window_ns"));
    let mut timing = Meter::new(given, tasks);
    while timing.next() {
        let handles = spawn_each(tasks, |index| async move {
            let length = Duration::from_nanos((window + index * 7_919_993 % window) as u64);
            let due = Instant::now() + length;
            sleep_until(due).await;
            usize::from(Instant::now() >= due)
        });
        assert_eq!(sum_of(handles).await, tasks);
    }
}
