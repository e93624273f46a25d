package extproc

import (
	"context"
	"net/http"
	"time"

	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"

	"github.com/geoproc/geoproc/internal/engine"
	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/procmsg"
	"github.com/geoproc/geoproc/internal/wire"
)

// stream is one HTTP request, as Envoy shows it phase by phase. It starts as a
// pass-through, since request headers may never come.
type stream struct {
	conn   conn
	engine *engine.Engine
	ctx    context.Context // ends when the caller leaves
	cancel context.CancelFunc

	begun    bool
	request  exchange.Request
	asking   bool // the request's body is on its way
	pending  exchange.Pending
	labels   exchange.Header
	held     *exchange.Upstream   // a response whose body is on its way
	bodyWait func() time.Duration // see exchange.Decision

	readAhead chan *procmsg.Request // set while another goroutine receives
}

// Process serves one ext_proc stream. However that ends, it is no error:
// Envoy closes and cancels streams as a matter of course.
func (s *server) Process(call procv3.ExternalProcessor_ProcessServer) (err error) {
	defer s.survive(&err)
	st := &stream{engine: s.engine}
	st.ctx, st.cancel = context.WithCancel(call.Context())
	st.conn.open(call, s.rooms)
	defer st.conn.close()
	defer st.close()

	for {
		reply, last := st.next()
		// Nothing may follow the last reply: it can crash Envoy (CVE-2026-47207).
		if reply == nil || st.ctx.Err() != nil || st.conn.send(reply) != nil || last {
			return nil
		}
	}
}

// next returns what to send next, or nil at the end, and whether that is the last.
func (st *stream) next() (reply *procmsg.Response, last bool) {
	if st.held != nil && st.stalls() {
		if reply := st.onStall(); reply != nil {
			return reply, true
		}
	}
	if msg := st.receive(); msg != nil {
		return st.handle(msg)
	}
	return nil, true
}

// stalls waits for the held response's body, and reports whether it is overdue.
func (st *stream) stalls() bool {
	if st.bodyWait == nil {
		return false
	}
	st.listen()
	overdue := time.NewTimer(st.bodyWait())
	defer overdue.Stop()
	select {
	case msg := <-st.readAhead:
		st.readAhead <- msg
		return false
	case <-overdue.C:
		return true
	}
}

// onStall takes the held response for a timeout. Envoy has asked nothing, so
// only an immediate response can replace it. With none, the body may yet come.
func (st *stream) onStall() *procmsg.Response {
	up := exchange.Upstream{Reply: exchange.Reply{Status: http.StatusGatewayTimeout}, Source: exchange.FromTimeout, Tries: st.held.Tries}
	st.held = nil
	if d := st.pending.Finish(st.ctx, up); d.Reply != nil {
		return immediately(&d)
	}
	return nil
}

func (st *stream) close() {
	st.cancel()
	if st.pending != nil {
		st.pending.Close()
	}
}

// receive returns the next message, or nil at the end.
func (st *stream) receive() *procmsg.Request {
	if ahead := st.readAhead; ahead != nil {
		st.readAhead = nil
		return <-ahead
	}
	msg, _ := st.conn.receive()
	return msg
}

// waiting is called before the engine does something slow.
func (st *stream) waiting(atMost time.Duration) {
	if st.conn.extend(min(atMost+wire.MessageTimeout, wire.MaxMessageTimeout)) != nil {
		st.cancel()
		return
	}
	st.listen() // a caller's leaving may show only as the end of the stream
}

// listen has another goroutine receive the next message.
func (st *stream) listen() {
	if st.readAhead != nil {
		return
	}
	ahead := make(chan *procmsg.Request, 1)
	st.readAhead = ahead
	go func() {
		msg, err := st.conn.receive()
		if err != nil {
			st.cancel()
		}
		ahead <- msg
	}()
}

// handle returns the reply to a message, and whether the rest of the exchange is of no interest.
func (st *stream) handle(msg *procmsg.Request) (reply *procmsg.Response, last bool) {
	switch msg.Phase {
	case procmsg.RequestHeaders:
		return st.onRequestHeaders(msg)
	case procmsg.ResponseHeaders:
		return st.onResponseHeaders(msg)
	case procmsg.ResponseBody:
		return st.onResponseBody(msg), true
	case procmsg.RequestBody:
		return st.onRequestBody(msg)
	case procmsg.RequestTrailers, procmsg.ResponseTrailers:
		return &procmsg.Response{Phase: msg.Phase}, msg.Phase == procmsg.ResponseTrailers
	default:
		return nil, true // a kind from a later Envoy; ending the stream lets it go on
	}
}

func (st *stream) onRequestHeaders(msg *procmsg.Request) (*procmsg.Response, bool) {
	if st.begun {
		return &procmsg.Response{Phase: msg.Phase}, false
	}
	st.begun = true
	if st.read(msg); st.asking {
		return &procmsg.Response{Phase: msg.Phase, Asks: procmsg.RequestBody}, false
	}
	reply, last := st.begin(msg.Phase)
	if !last {
		reply.Asks = procmsg.ResponseHeaders
	}
	return reply, last
}

// read notes the request, and whether the engine wants its body first.
func (st *stream) read(msg *procmsg.Request) {
	req := &st.request
	req.Method, req.Host, req.Target, req.Header = msg.Method, msg.Authority, msg.Path, msg.Header
	req.Route, req.Role, req.Peer = stated(st.ctx, wire.PrimaryKey), stated(st.ctx, wire.RoleKey), readPeer(st.ctx, msg.Metadata)
	req.HasBody, req.Waiting = !msg.End && req.Header.Get("content-length") != "0", st.waiting
	st.asking = req.HasBody && st.engine.WantsBody(*req)
}

func (st *stream) onRequestBody(msg *procmsg.Request) (*procmsg.Response, bool) {
	if !st.asking {
		return &procmsg.Response{Phase: msg.Phase}, false
	}
	if st.asking = false; isWhole(msg, st.request.Header) {
		st.request.Body, st.request.HasBody = msg.Body, len(msg.Body) > 0
	}
	return st.begin(msg.Phase)
}

// begin has the engine decide on the request, in its last phase.
func (st *stream) begin(phase procmsg.Phase) (*procmsg.Response, bool) {
	d := st.engine.Begin(st.ctx, st.request)
	st.request.Body = nil // its room is about to go to another
	if d.Reply != nil {
		return immediately(&d), true
	}
	st.pending, st.labels, st.bodyWait = d.Pending, d.Labels, d.BodyWait
	return &procmsg.Response{Phase: phase, Set: d.Set, Remove: d.Remove}, d.Pending == nil && d.Labels == nil
}

func (st *stream) onResponseHeaders(msg *procmsg.Request) (*procmsg.Response, bool) {
	if st.pending == nil || st.held != nil {
		return &procmsg.Response{Phase: msg.Phase, Set: st.labels}, true
	}
	up := readUpstream(msg)
	if !up.Complete && st.pending.WantsBody(up) {
		st.held = &up
		return &procmsg.Response{Phase: msg.Phase, Asks: procmsg.ResponseBody}, false
	}
	d := st.pending.Finish(st.ctx, up)
	return conclude(msg.Phase, &d, up.Header), true
}

func (st *stream) onResponseBody(msg *procmsg.Request) *procmsg.Response {
	if st.held == nil {
		return &procmsg.Response{Phase: msg.Phase}
	}
	up := *st.held
	up.Body, up.Complete = msg.Body, isWhole(msg, up.Header)
	d := st.pending.Finish(st.ctx, up)
	return conclude(msg.Phase, &d, up.Header)
}
