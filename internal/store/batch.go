package store

import (
	"context"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// batchesInFlight is above one so that a request seldom waits out another's round trip.
	batchesInFlight = 2
	// A batch is small enough for one timeout, and for memory.
	batchScripts = 80
	batchBytes   = 2 << 20
	// busyTimeouts bounds a script's whole wait for a Redis that answers, but has much to do.
	// Each batchBytes that it moves meanwhile adds one: a refetch would move them too.
	busyTimeouts = 6
)

// batcher sends the scripts and reads of about the same time in one
// pipeline, which spares both ends most of their system calls. A script that
// finds Redis idle leaves at once. go-redis's AutoPipeline is still experimental.
type batcher struct {
	client  redis.UniversalClient
	timeout time.Duration

	mu        sync.Mutex
	queue     []*call
	senders   int
	answered  time.Time // when Redis last did
	moved     int       // bytes of all the calls that it has answered
	replySize int       // of late, which is the best guess for the next
}

type call struct {
	script *redis.Script // nil if args are a whole command, which is then timed
	keys   []string
	args   []any
	made   time.Time
	moved  int // the batcher's, by then
	cmd    *redis.Cmd
	at     time.Time // Redis's, just after the command
	done   chan struct{}
}

// run returns once Redis has been silent for the timeout, at the latest. It does not heed ctx.
func (b *batcher) run(ctx context.Context, s *redis.Script, keys []string, args ...any) *redis.Cmd {
	return b.await(ctx, b.add(s, keys, args))
}

// add queues a script, to leave with the next that is awaited.
func (b *batcher) add(s *redis.Script, keys []string, args []any) *call {
	c := &call{script: s, keys: keys, args: args, made: time.Now(), done: make(chan struct{})}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue, c.moved = append(b.queue, c), b.moved
	return c
}

func (b *batcher) await(ctx context.Context, c *call) *redis.Cmd {
	b.mu.Lock()
	others := b.senders
	b.senders = min(others+1, batchesInFlight)
	b.mu.Unlock()

	if others < batchesInFlight {
		if others > 0 {
			runtime.Gosched() // Redis is busy anyway, so let the rest of a burst join
		}
		if b.send(context.WithoutCancel(ctx)) {
			go b.drain(context.WithoutCancel(ctx))
		}
	}
	<-c.done
	return c.cmd
}

func (b *batcher) drain(ctx context.Context) {
	for more := true; more; {
		more = b.send(ctx)
	}
}

// send sends one batch. It reports whether its caller is still a sender, with more to send.
func (b *batcher) send(ctx context.Context) (more bool) {
	batch, deadline := b.take(ctx)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	b.exec(ctx, batch)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.replySize -= b.replySize / 8
	for _, c := range batch {
		if reply, err := c.cmd.Result(); err == nil {
			b.answered, b.replySize = time.Now(), max(b.replySize, sizeOf(reply))
			b.moved += sizeOf(c.args) + sizeOf(reply)
		}
		close(c.done)
	}
	if more = len(b.queue) > 0; !more {
		b.senders--
	}
	return more
}

// take returns the next batch, and fails the calls that are out of time.
// Waiting behind batches that Redis answers does not count against the timeout.
func (b *batcher) take(ctx context.Context) (batch []*call, deadline time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for now, size := time.Now(), 0; len(b.queue) > 0 && len(batch) < batchScripts && size < batchBytes; {
		c := b.queue[0]
		b.queue[0], b.queue = nil, b.queue[1:]
		due := later(c.made, b.answered).Add(b.timeout)
		if !now.Before(due) || now.Sub(c.made) > time.Duration(busyTimeouts-1+(b.moved-c.moved)/batchBytes)*b.timeout {
			c.cmd = redis.NewCmd(ctx)
			c.cmd.SetErr(os.ErrDeadlineExceeded)
			close(c.done)
			continue
		}
		if batch = append(batch, c); len(batch) == 1 {
			deadline = due
		}
		size += max(sizeOf(c.args), b.replySize)
	}
	return batch, deadline
}

func (b *batcher) exec(ctx context.Context, batch []*call) {
	pipeline, timed := b.client.Pipeline(), false
	for _, c := range batch {
		if c.script == nil {
			c.cmd, timed = pipeline.Do(ctx, c.args...), true
		} else {
			c.cmd = c.script.EvalSha(ctx, pipeline, c.keys, c.args...)
		}
	}
	var clock *redis.TimeCmd
	if timed {
		clock = pipeline.Time(ctx)
	}
	_, _ = pipeline.Exec(ctx) // each command has its own error
	for _, c := range batch {
		switch err := c.cmd.Err(); {
		case c.script == nil && clock.Err() != nil:
			c.cmd.SetErr(clock.Err())
		case c.script == nil:
			c.at = clock.Val()
		case err != nil && redis.HasErrorPrefix(err, "NOSCRIPT"):
			c.cmd = c.script.Eval(ctx, pipeline, c.keys, c.args...)
		}
	}
	if pipeline.Len() > 0 {
		_, _ = pipeline.Exec(ctx)
	}
}

// sizeOf is about the bytes in a script's arguments or reply.
func sizeOf(value any) (size int) {
	switch value := value.(type) {
	case string:
		return len(value)
	case []byte:
		return len(value)
	case []any:
		for _, part := range value {
			size += sizeOf(part)
		}
	}
	return size
}
