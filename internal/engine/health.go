package engine

import (
	"time"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/decide"
	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/limits"
	"github.com/geoproc/geoproc/internal/record"
	"github.com/geoproc/geoproc/internal/store"
	"github.com/geoproc/geoproc/policy"
)

// health decides what one request's try says about a primary, and tells its
// breaker and its hold-offs.
type health struct {
	route   *Route
	limits  *limits.Limits
	breaker *limits.LocalBreaker
}

func newHealth(l *limits.Limits, route *Route) health {
	return health{route, l, l.LocalBreaker(limits.Key{Route: route.Name, Provider: geocode.Primary})}
}

func (h health) breakerFor(q *question) decide.Breaker {
	condition, nextProbe := h.breaker.Blocks(h.route.Breaker, q.key.Address)
	return decide.Breaker{Condition: condition, NextProbe: nextProbe}
}

func (h health) trying(q *question) { h.breaker.Trying(h.route.Breaker, q.key.Address) }

func (h health) answered(q *question, a *record.Answer, up *exchange.Upstream) {
	// A failure may be the proxy's own doing, or a caller's who left no time or no retry.
	cutShort := up.Overflow || a.Hasty() && (a.Condition == geocode.ReasonTimeout || up.Tries == 1 && h.route.Backoff.Retries > 0)
	if !cutShort || !policy.Outage(a.Condition) {
		h.breaker.Record(h.route.Breaker, q.key.Address, a.Condition)
	}
	h.obey(q, a, up)
}

// obey begins the hold-off that a reply asks for, if any.
func (h health) obey(q *question, a *record.Answer, up *exchange.Upstream) {
	h.limits.HoldOff(q.key.HoldOffScope(), store.HoldOff{Reason: string(a.Condition), Left: h.route.Backoff.HoldOff(up.Status, a.RetryAfter)})
}

// gaveUp notes that a caller left its try after so long, and reports whether
// that counts as a timeout. Stock clients state no deadline and leave before the
// route's timeout, so nothing else would show that a primary hangs.
func (h health) gaveUp(q *question, after time.Duration) bool {
	patience := h.route.Backoff.PerTry
	if patience >= h.route.Backoff.Timeout { // no try is ever cut, so this says nothing of what is slow
		patience = min(patience, policy.DefaultBackoff().PerTry)
	}
	slow := limits.Enough(after, patience)
	if slow {
		h.breaker.GaveUp(h.route.Breaker, q.key.Address)
	}
	return slow
}
