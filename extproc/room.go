package extproc

import (
	"sync/atomic"
	"time"

	"github.com/geoproc/geoproc/internal/limits"
	"github.com/geoproc/geoproc/internal/procmsg"
)

const (
	// A reply is in memory several times over while it is read and stored, and a batch's request many times.
	replyRoom   = 8 << 20
	requestRoom = 4 << 20
	// usualBuffer is the most that Envoy sends of a body, unless its listener is set otherwise.
	usualBuffer = 1 << 20
	// smallBody is the size up to which a body costs less than its stream does.
	smallBody = 16 << 10
	// A crowd of bodies over slowBody can take longer than Envoy waits unasked.
	slowBody = 128 << 10
	// crowdedFor is how long after such a body a slow decision is put down to others like it.
	crowdedFor = 10 * time.Second
)

// rooms bound the bodies that Envoy is asked for at once. Replies have their own,
// so that they never wait for a batch, and so have requests that state no length,
// since most of those are small.
type rooms struct {
	requests, unsized, replies *limits.Room
	lastSlowBody               atomic.Int64 // in Unix nanoseconds
}

func newRooms() *rooms {
	return &rooms{
		requests: limits.NewRoom(requestRoom, usualBuffer), unsized: limits.NewRoom(requestRoom, usualBuffer),
		replies: limits.NewRoom(replyRoom, usualBuffer),
	}
}

// of returns the room for a phase's body, or nil if it needs none. Its length is -1 if none is stated.
func (r *rooms) of(phase procmsg.Phase, length int) *limits.Room {
	switch {
	case phase == procmsg.RequestBody && length > smallBody:
		return r.requests
	case phase == procmsg.RequestBody && length < 0:
		return r.unsized
	case phase == procmsg.ResponseBody && (length > smallBody || length < 0):
		return r.replies
	default:
		return nil
	}
}

func (r *rooms) sawSlowBody() { r.lastSlowBody.Store(time.Now().UnixNano()) }

func (r *rooms) crowded() bool { return time.Since(time.Unix(0, r.lastSlowBody.Load())) < crowdedFor }
