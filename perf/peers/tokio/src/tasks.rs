use crate::harness::{compute_for, spawn_each, sum_below, sum_of, Arguments, Meter};
use std::time::Duration;
use tokio::task::{spawn_blocking, yield_now};

pub async fn yields(given: Arguments) {
    let tasks = given.number("tasks");
    let each = given.number("ops") / tasks;
    let mut timing = Meter::new(given, tasks * each);
    while timing.next() {
        let handles = spawn_each(tasks, |_| async move {
            for _ in 0..each {
                yield_now().await;
            }
            each
        });
        assert_eq!(sum_of(handles).await, tasks * each);
    }
}

pub async fn timeout(given: Arguments) {
    let tasks = given.number("tasks");
    let each = given.number("ops") / tasks;
    let mut timing = Meter::new(given, tasks * each);
    while timing.next() {
        let handles = spawn_each(tasks, |_| async move {
            for _ in 0..each {
                tokio::time::timeout(Duration::from_secs(10), yield_now()).await.unwrap();
            }
            each
        });
        assert_eq!(sum_of(handles).await, tasks * each);
    }
}

pub async fn spawn(given: Arguments) {
    let tasks = given.number("tasks");
    let scopes = given.number("ops") / tasks;
    let mut timing = Meter::new(given, tasks * scopes);
    while timing.next() {
        for _ in 0..scopes {
            let handles = spawn_each(tasks, |index| async move { index });
            assert_eq!(sum_of(handles).await, sum_below(tasks));
        }
    }
}

async fn identity(value: usize) -> usize {
    // SAFETY: the pointer is to a live local. The read keeps the caller's loop from folding away.
    unsafe { std::ptr::read_volatile(&value) }
}

pub async fn child(given: Arguments) {
    let operations = given.number("ops");
    let mut timing = Meter::new(given, operations);
    while timing.next() {
        for index in 0..operations {
            assert_eq!(identity(index).await, index);
        }
    }
}

pub async fn join(given: Arguments) {
    let operations = given.number("ops");
    let mut timing = Meter::new(given, operations);
    while timing.next() {
        for index in 0..operations {
            assert_eq!(tokio::spawn(identity(index)).await.unwrap(), index);
        }
    }
}

pub async fn parallel(given: Arguments) {
    let (tasks, work) = (given.number("tasks"), given.nanoseconds("work_ns"));
    let mut timing = Meter::new(given, tasks);
    while timing.next() {
        let handles = spawn_each(tasks, |index| async move {
            compute_for(work);
            index
        });
        assert_eq!(sum_of(handles).await, sum_below(tasks));
    }
}

pub async fn thread_spawn(given: Arguments) {
    let runtime = tokio::runtime::Handle::current();
    let outside = spawn_blocking(move || {
        let tasks = given.number("tasks");
        let mut timing = Meter::new(given, tasks);
        while timing.next() {
            let handles = (0..tasks).map(|index| runtime.spawn(identity(index))).collect();
            assert_eq!(runtime.block_on(sum_of(handles)), sum_below(tasks));
        }
    });
    outside.await.unwrap();
}

pub async fn blocking(given: Arguments) {
    let operations = given.number("ops");
    let mut timing = Meter::new(given, operations);
    while timing.next() {
        for index in 0..operations {
            assert_eq!(spawn_blocking(move || index).await.unwrap(), index);
        }
    }
}
