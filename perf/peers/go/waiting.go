package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
)

func mutex() {
	var lock sync.Mutex
	counter := 0
	repeatInTasks(func() {
		lock.Lock()
		defer lock.Unlock()
		before := counter
		runtime.Gosched()
		check(counter == before, "the lock excludes others")
		counter++
	})
}

func residentBytes() int {
	fields := strings.Fields(string(must(os.ReadFile("/proc/self/statm"))))
	return must(strconv.Atoi(fields[1])) * os.Getpagesize()
}

// startWaiting returns once every goroutine is about to call wait, with a group that they end.
func startWaiting(tasks int, wait func()) *sync.WaitGroup {
	var started, ended sync.WaitGroup
	started.Add(tasks)
	for range tasks {
		ended.Go(func() {
			started.Done()
			wait()
		})
	}
	started.Wait()
	return &ended
}

func parked() {
	tasks := number("tasks")
	gate := make(chan struct{})
	before := residentBytes()
	ended := startWaiting(tasks, func() { <-gate })
	grown := residentBytes() - before
	close(gate)
	ended.Wait()
	fmt.Printf("bytes=%g\n", float64(grown)/float64(tasks))
}

func gaveUp(limited context.Context, gate <-chan struct{}) bool {
	select {
	case <-gate:
		return false
	case <-limited.Done():
		return true
	}
}

func cancelWaiting() {
	tasks := number("tasks")
	gate := make(chan struct{})
	for timing := newMeter(tasks); timing.next(); {
		scope, cancel := context.WithCancel(context.Background())
		ended := startWaiting(tasks, func() { check(gaveUp(scope, gate), "the wait is cancelled") })
		timing.excludeSetup()
		cancel()
		ended.Wait()
	}
}

func timeoutFires() {
	tasks := number("tasks")
	gate := make(chan struct{})
	for timing := newMeter(tasks); timing.next(); {
		fired := sumOf(tasks, func(int) int {
			select {
			case <-gate:
				return 0
			case <-time.After(time.Millisecond):
				return 1
			}
		})
		check(fired == tasks, "every timeout fired")
	}
}

func timers() {
	tasks, window := number("tasks"), number("window_ns")
	for timing := newMeter(tasks); timing.next(); {
		fired := sumOf(tasks, func(index int) int {
			latenessOf(time.Duration(window + index*7_919_993%window))
			return 1
		})
		check(fired == tasks, "every timer fired")
	}
}
