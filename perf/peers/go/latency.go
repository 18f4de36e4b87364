package main

import (
	"runtime"
	"sync"
	"syscall"
	"time"
)

// pause is long enough for every worker to fall asleep, or for a hog to be under way.
const pause = 5 * time.Millisecond

func hog() {
	length := time.Duration(number("hog_ms")) * time.Millisecond
	if text("hog") == "compute" {
		computeFor(length)
		return
	}
	left := syscall.NsecToTimespec(int64(length))
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

func startLoad() {
	if text("load") == "steady" {
		go func() {
			for {
				time.Sleep(500 * time.Microsecond)
			}
		}()
	}
}

func latenessOf(length time.Duration) time.Duration {
	start := time.Now()
	time.Sleep(length)
	late := time.Since(start) - length
	check(late >= 0, "a sleep is never early")
	return late
}

func sample(take func() time.Duration) {
	delays := make([]time.Duration, number("samples"))
	for index := range delays {
		delays[index] = take()
	}
	reportDistribution(delays)
}

func lateness() {
	length := time.Duration(number("sleep_ns"))
	sample(func() time.Duration { return latenessOf(length) })
}

func stuckWake() {
	startLoad()
	sample(func() time.Duration {
		wake, delay := make(chan time.Time, 1), make(chan time.Duration, 1)
		go func() { delay <- time.Since(<-wake) }()
		time.Sleep(pause)
		wake <- time.Now()
		hog()
		return <-delay
	})
}

func stuckTimer() {
	startLoad()
	sample(func() time.Duration {
		time.Sleep(pause)
		var stuck sync.WaitGroup
		stuck.Go(hog)
		defer stuck.Wait()
		return latenessOf(pause)
	})
}

func yieldLatency() {
	tasks := number("tasks")
	each := number("samples") / tasks
	delays := make([]time.Duration, tasks*each)
	// The spawner can be preempted, so no goroutine starts until all exist.
	var started sync.WaitGroup
	started.Add(tasks)
	taken := sumOf(tasks, func(task int) int {
		started.Done()
		started.Wait()
		runtime.Gosched()
		for index := range each {
			start := time.Now()
			runtime.Gosched()
			delays[task*each+index] = time.Since(start)
		}
		runtime.Gosched()
		return each
	})
	check(taken == len(delays), "every task finished")
	reportDistribution(delays)
}
