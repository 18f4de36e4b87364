package main

import (
	"io"
	"log"
	"net/http"
	"time"
)

// serveHTTP answers as the HTTP sample does, with the same deadlines, until it is killed.
func serveHTTP() {
	server := http.Server{
		Addr:         text("address"),
		ReadTimeout:  10 * time.Second,
		WriteTimeout: 10 * time.Second,
		IdleTimeout:  time.Minute,
		Handler: http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
			response.Header().Set("Content-Type", "text/plain; charset=utf-8")
			io.WriteString(response, "Hello, world!\n")
		}),
	}
	log.Fatal(server.ListenAndServe())
}
