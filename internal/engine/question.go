package engine

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/decide"
	"github.com/geoproc/geoproc/internal/dedup"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/httpcache"
	"github.com/geoproc/geoproc/internal/limits"
	"github.com/geoproc/geoproc/internal/record"
	"github.com/geoproc/geoproc/internal/store"
	"github.com/geoproc/geoproc/internal/wire"
	"github.com/geoproc/geoproc/policy"
)

// question is a request, understood. It does not change.
type question struct {
	exchange.Request
	start time.Time

	// These are empty if the request could not be read.
	asked dialect.Request
	path  string // the operation's, as its key has it
	form  record.Form
	key   store.Key
	view  record.View // which stored answers count for it

	membership *membership // if its route has a pool

	batch dialect.Batch // if it is one
	item  bool          // of a batch, which goes to the primary for it

	operation Operation
	deadline  limits.Deadline
	usual     limits.Deadline // had the caller stated no terms of its own
}

// unhandled is why a request is not the engine's business.
type unhandled string

func (u unhandled) Error() string { return string(u) }

const (
	otherPath   unhandled = "path"
	otherMethod unhandled = "method"
	hasBody     unhandled = "body"
	conditional unhandled = "conditional"
	tooLong     unhandled = "limit"
	unreadable  unhandled = "query"
	ownCall     unhandled = "own_call"
	wholeBatch  unhandled = "batch"
	noKey       unhandled = "idempotency_key"
)

// leftToUpstream is for a role that refuses no input, however wrong.
func leftToUpstream(err error) error {
	if _, ok := errors.AsType[*dialect.InputError](err); ok {
		return unreadable
	}
	return err
}

// understand returns a question with a deadline even if it fails.
func (u *upstream) understand(req exchange.Request, start time.Time) (*question, error) {
	q := &question{Request: req, start: start}
	path, asked, err := u.read(&req)
	if err == nil {
		u.ask(q, path, asked)
	}
	u.time(q)
	return q, err
}

// ask makes q the question that was read from a request to path.
func (u *upstream) ask(q *question, path string, asked *dialect.Request) {
	if asked.Query.Language == "" {
		asked.Prefer(q.Header.Get("accept-language"))
	}
	q.asked, q.path = *asked, u.base+path
	q.form = u.route.Dedup.Likeness.FormOf(&q.asked)
	q.key = u.keys.Of(u.host, q.path, &q.Request, q.form.Request)
	q.view = record.View{Lifetimes: &u.life, Private: u.private || u.onlyPermanent && !asked.Permanent, Wants: httpcache.WantsOf(q.Header.Get)}
	if q.form.Request != &q.asked {
		q.view.Spelling = record.SpellingOf(&q.asked)
	}
	u.pool.enter(q)
}

// time gives q the deadline of its operation, or of a search if it has none.
func (u *upstream) time(q *question) {
	q.operation = u.route.Operations[cmp.Or(q.asked.Query.Operation, geocode.Search)]
	q.deadline.Lane = u.lane
	q.allow(q.operation.Deadline)
}

// allow gives the request so long from its start, unless its caller states less.
func (q *question) allow(deadline time.Duration) {
	q.usual = limits.DeadlineFrom(q.start, policy.Terms{Deadline: deadline})
	own := limits.DeadlineFrom(q.start, statedTerms(q.Header, deadline))
	own.Waiting, own.Lane = q.Waiting, q.deadline.Lane
	q.deadline = own
}

// sharing is the question as dedup knows it. All of a role's requests give the
// upstream the same time, unless the role says otherwise.
func (q *question) sharing(role *dedup.Role, alias string) dedup.Request {
	key := q.key
	if !q.membership.isMember() { // an alias is found by scope alone
		key.Alias = alias
	}
	return dedup.Request{
		Role: role, Key: key, View: q.view, Index: q.index,
		CannotLead: q.RequestOnly || q.view.Private || q.item || q.view.Wants.NoStore || q.view.Wants.OnlyStored,
		Deadline:   q.deadline, WindowEnd: q.start, GiveUp: q.deadline.At,
	}
}

// index is empty for a request that asks about no place.
func (q *question) index() string {
	if q.form.Request == nil {
		return ""
	}
	return record.Index(&q.asked, q.form)
}

// withoutBackups is the question's circumstances in a role that has none.
func (q *question) withoutBackups() decide.Circumstances {
	return decide.Circumstances{OnlyStored: q.view.Wants.OnlyStored}
}

// outbound is the request as geoproc itself sends it to the primary's URL.
func (q *question) outbound() exchange.Request {
	req := q.Request
	req.Host, req.Header = "", req.Header.Without(retryHeaders...)
	if req.Method == http.MethodGet {
		req.Header = req.Header.Without(wire.Validators...)
	}
	return req
}

// identified is the request for a whole answer, with an idempotency key: its own, or else one for what it asks.
func (q *question) identified() exchange.Request {
	req := q.Request
	if req.Header = req.Header.Without(wire.Validators...); req.Header.Get(wire.IdempotencyKey) == "" {
		req.Header = req.Header.With(wire.IdempotencyKey, record.IdempotencyKey(&q.asked))
	}
	return req
}

// statedTerms reads a caller's own terms, which cannot be longer than the deadline.
func statedTerms(h exchange.Header, deadline time.Duration) policy.Terms {
	terms := policy.Terms{Deadline: deadline, Batch: strings.EqualFold(h.Get(wire.Priority), "batch")}
	if stated := h.Get(wire.DeadlineMS); stated != "" {
		if ms, err := strconv.ParseInt(stated, 10, 32); err == nil && ms > 0 {
			terms.Deadline = min(deadline, time.Duration(ms)*time.Millisecond)
		}
	}
	return terms
}
