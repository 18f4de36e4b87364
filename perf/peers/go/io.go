package main

import (
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const smallMessage = 64

func serve(lastLine func() string, handler func(net.Conn)) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	announce(listener.Addr().(*net.TCPAddr).Port, lastLine)
	for {
		peer := must(listener.Accept())
		go func() {
			defer peer.Close()
			handler(peer)
		}()
	}
}

func echoStream(peer net.Conn, bytes int) {
	buffer := make([]byte, bytes)
	for {
		got, err := peer.Read(buffer)
		if err != nil || !wrote(peer, buffer[:got]) {
			return
		}
	}
}

func filled(peer net.Conn, buffer []byte) bool {
	_, err := io.ReadFull(peer, buffer)
	return err == nil
}

func wrote(peer net.Conn, bytes []byte) bool {
	_, err := peer.Write(bytes)
	return err == nil
}

func echo() {
	bytes := number("bytes")
	serve(noFigures, func(peer net.Conn) { echoStream(peer, bytes) })
}

func echoTLS() {
	bytes := number("bytes")
	certificate := must(tls.LoadX509KeyPair(text("certificate"), text("key")))
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	serve(noFigures, func(peer net.Conn) { echoStream(tls.Server(peer, config), bytes) })
}

func accept() {
	serve(noFigures, func(peer net.Conn) { wrote(peer, []byte("w")) })
}

func skewed() {
	serve(noFigures, func(peer net.Conn) {
		request := make([]byte, smallMessage)
		for filled(peer, request) {
			computeFor(time.Duration(binary.NativeEndian.Uint64(request)))
			wrote(peer, request)
		}
	})
}

func granularity() {
	var steps atomic.Int64
	every, start := number("every"), time.Now()
	go func() {
		for state := uint64(1); ; runtime.Gosched() {
			for range every {
				state ^= state << 13
				state ^= state >> 7
				state ^= state << 17
			}
			check(state != 0, "the generator never reaches zero")
			steps.Add(int64(every))
		}
	}()
	lastLine := func() string {
		// Waiting for the job in hand keeps its time from being counted without its steps.
		for before := steps.Load(); steps.Load() == before; {
			runtime.Gosched()
		}
		return fmt.Sprintf("ns=%g", float64(time.Since(start))/float64(steps.Load()))
	}
	serve(lastLine, func(peer net.Conn) { echoStream(peer, smallMessage) })
}

func stuckRead() {
	startLoad()
	serve(noFigures, func(peer net.Conn) {
		signal := make([]byte, 1)
		for filled(peer, signal) {
			var stuck sync.WaitGroup
			stuck.Go(hog)
			if filled(peer, signal) {
				wrote(peer, binary.NativeEndian.AppendUint64(nil, uint64(time.Now().UnixNano())))
			}
			stuck.Wait()
		}
	})
}

func udp() {
	socket := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	announce(socket.LocalAddr().(*net.UDPAddr).Port, noFigures)
	buffer := make([]byte, smallMessage)
	for {
		got, sender, err := socket.ReadFromUDPAddrPort(buffer)
		check(err == nil, "a datagram is received")
		must(socket.WriteToUDPAddrPort(buffer[:got], sender))
	}
}

func file() {
	source := must(os.Open(text("path")))
	defer source.Close()
	block, blocks := make([]byte, number("bytes")), number("ops")
	for timing := newMeter(blocks); timing.next(); {
		for index := range blocks {
			got := must(source.ReadAt(block, int64(index*len(block))))
			check(got == len(block) && block[got-1] == 'w', "a whole block is read")
		}
	}
}
