//go:build bench

package main

import (
	"context"
	"log"

	"github.com/redis/go-redis/v9"
)

// command is sent to Redis before a reply is sent to Envoy.
type command struct {
	args []any
	done chan struct{}
}

// pipelined returns a function that runs a command. All that wait at one time go in one round trip.
func pipelined(addr string) func(args ...any) {
	client, queue := redis.NewClient(&redis.Options{Addr: addr, Protocol: 2}), make(chan command, 1024)
	go func() {
		for first := range queue {
			batch := []command{first}
			for len(queue) > 0 {
				batch = append(batch, <-queue)
			}
			pipeline := client.Pipeline()
			for _, c := range batch {
				pipeline.Do(context.Background(), c.args...)
			}
			if _, err := pipeline.Exec(context.Background()); err != nil {
				log.Fatal(err)
			}
			for _, c := range batch {
				close(c.done)
			}
		}
	}()
	return func(args ...any) {
		c := command{args, make(chan struct{})}
		queue <- c
		<-c.done
	}
}

// withRedis adds the least that any shared cache does: a HIT reads, and a MISS takes a lease and then writes.
// Each is one plain command, always on the same key.
func (s script) withRedis(addr, body string) {
	run := pipelined(addr)
	write := func() { run("set", "answer", body, "ex", 3600) }
	if write(); len(s) == 1 {
		s[0].before = func() { run("get", "answer") }
		return
	}
	s[0].before, s[len(s)-1].before = func() { run("set", "lease", "token", "px", 3000) }, write
}
