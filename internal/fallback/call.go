package fallback

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/outbound"
	"github.com/geoproc/geoproc/internal/record"
	"github.com/geoproc/geoproc/internal/wire"
	"github.com/geoproc/geoproc/policy"
)

// backupCall is one call to a backup, from the request to the stored answer.
// It gets the backup's whole timeout, so no caller's deadline shapes its outcome.
type backupCall struct {
	gates
	history *record.Answer // before it
	hasty   bool
	readAt  time.Time
}

// within makes the call. If that takes longer than limit, it is the request
// that times out: the call goes on, and its outcome comes late.
func (c backupCall) within(limit time.Duration) (_ outcome, late <-chan outcome) {
	if limit >= c.backup.Timeout {
		return c.run(), nil
	}
	done := make(chan outcome, 1)
	go func() {
		got := failed(c.backup, geocode.ReasonMalformed)
		defer func() {
			_ = recover() // a reply that breaks a parser must not end the process
			done <- got
		}()
		got = c.run()
	}()
	select {
	case got := <-done:
		return got, nil
	case <-time.After(limit):
		return failed(c.backup, geocode.ReasonTimeout), done
	}
}

func (c backupCall) run() outcome {
	result, got, health := c.ask()
	c.limits.Record(c.breaker, health)

	// Only the provider that made an id could know it, so its "no" is final too.
	unknownID := c.req.Circumstances.Resolver && (got.Outcome == geocode.NoResults || got.Reason == geocode.ReasonRejected)
	if got.Outcome != geocode.Matched && !unknownID {
		return got
	}
	won, err := c.render(result, got)
	if err != nil {
		return failed(c.backup, geocode.ReasonMalformed)
	}
	got.answer, got.stored = won, c.store(won, got.keepFor, unknownID)
	return got
}

func (c backupCall) ask() (geocode.Result, outcome, policy.Health) {
	b, asked := c.backup, *c.req.Asked
	ctx, cancel := context.WithTimeout(context.Background(), b.Timeout)
	defer cancel()
	resent := 0
	ctx = outbound.BeforeResend(ctx, func() { // the backup may have counted the first
		if c.limits.Spend(c.bill).Reason == "" {
			resent++
		} else {
			cancel()
		}
	})

	asked.Query.ID = strings.TrimPrefix(asked.Query.ID, b.Name+":")
	header := http.Header{}
	header.Set(wire.IdempotencyKey, record.IdempotencyKey(c.req.Asked))
	if b.Host == c.req.Chain.ViaHost {
		header.Set("Via", c.req.Chain.Via)
	}

	result, replied, err := b.Geocoder.Ask(ctx, asked, header)
	got := outcome{Attempt: geocode.Attempt{Provider: b.Name, Outcome: geocode.Matched}, keepFor: b.keepFor(replied), readAt: c.readAt, resent: resent}
	if err != nil {
		failure := &dialect.Failure{Reason: geocode.ReasonNetwork}
		errors.As(err, &failure)
		cause, _ := errors.AsType[outbound.Cause](err)
		got.Outcome, got.Reason, got.Status, got.cause = geocode.Error, failure.Reason, failure.Status, string(cause)
		c.limits.Obey(b.key(), failure.Status, policy.RetryAfter(replied.Get("Retry-After"), time.Now()))
		if failure.Lasting {
			return geocode.Result{}, got, policy.Broken
		}
		return geocode.Result{}, got, policy.HealthOf(got.Attempt)
	}

	if asked.Query.Operation != geocode.Resolve {
		result.Candidates = policy.Keep(result.Candidates, b.MinPrecision, asked.Query.Limit)
	}
	if len(result.Candidates) == 0 {
		got.Outcome = geocode.NoResults
	}
	return result, got, policy.Healthy
}

// render writes the result in the primary's format.
func (c backupCall) render(result geocode.Result, got outcome) (*record.Answer, error) {
	b, history := c.backup, c.history.FollowedBy([]geocode.Attempt{got.Attempt}, 0)
	won := &record.Answer{Provider: b.Name, Condition: history.Condition, Attempts: history.Attempts, Fingerprint: string(c.req.Spelling)}
	for i := range result.Candidates {
		if candidate := &result.Candidates[i]; candidate.ID != "" {
			candidate.ID = b.Name + ":" + candidate.ID // so that resolve knows whom to ask
		}
	}
	if len(result.Candidates) > 0 {
		won.Precision = result.Candidates[0].Precision
	}
	var err error
	won.Reply, err = dialect.Render(c.req.Chain.Front, *c.req.Asked, dialect.Answer{
		Result: result, Provider: b.Name, FallbackReason: won.Condition, Attempts: won.Attempts,
	})
	if got.keepFor <= 0 {
		won.Header = append(won.Header, exchange.Field{Name: "cache-control", Value: "no-store"})
	}
	return won, err
}

func (c backupCall) store(won *record.Answer, keepFor time.Duration, empty bool) bool {
	kind, life := record.Backup, policy.Lifetime{Fresh: keepFor}
	if c.hasty {
		kind = record.Spare // it must not keep others from the primary, or from an earlier backup
	}
	if empty {
		life.Fresh = min(life.Fresh, c.req.Chain.NegativeTTL)
	}
	return len(won.Body) <= dialect.MaxReplySize && c.req.Entry.Write(kind, won, life, c.readAt)
}
