package main

import (
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

func check(holds bool, what string) {
	if !holds {
		log.Fatal("check failed: ", what)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func text(key string) string {
	for _, word := range os.Args[2:] {
		if value, found := strings.CutPrefix(word, key+"="); found {
			return value
		}
	}
	log.Fatal("no value for ", key)
	return ""
}

func number(key string) int { return must(strconv.Atoi(text(key))) }

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil, "CPU time can be read")
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// A meter times batches: one to warm up, then more until ms have passed.
type meter struct {
	operationsPerBatch, batches int
	end, start                  time.Time
	startCPU, wall, cpu         time.Duration
}

func newMeter(operationsPerBatch int) *meter {
	return &meter{operationsPerBatch: operationsPerBatch}
}

// next ends a batch and says whether to run another. It reports after the last.
func (m *meter) next() bool {
	if m.batches == 1 {
		m.end = time.Now().Add(time.Duration(number("ms")) * time.Millisecond)
	} else if m.batches > 1 {
		m.wall += time.Since(m.start)
		m.cpu += cpuTime() - m.startCPU
		if time.Now().After(m.end) {
			operations := float64((m.batches - 1) * m.operationsPerBatch)
			fmt.Printf("ns=%g cpu_ns=%g\n", float64(m.wall)/operations, float64(m.cpu)/operations)
			return false
		}
	}
	m.batches++
	m.excludeSetup()
	return true
}

// excludeSetup leaves what this batch has done so far out of the figures.
func (m *meter) excludeSetup() { m.startCPU, m.start = cpuTime(), time.Now() }

func reportDistribution(samples []time.Duration) {
	slices.Sort(samples)
	quantile := func(share float64) time.Duration {
		return samples[int(math.Round(share*float64(len(samples)-1)))]
	}
	fmt.Printf("p50_ns=%d p90_ns=%d p99_ns=%d p999_ns=%d max_ns=%d\n",
		quantile(0.5), quantile(0.9), quantile(0.99), quantile(0.999), quantile(1))
}

// announce says that a server listens. It prints lastLine and exits when standard input ends.
func announce(port int, lastLine func() string) {
	fmt.Printf("port=%d\n", port)
	// A read through the poller holds no thread, which would keep the runtime's monitor awake.
	check(syscall.SetNonblock(0, true) == nil, "standard input can be polled")
	go func() {
		must(io.Copy(io.Discard, os.NewFile(0, "stdin")))
		fmt.Println(lastLine())
		os.Exit(0)
	}()
}

func noFigures() string { return "" }

func computeFor(length time.Duration) {
	for start := time.Now(); time.Since(start) < length; {
	}
}

func sumBelow(count int) int { return count * (count - 1) / 2 }

// sumOf runs work in count goroutines, and adds up what they return.
func sumOf(count int, work func(index int) int) int {
	results := make([]int, count)
	var group sync.WaitGroup
	group.Add(count)
	for index := range count {
		go func() {
			results[index] = work(index)
			group.Done()
		}()
	}
	group.Wait()
	total := 0
	for _, result := range results {
		total += result
	}
	return total
}
