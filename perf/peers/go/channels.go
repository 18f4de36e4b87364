package main

import "time"

const sides = 4

func anywhere() {}

func pingpong(place func()) {
	pings, pongs := make(chan int, 1), make(chan int, 1)
	go func() {
		place()
		for value := range pings {
			pongs <- value + 1
		}
	}()
	place()
	trips := number("ops")
	for timing := newMeter(trips); timing.next(); {
		for index := range trips {
			pings <- index
			check(<-pongs == index+1, "the reply follows the request")
		}
	}
}

func countInto(items chan<- int, count int) {
	for value := range count {
		items <- value
	}
}

func mpmc() {
	each := number("ops") / sides
	for timing := newMeter(sides * each); timing.next(); {
		items := make(chan int, 1024)
		go func() {
			sumOf(sides, func(int) int {
				countInto(items, each)
				return 0
			})
			close(items)
		}()
		total := sumOf(sides, func(int) (sum int) {
			for value := range items {
				sum += value
			}
			return sum
		})
		check(total == sides*sumBelow(each), "every item arrived once")
	}
}

func selectFour() {
	each := number("ops") / sides
	for timing := newMeter(sides * each); timing.next(); {
		var sources [sides]chan int
		for index := range sources {
			sources[index] = make(chan int, 64)
			go countInto(sources[index], each)
		}
		sum := 0
		for range sides * each {
			var value int
			select {
			case value = <-sources[0]:
			case value = <-sources[1]:
			case value = <-sources[2]:
			case value = <-sources[3]:
			}
			sum += value
		}
		check(sum == sides*sumBelow(each), "every item arrived once")
	}
}

func pipeline() {
	count, work := number("ops"), time.Duration(number("work_ns"))
	for timing := newMeter(count); timing.next(); {
		items := make(chan int, 1024)
		go func() {
			for value := range count {
				computeFor(work)
				items <- value
			}
			close(items)
		}()
		sum := 0
		for value := range items {
			computeFor(work)
			sum += value
		}
		check(sum == sumBelow(count), "every item arrived once")
	}
}
