package extproc

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/geoproc/geoproc/internal/limits"
	"github.com/geoproc/geoproc/internal/procmsg"
	"github.com/geoproc/geoproc/internal/wire"
)

// conn carries one stream's messages. It asks Envoy for a body only once there
// is room for it, and for the time that a large one may take.
type conn struct {
	call    grpc.ServerStream
	rooms   *rooms
	excuses *time.Timer

	length atomic.Int64                // that the latest headers state, or -1
	stay   atomic.Pointer[limits.Stay] // of the latest body that was asked for

	sending  sync.Mutex // receive sends too, and may be another goroutine's
	extended bool       // Envoy takes one override in each phase
	decided  bool       // the first message has its reply
	done     bool       // nothing may follow an immediate response
}

func (c *conn) open(call grpc.ServerStream, r *rooms) {
	c.call, c.rooms = call, r
	c.excuses = time.AfterFunc(wire.MessageTimeout/2, c.excuse)
}

func (c *conn) close() {
	c.excuses.Stop()
	c.leave()
	c.sending.Lock()
	defer c.sending.Unlock()
	c.done = true
}

func (c *conn) receive() (*procmsg.Request, error) {
	msg := new(procmsg.Request)
	if err := c.call.RecvMsg(msg); err != nil {
		return nil, err
	}
	c.sending.Lock()
	c.extended = false
	c.sending.Unlock()

	switch stay := c.stay.Load(); {
	case (msg.Phase == procmsg.RequestHeaders || msg.Phase == procmsg.ResponseHeaders) && !msg.End:
		length, err := strconv.ParseInt(msg.Header.Get("content-length"), 10, 32)
		if err != nil {
			length = -1
		}
		c.length.Store(length)
	case (msg.Phase == procmsg.RequestBody || msg.Phase == procmsg.ResponseBody) && stay != nil:
		if stay.Holds(len(msg.Body)); len(msg.Body) > slowBody {
			return msg, c.slow()
		}
	}
	return msg, nil
}

// send sends the reply to a message.
func (c *conn) send(reply *procmsg.Response) (err error) {
	c.leave()
	length := int(c.length.Load())
	if room := c.rooms.of(reply.Asks, length); room != nil {
		err = c.enter(room, length)
	} else if reply.Status != 0 && len(reply.Body) > slowBody {
		err = c.slow()
	}
	if err != nil {
		return err
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	c.decided, c.done = true, reply.Status != 0
	return c.call.SendMsg(reply)
}

// extend has Envoy wait so long for the reply, unless it has been asked already.
func (c *conn) extend(timeout time.Duration) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	return c.extendLocked(timeout)
}

func (c *conn) extendLocked(timeout time.Duration) error {
	if c.done || c.extended {
		return nil
	}
	c.extended = true
	return c.call.SendMsg(&procmsg.Response{MoreTime: timeout})
}

// slow asks for the time that a large body may take.
func (c *conn) slow() error {
	c.rooms.sawSlowBody()
	return c.extend(wire.MaxMessageTimeout)
}

// excuse asks for more time for a request that may be in line at the store behind large answers.
func (c *conn) excuse() {
	c.sending.Lock()
	defer c.sending.Unlock()
	if !c.decided && c.rooms.crowded() {
		_ = c.extendLocked(wire.MaxMessageTimeout) // the next send fails too
	}
}

// enter asks Envoy for more time only if it needs some.
func (c *conn) enter(room *limits.Room, length int) error {
	ctx := c.call.Context()
	soon, cancel := context.WithTimeout(ctx, wire.MessageTimeout/8)
	defer cancel()
	stay := room.Enter(soon, length)
	if stay == nil {
		if err := c.extend(wire.MaxMessageTimeout); err != nil {
			return err
		}
		stay = room.Enter(ctx, length)
	}
	c.stay.Store(stay)
	return ctx.Err()
}

func (c *conn) leave() {
	if stay := c.stay.Swap(nil); stay != nil {
		stay.Leave()
	}
}
