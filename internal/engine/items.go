package engine

import (
	"context"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/decide"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/limits"
	"github.com/geoproc/geoproc/internal/record"
	"github.com/geoproc/geoproc/internal/store"
	"github.com/geoproc/geoproc/internal/wire"
)

// How many of a batch's items are at work at once.
const (
	atStore   = 64 // enough to fill a pipeline
	atBackups = 8  // few, since each may hold a place in a queue that all callers share
)

// item is one question of a batch.
type item struct {
	*visit
	index int
	q     *question
	at    decide.Circumstances
	// request is nil for an item that is the primary's to judge, one with a good answer in the store, and a repeat.
	request *callerRequest
	repeats *item

	step     decide.Step        // AskPrimary until its reply is known
	response *exchange.Upstream // its part of the primary's
	reply    exchange.Reply
}

// items are those of one batch, or some of them, in the caller's order.
type items []*item

// itemsOf takes a batch apart.
func (c *caller) itemsOf(batch *question, v *visit) items {
	parts := batch.batch.Items()
	all, visits, byKey := make(items, len(parts)), v.split(len(parts)), make(map[string]*item, len(parts))
	for i := range all {
		all[i] = &item{visit: &visits[i], index: i, step: decide.Step{Action: decide.AskPrimary}}
	}
	all.each(runtime.GOMAXPROCS(0), func(it *item) { c.read(it, batch, parts[it.index]) })
	for _, it := range all {
		if key := it.q.key.Rest; key != "" {
			if it.repeats = byKey[key]; it.repeats == nil {
				byKey[key] = it
			}
		}
	}
	return all
}

// read gives an item its question, which has no key if it is the primary's to judge.
func (c *caller) read(it *item, batch *question, part dialect.Item) {
	it.q = &question{Request: batch.Request, start: batch.start, item: true}
	it.q.Waiting = nil
	if asked, err := c.front.ReadRequest(part.Path, part.Params); err == nil {
		pattern := part.Path
		if single, ok := dialect.PathOf(c.front, http.MethodGet, part.Path); ok {
			pattern = single.Pattern
		}
		c.ask(it.q, pattern, asked)
		it.about(it.q)
	}
	c.time(it.q)
}

// understood reports whether the item is a question of its own.
func (it *item) understood() bool { return it.q.key.Rest != "" && it.repeats == nil }

// each runs do for every item, so many at once. A panic is passed on to the caller's goroutine.
func (all items) each(atOnce int, do func(*item)) {
	var (
		workers sync.WaitGroup
		next    atomic.Int64
		failure atomic.Pointer[any]
	)
	for range min(atOnce, len(all)) {
		workers.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					failure.Store(&cause)
				}
			}()
			for i := next.Add(1) - 1; i < int64(len(all)); i = next.Add(1) - 1 {
				do(all[i])
			}
		})
	}
	if workers.Wait(); failure.Load() != nil {
		panic(*failure.Load())
	}
}

func (all items) where(keep func(*item) bool) (kept items) {
	for _, it := range all {
		if keep(it) {
			kept = append(kept, it)
		}
	}
	return kept
}

// missing returns those that the primary must be asked.
func (all items) missing() items {
	return all.where(func(it *item) bool { return it.repeats == nil && it.step.Action == decide.AskPrimary })
}

func (all items) indices() []int {
	indices := make([]int, len(all))
	for i, it := range all {
		indices[i] = it.index
	}
	return indices
}

// lookUp decides each item on what the store knows now. One read settles those with a good answer.
func (c *caller) lookUp(ctx context.Context, all items) {
	all = all.where((*item).understood)
	keys, views := make([]store.Key, len(all)), make([]*record.View, len(all))
	for i, it := range all {
		keys[i], views[i] = it.q.key, &it.q.view
	}
	var rest items
	for i, good := range c.dedup.Answered(keys, views) {
		it := all[i]
		if step := decide.Next(record.Record{Primary: good}, &it.at); good.Good() && step.Answer == good {
			it.step = step
		} else {
			it.request, rest = c.enter(it.q, &it.at, it.visit), append(rest, it)
		}
	}
	rest.each(atStore, func(it *item) {
		it.step, _ = it.request.ticket.Find(ctx, it.request.next) // an item never waits, so this cannot fail
	})
}

// learn stores the item's verdict, and takes the step that follows.
func (it *item) learn(verdict record.Verdict) {
	if it.request != nil {
		it.step = it.request.ticket.Learn(verdict, it.request.next)
		return
	}
	it.step = decide.Step{Action: decide.Serve, Answer: verdict.Answer}
}

// conclude gives each item its reply, from the backups if need be. They have an
// operation's usual time from now, within the batch's own.
func (all items) conclude(ctx context.Context, batch limits.Deadline) {
	now := time.Now()
	finish := func(it *item) {
		var d exchange.Decision
		if it.request == nil {
			d = it.deliver(delivery{answer: it.step.Answer, response: it.response}, noLabels)
		} else {
			q := it.q
			q.start = now
			q.allow(min(q.operation.Deadline, batch.At.Sub(now)))
			it.request.joinBackups()
			d = it.request.conclude(ctx, it.step, it.response)
		}
		if d.Reply != nil {
			it.reply = *d.Reply
		} else if it.response != nil {
			it.reply = it.response.Reply
		}
	}
	var failed items
	for _, it := range all {
		switch {
		case it.repeats != nil:
		case it.step.Action == decide.AskBackups:
			failed = append(failed, it)
		default:
			finish(it)
		}
	}
	failed.each(atBackups, finish)

	for _, it := range all {
		if first := it.repeats; first != nil {
			it.reply, it.report = it.echoing(first.reply, first.q.view.Spelling), first.report
			if it.report.Calls = nil; it.report.Cache == Miss && it.answered() {
				it.report.Cache, it.report.Detail = Hit, "collapsed"
			}
		}
	}
}

// answered is false for an item that has only an error of geoproc's own.
func (it *item) answered() bool { return it.report.Provider != "" }

// join writes the reply to the whole, unless the items make none.
func (all items) join(batch dialect.Batch) (exchange.Reply, bool) {
	first := slices.IndexFunc(all, (*item).answered)
	if first < 0 {
		return exchange.Reply{}, false
	}
	replies := make([]dialect.ItemReply, len(all))
	for i, it := range all {
		replies[i] = dialect.ItemReply{Status: it.report.Status, Body: it.reply.Body}
	}
	contentType, body, err := batch.Join(replies)
	header := exchange.Header{}.With("content-type", contentType)
	if i := slices.IndexFunc(all, func(it *item) bool { return it.response != nil }); i >= 0 {
		// Clients read their quota and their bill in these.
		header = append(header, all[i].response.Header.Without(ofOneBody...)...)
	} else {
		header = append(header, describing(all[first].reply.Header).Without(ofOneBody...)...)
	}
	return exchange.Reply{Status: http.StatusOK, Header: header, Body: body}, err == nil
}

// ofOneBody lists the headers that are true of a batch or of an item, but not of both.
var ofOneBody = []string{
	"content-type", "content-location", "content-md5", "content-digest", "repr-digest", "digest",
	"age", "cache-control", "date", "expires", "etag", "last-modified", "link",
}

// labels says of the whole what a role's labels say of one request.
func (all items) labels() exchange.Header {
	var (
		hits, stale int
		providers   []string
		reason      geocode.Reason
	)
	for _, it := range all {
		switch r := &it.report; {
		case r.Cache == Stale:
			stale++
		case r.Cache == Hit && it.repeats == nil, it.repeats != nil && it.repeats.report.Cache == Hit:
			hits++
		}
		if it.answered() && !slices.Contains(providers, it.report.Provider) {
			providers = append(providers, it.report.Provider)
		}
		if reason == "" {
			reason = it.report.FallbackReason
		}
	}
	cache, status := Miss, "; fwd=partial"
	switch {
	case hits == len(all):
		cache, status = Hit, "; hit"
	case stale > 0:
		cache, status = Stale, "; fwd=stale"
	case hits == 0:
		status = "; fwd=miss"
	}
	h := exchange.Header{}.With(wire.Cache, string(cache)).With(wire.CacheStatus, cacheName+status)
	if providers != nil {
		h = h.With(wire.Provider, strings.Join(providers, ", "))
	}
	if reason != "" {
		h = h.With(wire.FallbackReason, string(reason))
	}
	return h
}

func (all items) close() {
	for _, it := range all {
		it.Close()
	}
}
