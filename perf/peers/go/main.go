// Go's versions of the workloads.
package main

import (
	"fmt"
	"os"
	"runtime"
)

var workloads = map[string]func(){
	"yield":          yield,
	"spawn":          spawn,
	"timeout":        timeout,
	"join":           join,
	"parallel":       parallel,
	"pingpong":       func() { pingpong(anywhere) },
	"pingpong-split": func() { pingpong(runtime.LockOSThread) },
	"mpmc":           mpmc,
	"select":         selectFour,
	"pipeline":       pipeline,
	"mutex":          mutex,
	"parked":         parked,
	"cancel":         cancelWaiting,
	"timeout-fires":  timeoutFires,
	"timers":         timers,
	"sleep":          lateness,
	"stuck-wake":     stuckWake,
	"stuck-timer":    stuckTimer,
	"yield-latency":  yieldLatency,
	"echo":           echo,
	"idle":           echo,
	"skewed":         skewed,
	"granularity":    granularity,
	"stuck-read":     stuckRead,
	"accept":         accept,
	"udp":            udp,
	"tls":            echoTLS,
	"file":           file,
	"http":           serveHTTP,
}

func main() {
	check(len(os.Args) >= 2, "usage: program workload [key=value]...")
	workload, known := workloads[os.Args[1]]
	if !known {
		fmt.Println("unsupported")
		return
	}
	runtime.GOMAXPROCS(number("workers"))
	workload()
}
