package main

import (
	"context"
	"runtime"
	"time"
)

// repeatInTasks shares ops calls of step between the tasks.
func repeatInTasks(step func()) {
	tasks := number("tasks")
	each := number("ops") / tasks
	for timing := newMeter(tasks * each); timing.next(); {
		done := sumOf(tasks, func(int) int {
			for range each {
				step()
			}
			return each
		})
		check(done == tasks*each, "every task finished")
	}
}

func yield() { repeatInTasks(runtime.Gosched) }

func timeout() {
	repeatInTasks(func() {
		limited, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		runtime.Gosched()
		check(limited.Err() == nil, "the timeout does not fire")
	})
}

func spawn() {
	tasks := number("tasks")
	scopes := number("ops") / tasks
	for timing := newMeter(tasks * scopes); timing.next(); {
		for range scopes {
			total := sumOf(tasks, func(index int) int { return index })
			check(total == sumBelow(tasks), "every task ran once")
		}
	}
}

func join() {
	operations := number("ops")
	for timing := newMeter(operations); timing.next(); {
		for index := range operations {
			result := make(chan int, 1)
			go func() { result <- index }()
			check(<-result == index, "the task's result comes back")
		}
	}
}

func parallel() {
	tasks, work := number("tasks"), time.Duration(number("work_ns"))
	for timing := newMeter(tasks); timing.next(); {
		total := sumOf(tasks, func(index int) int {
			computeFor(work)
			return index
		})
		check(total == sumBelow(tasks), "every task ran once")
	}
}
