use crate::harness::{compute_for, spawn_each, sum_below, sum_of, Arguments, Meter};
use std::future::Future;
use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc;

const SIDES: usize = 4;

/// Tokio cannot pin a task, so each side gets a single-threaded runtime of its own.
pub fn split<Work: Future>(work: impl FnOnce(Handle) -> Work) {
    let near = Builder::new_current_thread().build().unwrap();
    let far = Builder::new_current_thread().build().unwrap();
    let handle = far.handle().clone();
    std::thread::spawn(move || far.block_on(std::future::pending::<()>()));
    near.block_on(work(handle));
}

pub async fn pingpong(given: Arguments) {
    pingpong_with(given, Handle::current()).await;
}

pub async fn pingpong_with(given: Arguments, far: Handle) {
    let (ping, mut pings) = mpsc::channel(1);
    let (pong, mut pongs) = mpsc::channel(1);
    far.spawn(async move {
        while let Some(value) = pings.recv().await {
            pong.send(value + 1).await.unwrap();
        }
    });
    let trips = given.number("ops");
    let mut timing = Meter::new(given, trips);
    while timing.next() {
        for index in 0..trips {
            ping.send(index).await.unwrap();
            assert_eq!(pongs.recv().await, Some(index + 1));
        }
    }
}

pub async fn mpmc(given: Arguments) {
    mpmc_with(given, Handle::current()).await;
}

pub async fn mpmc_with(given: Arguments, far: Handle) {
    let each = given.number("ops") / SIDES;
    let mut timing = Meter::new(given, SIDES * each);
    while timing.next() {
        let (sender, receiver) = async_channel::bounded(1024);
        for _ in 0..SIDES {
            let sender = sender.clone();
            far.spawn(async move {
                for value in 0..each {
                    sender.send(value).await.unwrap();
                }
            });
        }
        drop(sender);
        let receivers = spawn_each(SIDES, |_| {
            let receiver = receiver.clone();
            async move {
                let mut sum = 0;
                while let Ok(value) = receiver.recv().await {
                    sum += value;
                }
                sum
            }
        });
        assert_eq!(sum_of(receivers).await, SIDES * sum_below(each));
    }
}

fn count_into_channel(count: usize) -> mpsc::Receiver<usize> {
    let (sender, receiver) = mpsc::channel(64);
    tokio::spawn(async move {
        for value in 0..count {
            sender.send(value).await.unwrap();
        }
    });
    receiver
}

pub async fn select(given: Arguments) {
    let each = given.number("ops") / SIDES;
    let mut timing = Meter::new(given, SIDES * each);
    while timing.next() {
        let [mut first, mut second, mut third, mut fourth] = [each; SIDES].map(count_into_channel);
        let mut sum = 0;
        for _ in 0..SIDES * each {
            sum += tokio::select! {
                Some(value) = first.recv() => value,
                Some(value) = second.recv() => value,
                Some(value) = third.recv() => value,
                Some(value) = fourth.recv() => value,
            };
        }
        assert_eq!(sum, SIDES * sum_below(each));
    }
}

pub async fn pipeline(given: Arguments) {
    let (items, work) = (given.number("ops"), given.nanoseconds("work_ns"));
    let mut timing = Meter::new(given, items);
    while timing.next() {
        let (sender, mut receiver) = mpsc::channel(1024);
        tokio::spawn(async move {
            for value in 0..items {
                compute_for(work);
                sender.send(value).await.unwrap();
            }
        });
        let mut sum = 0;
        while let Some(value) = receiver.recv().await {
            compute_for(work);
            sum += value;
        }
        assert_eq!(sum, sum_below(items));
    }
}
