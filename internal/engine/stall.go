package engine

import (
	"time"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/exchange"
)

// afterStall is the most of a window that is kept for replacing a stalled response.
const afterStall = 2 * time.Second

// againstStalls gives up on a response's body before the window ends, if there
// is an answer to give instead. Once a response has begun, the proxy ends it at
// the route's timeout with a 504 that no filter sees.
func (r *callerRequest) againstStalls(d exchange.Decision) exchange.Decision {
	if d.Pending != nil && (r.at.BackedUp(geocode.ReasonTimeout) || r.ticket.Trail().HadStale) {
		end := time.Now().Add(r.tries.Timeout)
		d.BodyWait = func() time.Duration {
			left := time.Until(end)
			return left - min(left/2, afterStall)
		}
	}
	return d
}
