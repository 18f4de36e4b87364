use crate::harness::{compute_for, report_distribution, spawn_each, Arguments};
use std::time::{Duration, Instant};
use tokio::task::yield_now;
use tokio::time::sleep;

/// Long enough for every worker to fall asleep, or for a hog to be under way.
const PAUSE: Duration = Duration::from_millis(5);

pub async fn hog(given: Arguments) {
    match given.text("hog") {
        "compute" => compute_for(given.milliseconds("hog_ms")),
        _ => std::thread::sleep(given.milliseconds("hog_ms")),
    }
}

pub fn start_load(given: Arguments) {
    if given.text("load") == "steady" {
        tokio::spawn(async {
            loop {
                sleep(Duration::from_micros(500)).await;
            }
        });
    }
}

async fn lateness_of(length: Duration) -> Duration {
    let start = Instant::now();
    sleep(length).await;
    start.elapsed().checked_sub(length).expect("a sleep is never early")
}

pub async fn lateness(given: Arguments) {
    let mut delays = Vec::new();
    for _ in 0..given.number("samples") {
        delays.push(lateness_of(given.nanoseconds("sleep_ns")).await);
    }
    report_distribution(delays);
}

pub async fn stuck_wake(given: Arguments) {
    start_load(given);
    let mut delays = Vec::new();
    for _ in 0..given.number("samples") {
        let (wake, woken) = tokio::sync::oneshot::channel::<Instant>();
        let waiter = tokio::spawn(async { woken.await.unwrap().elapsed() });
        sleep(PAUSE).await;
        wake.send(Instant::now()).unwrap();
        hog(given).await;
        delays.push(waiter.await.unwrap());
    }
    report_distribution(delays);
}

pub async fn stuck_timer(given: Arguments) {
    start_load(given);
    let mut delays = Vec::new();
    for _ in 0..given.number("samples") {
        sleep(PAUSE).await;
        let stuck = tokio::spawn(hog(given));
        delays.push(lateness_of(PAUSE).await);
        stuck.await.unwrap();
    }
    report_distribution(delays);
}

pub async fn yield_latency(given: Arguments) {
    let tasks = given.number("tasks");
    let each = given.number("samples") / tasks;
    let handles = spawn_each(tasks, |_| async move {
        let mut delays = vec![Duration::MAX; each];
        yield_now().await;
        for delay in &mut delays {
            let start = Instant::now();
            yield_now().await;
            *delay = start.elapsed();
        }
        yield_now().await;
        delays
    });
    let mut delays = Vec::new();
    for handle in handles {
        delays.extend(handle.await.unwrap());
    }
    assert_eq!(delays.len(), tasks * each);
    report_distribution(delays);
}
