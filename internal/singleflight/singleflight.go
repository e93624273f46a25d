// Package singleflight lets the duplicates in one process share their calls.
//
// It differs from golang.org/x/sync's in what a proxy needs: a call can span
// several messages, its leader can leave, a waiter can pass over a result that
// does not suit it, and a result lasts for those who were there while it was got.
package singleflight

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

// Group holds the calls under way, by key and name. The zero Group is ready to use.
type Group[K comparable, T any] struct {
	mu    sync.Mutex
	rooms map[K]*room[T]
}

// room is the members with one key. It lasts as long as they and their calls do.
type room[T any] struct {
	mu     *sync.Mutex // the group's
	vacate func()
	users  int
	joined uint64
	calls  []*Call[T] // the latest of each name, and there are few
}

func (r *room[T]) release() {
	if r.users--; r.users == 0 {
		r.vacate()
	}
}

// Member is one request among its duplicates. It belongs to one goroutine.
type Member[T any] struct {
	room   *room[T]
	number uint64 // in the order of joining
	led    []*Call[T]
}

// Join makes a request a member, until it leaves.
func (g *Group[K, T]) Join(key K) *Member[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	r := g.rooms[key]
	if r == nil {
		if g.rooms == nil {
			g.rooms = map[K]*room[T]{}
		}
		r = &room[T]{mu: &g.mu, vacate: func() { delete(g.rooms, key) }}
		g.rooms[key] = r
	}
	r.users++
	r.joined++
	return &Member[T]{room: r, number: r.joined}
}

// Call returns the named call for m to wait on. If there is none, or only the
// one that m has passed over, m leads a new one, which it will give patience.
func (m *Member[T]) Call(name string, passed *Call[T], patience time.Duration) (c *Call[T], leads bool) {
	r := m.room
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.calls, func(c *Call[T]) bool { return c.name == name })
	if i >= 0 && r.calls[i] != passed && m.number <= r.calls[i].lastMember {
		return r.calls[i], false
	}
	c = &Call[T]{Patience: patience, name: name, room: r, lastMember: math.MaxUint64}
	if i >= 0 {
		r.calls[i] = c
	} else {
		r.calls = append(r.calls, c)
	}
	r.users++
	m.led = append(m.led, c)
	return c, true
}

// Leave abandons the calls that m has neither finished nor detached. Its
// results are kept from members who join later.
func (m *Member[T]) Leave() {
	m.room.mu.Lock()
	defer m.room.mu.Unlock()
	for _, c := range m.led {
		switch c.leaderLeft = true; {
		case c.ended:
			c.lastMember = min(c.lastMember, m.room.joined)
		case !c.detached:
			c.end()
		}
	}
	m.room.release()
}

// Call is one piece of work, done by its leader for any who wait.
type Call[T any] struct {
	// Patience is how long its leader means to keep at it.
	Patience time.Duration

	name   string
	room   *room[T]
	result *T        // nil if it was abandoned
	start  time.Time // if it was postponed
	// changed is closed when the call ends or is postponed. Most calls have no waiter, and so none.
	changed chan struct{}

	ended, detached, leaderLeft bool
	lastMember                  uint64 // the latest who may have its result
	wanted                      int
	unwanted                    func()
}

// Finish gives the waiters the result. Only the first Finish or Abandon counts.
func (c *Call[T]) Finish(result T) { c.endWith(&result) }

// Abandon ends the call with no result, so that a waiter takes over.
func (c *Call[T]) Abandon() { c.endWith(nil) }

func (c *Call[T]) endWith(result *T) {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	if !c.ended {
		c.result = result
		c.end()
	}
}

func (c *Call[T]) end() {
	switch c.ended = true; {
	case c.result == nil:
		c.lastMember = 0
	case c.leaderLeft:
		c.lastMember = c.room.joined
	}
	c.wake()
	c.room.release()
}

func (c *Call[T]) wake() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// Detach lets the call outlive its leader. Another goroutine must finish it.
func (c *Call[T]) Detach() {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	c.detached = true
}

// Ended reports whether there is nothing left to wait for.
func (c *Call[T]) Ended() bool {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	return c.ended
}

// Result returns the result of a call that has ended, or nil if it was abandoned.
func (c *Call[T]) Result() *T { return c.result }

// Postpone tells the waiters that the leader cannot begin until start. Only the first counts.
func (c *Call[T]) Postpone(start time.Time) {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	if c.start.IsZero() {
		c.start = start
		c.wake()
	}
}

// PostponedError is a wait that was not worth it.
type PostponedError struct{ Start time.Time }

func (PostponedError) Error() string { return "the call starts too late" }

// Wait returns once the call or ctx has ended.
func (c *Call[T]) Wait(ctx context.Context) error {
	return c.WaitIf(ctx, func(time.Time) bool { return true })
}

// WaitIf is Wait, but returns a [PostponedError] if the call is put off until a start that is not inTime.
func (c *Call[T]) WaitIf(ctx context.Context, inTime func(start time.Time) bool) error {
	c.want(+1)
	defer c.want(-1)
	for {
		changed, start := c.watch()
		switch {
		case changed == nil:
			return nil
		case !start.IsZero() && !inTime(start):
			return PostponedError{start}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// watch returns no channel if the call has ended.
func (c *Call[T]) watch() (changed <-chan struct{}, start time.Time) {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	if c.changed == nil && !c.ended {
		c.changed = make(chan struct{})
	}
	return c.changed, c.start
}

// WhileWanted returns a context for the leader that ends once its own has and nobody waits.
func (c *Call[T]) WhileWanted(leader context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(leader))
	c.room.mu.Lock()
	c.wanted, c.unwanted = c.wanted+1, cancel
	c.room.mu.Unlock()
	stop := context.AfterFunc(leader, func() { c.want(-1) })
	return ctx, func() { stop(); cancel() }
}

func (c *Call[T]) want(change int) {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	if c.wanted += change; c.wanted == 0 && c.unwanted != nil {
		c.unwanted()
	}
}
