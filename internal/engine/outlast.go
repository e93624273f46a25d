package engine

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/limits"
	"github.com/geoproc/geoproc/internal/record"
	"github.com/geoproc/geoproc/policy"
)

// outlastFor is how long after a caller gave up on a slow try geoproc makes the calls itself.
const outlastFor = 30 * time.Second

// outlasting does for an outside primary what the origin role does in the mesh.
// The proxy drops a try when its caller leaves, though it is paid for, and a stock
// client then asks again. So while callers give up, geoproc makes the first try
// itself, and stores the answer whether anyone waits or not.
type outlasting struct {
	primary direct
	calls   *limits.Gate
	room    *limits.Room
	until   atomic.Pointer[time.Time]
}

func newOutlasting(e *Engine) *outlasting {
	return &outlasting{
		primary: direct{e.primary, dialect.MaxReplySize}, calls: &e.appCalls,
		room: limits.NewRoom(appReplyRoom, dialect.MaxReplySize),
	}
}

// gaveUp is [health.gaveUp], and has the next calls outlast their callers.
func (r *callerRequest) gaveUp(after time.Duration) bool {
	slow := r.health.gaveUp(r.q, after)
	if slow {
		r.outlasting.until.Store(new(time.Now().Add(outlastFor)))
	}
	return slow
}

// outlastAt returns where geoproc is to call the primary, or nil if the proxy is.
func (r *callerRequest) outlastAt() *url.URL {
	q, until := r.q, r.outlasting.until.Load()
	if until == nil || time.Now().After(*until) || q.RequestOnly || q.view.Private || q.view.Wants.NoStore {
		return nil
	}
	to, backoff := r.route.urlFor(q.Host), &r.route.Backoff
	// Hedging needs the proxy, which must also have a try left. A call to the host that callers address would come back here.
	if to == nil || r.route.Origin.URL != nil || backoff.PerTry < backoff.Timeout || r.tab.Allows(backoff.Retries+1) < 2 ||
		to.Scheme == "http" && strings.EqualFold(strings.TrimSuffix(to.Host, ":80"), strings.TrimSuffix(q.Host, ":80")) {
		return nil
	}
	return to
}

// askPrimary leaves the tries to the proxy, unless the first is to outlast its caller.
func (r *callerRequest) askPrimary(ctx context.Context) exchange.Decision {
	to := r.outlastAt()
	if to == nil {
		return r.againstStalls(r.forward(0, 0))
	}
	req := r.q.identified()
	req.Host, req.Header = "", req.Header.Without(retryHeaders...)
	var up exchange.Upstream
	var leaveRoom func()
	var stayed bool
	start := time.Now()
	r.window = r.windows(r.q, &r.at).now()
	if r.outlasting.calls.Wait(context.WithoutCancel(ctx), r.q.deadline, start.Add(r.window), func(work context.Context) error {
		r.health.trying(r.q)
		// The breaker hears what it would have of the proxy's try: that the caller left, and nothing after that.
		stop := context.AfterFunc(ctx, func() { r.gaveUp(time.Since(start)) })
		up, leaveRoom = r.outlasting.primary.callWithin(work, r.outlasting.room, to, req)
		stayed = stop()
		return nil
	}) != nil {
		return r.againstStalls(r.forward(0, 0))
	}
	defer leaveRoom()
	sent := 1
	if up.Unsent {
		sent = 0
	}

	attempt, readable := r.attempt(r.q, &up)
	answered := readable || up.Complete && attempt.Outcome != geocode.Error // perhaps in a format that is only passed on
	retryAfter := policy.RetryAfter(up.Header.Get("retry-after"), time.Now())
	if stayed && !answered && !r.endsTries(&up, attempt, retryAfter) {
		// The route may add what the primary wants, or be the only way to it.
		r.outlasting.until.Store(nil)
		call := Call{Attempt: attempt, Start: start, Duration: time.Since(start), Billed: sent * r.report.Units, Cause: up.Cause}
		if up.Unsent { // so the proxy has all its tries, and all their time
			r.called(call)
			return r.againstStalls(r.forward(0, 0))
		}
		if r.backOff(ctx, retryAfter, start.Add(r.window)) {
			r.called(call)
			return r.againstStalls(r.forward(sent, time.Since(start)))
		}
		stayed = ctx.Err() == nil
	}
	d := r.learn(ctx, &up, ended{start: start, sent: sent, finish: r.tab.Settle(sent), unheard: !stayed})
	switch {
	case d.Reply != nil || ctx.Err() != nil:
		return d
	case up.Source == exchange.FromUpstream && up.Complete:
		return relayed(up.Reply, d.Set)
	default:
		failure := &record.Answer{Reply: exchange.Reply{Status: up.Status}, Condition: attempt.Reason, Attempts: r.report.Attempts}
		return r.deliver(delivery{answer: failure}, callerLabels)
	}
}

// endsTries reports whether the proxy, too, would have made no try after this one.
func (r *callerRequest) endsTries(up *exchange.Upstream, attempt geocode.Attempt, retryAfter time.Duration) bool {
	held := r.route.Backoff.HoldOff(up.Status, retryAfter) > 0
	return attempt.Reason == geocode.ReasonTimeout && !up.Unsent || up.Status == http.StatusTooManyRequests && held
}

// backOff waits as the proxy would before its first retry, and reports whether that is still to be made by end.
func (r *callerRequest) backOff(ctx context.Context, retryAfter time.Duration, end time.Time) bool {
	wait := r.route.Backoff.Wait(0)
	if retryAfter < r.route.Backoff.Cap {
		wait = max(wait, retryAfter)
	}
	if wait >= time.Until(end) {
		return false
	}
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}
