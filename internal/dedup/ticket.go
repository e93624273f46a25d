package dedup

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/decide"
	"github.com/geoproc/geoproc/internal/limits"
	"github.com/geoproc/geoproc/internal/record"
	"github.com/geoproc/geoproc/internal/singleflight"
	"github.com/geoproc/geoproc/internal/store"
	"github.com/geoproc/geoproc/policy"
)

// Role is how one kind of request shares its work.
type Role struct {
	Name     string
	Provider string // its upstream, in a history
	// SettledBy lists the kinds of answer that make a lease needless.
	SettledBy []store.Kind
	// LeaseWaits is how many holders of the lease it waits out before going on alone.
	LeaseWaits int
}

// Request is what dedup needs to know of one.
type Request struct {
	Role       *Role
	Key        store.Key
	View       record.View
	Index      func() string // see [store.Write]; nil if it asks about no address
	CannotLead bool          // nobody will see its response

	Deadline limits.Deadline
	Window   time.Duration  // how long it gives the upstream, at most
	Backoff  policy.Backoff // the tries that are fitted into a window
	// WindowEnd is when it must be done with the upstream, and GiveUp when it
	// stops waiting for a leader whose window is as long as its own.
	WindowEnd, GiveUp time.Time
}

// Next is [decide.Next] in one request's circumstances.
type Next func(known record.Record, busy bool) decide.Step

// outcome is what a leader tells its waiters.
type outcome struct {
	known   record.Record
	caller  string // whose hold-off it has: see [store.Key]
	private bool   // it learnt nothing that they may have, so all go on at once
}

// Trail is what a request's dealings came to.
type Trail struct {
	Collapsed bool // it took the upstream's answer from a duplicate
	HadStale  bool // there was an expired answer
	Stored    bool
	LeaseLost bool
}

// Ticket is one request's place among its duplicates. It belongs to one
// goroutine, which must close it.
type Ticket struct {
	Entry
	// Charge, if set before Find, is offered to the store with each read: see [store.Claim].
	Charge *store.Charge

	req     Request
	member  *singleflight.Member[outcome]
	leading *singleflight.Call[outcome]
	lease   *lease

	known record.Record
	trail Trail
}

// Enter gives a request its ticket.
func (d *Dedup) Enter(req Request) *Ticket {
	return &Ticket{
		Entry:  Entry{dedup: d, key: req.Key, view: req.View, index: req.Index},
		req:    req,
		member: d.leaders.Join(question{req.Role.Name, req.Key.Rest, req.View.Wants}),
	}
}

// Find returns the request's first step that is not to wait. It fails if ctx
// ends, or with [limits.ErrFull].
//
// A waiter takes only an outcome that it would have reached by itself.
// Otherwise it leads.
func (t *Ticket) Find(ctx context.Context, next Next) (decide.Step, error) {
	if t.req.CannotLead {
		return t.look(next), nil
	}
	var passed *singleflight.Call[outcome]
	leaseWaits := t.req.Role.LeaseWaits
	for {
		call, leads := t.member.Call("", passed, t.req.Window)
		if leads {
			t.leading = call
			return t.lead(ctx, next, leaseWaits)
		}
		letDown := passed != nil
		passed = call
		switch err := t.follow(ctx, call, letDown); {
		case errors.Is(err, errGoAhead):
			if letDown && t.asGood(call.Patience) {
				leaseWaits = 0 // or it would wait for the same leader again, by its lease
			}
		case err != nil:
			return t.giveUp(ctx, next, err)
		case call.Result() != nil:
			if step, ok := t.take(call.Result(), next); ok {
				return step, nil
			}
		}
	}
}

// look reads the store for the request alone.
func (t *Ticket) look(next Next) decide.Step {
	t.known, _ = t.claim(store.Claim{Charge: t.Charge})
	return next(t.known, false)
}

// follow waits for a leader in this process.
func (t *Ticket) follow(ctx context.Context, call *singleflight.Call[outcome], letDown bool) error {
	if call.Ended() {
		return nil
	}
	return t.wait(ctx, call.Patience, letDown, func(ctx context.Context) error {
		if call.WaitIf(ctx, t.lastStart().After) != nil {
			return cmp.Or(ctx.Err(), errGoAhead)
		}
		return nil
	})
}

// take decides on a leader's outcome, and reports whether that will do.
func (t *Ticket) take(told *outcome, next Next) (decide.Step, bool) {
	known := told.known.For(t.view.Spelling)
	if known.Primary.Hasty() && !t.asGood(known.Primary.CutAfter) {
		known.Primary = nil
	}
	if told.caller != t.key.Caller {
		known.HoldOff = store.HoldOff{}
	}
	step := next(known, false)
	if step.Action == decide.AskPrimary && !told.private {
		return step, false
	}
	t.seen(known.ReadAt)
	t.known, t.trail.Collapsed = known, known.Primary != nil && known.Primary.Stored.IsZero()
	return step, true
}

// lead reads the store for this process, and claims the lease for the fleet.
func (t *Ticket) lead(ctx context.Context, next Next, waitsLeft int) (decide.Step, error) {
	role := t.req.Role
	claim := store.Claim{Lease: store.Lease{Role: role.Name, Token: t.dedup.newToken(t.req.Window), TTL: LeaseTTL}, Charge: t.Charge}
	if !t.view.Wants.Revalidate {
		claim.Unless = role.SettledBy
	}
	for {
		var snap store.Snapshot
		if t.known, snap = t.claim(claim); snap.Claim == store.Granted {
			t.lease = keepAlive(t.dedup.store, t.key, claim.Lease)
		}
		step := next(t.known, snap.Claim == store.Taken && waitsLeft > 0)
		if snap.Claim == store.Unclaimed && !snap.Now.IsZero() && !step.Settled() && claim.Unless != nil {
			claim.Unless = nil // the entry that made a lease needless is unreadable, or another config's
			continue
		}
		if step.Action != decide.Wait {
			return t.shareIfSettled(step), nil
		}
		holder := windowIn(snap.Holder)
		if t.asGood(holder) {
			waitsLeft--
		} else {
			t.leading.Postpone(time.Now().Add(holder)) // its waiters may have less time to spare
		}
		if err := t.wait(ctx, holder, false, t.awaitLease); errors.Is(err, errGoAhead) {
			waitsLeft = 0
		} else if err != nil {
			return t.giveUp(ctx, next, err)
		}
	}
}

func (t *Ticket) awaitLease(ctx context.Context) error {
	err := t.dedup.store.Await(ctx, t.key, t.req.Role.Name)
	if err != nil && ctx.Err() == nil {
		return errGoAhead // a store that fails is no reason to wait or to give up
	}
	return err
}

// asGood reports whether another's window has about the time, and all the
// retries, that the request could still give the upstream.
func (t *Ticket) asGood(other time.Duration) bool {
	own := min(t.req.Window, max(time.Until(t.req.WindowEnd), 0))
	return limits.Enough(other, own) && t.req.Backoff.Within(other).Retries >= t.req.Backoff.Within(own).Retries
}

// lastStart is the latest that the request can start a whole try of its own.
func (t *Ticket) lastStart() time.Time { return t.req.WindowEnd.Add(-t.req.Window) }

var errGoAhead = errors.New("waiting any longer would cost the request its own try")

// wait waits for a leader that gives the upstream so much time. If that is less
// than the request would, or if earlier leaders have let it down, it waits only
// while it can still make a whole try of its own.
func (t *Ticket) wait(ctx context.Context, leader time.Duration, letDown bool, block func(context.Context) error) error {
	lastStart := t.lastStart()
	canSpare := time.Until(lastStart) > 0
	if t.asGood(leader) && (!letDown || !canSpare) {
		return t.dedup.waiting.Wait(ctx, t.req.Deadline, t.req.GiveUp, block)
	}
	if !canSpare {
		return errGoAhead
	}
	err := t.dedup.waiting.Wait(ctx, t.req.Deadline, lastStart, block)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return errGoAhead
	}
	return err
}

// giveUp ends the wait of a request that is out of time: for it, the upstream has timed out.
func (t *Ticket) giveUp(ctx context.Context, next Next, why error) (decide.Step, error) {
	t.stepDown()
	if ctx.Err() != nil || errors.Is(why, limits.ErrFull) {
		return decide.Step{}, why
	}
	if t.known = t.Read(); next(t.known, false).Action == decide.AskPrimary {
		t.known.Primary = &record.Answer{
			Condition: geocode.ReasonTimeout,
			Attempts:  []geocode.Attempt{{Provider: t.req.Role.Provider, Outcome: geocode.Error, Reason: geocode.ReasonTimeout}},
			CutAfter:  t.req.Window,
		}
	}
	return next(t.known, false), nil
}

// Peek is Find for a request that must not be held up: it takes no lease, and
// returns the step to wait instead of waiting.
func (t *Ticket) Peek(next Next) decide.Step {
	call, leads := t.member.Call("", nil, t.req.Window)
	if leads {
		t.leading, t.known = call, t.Read()
	}
	return next(t.known, !leads)
}

// Learn stores the upstream's answer, and returns the step that follows. The
// waiters hear at once, unless that step is to ask the backups: see [Ticket.Share].
func (t *Ticket) Learn(v record.Verdict, next Next) decide.Step {
	if v.Private {
		t.Dismiss()
	}
	t.known.Primary = v.Answer
	step := t.shareIfSettled(next(t.known, false))
	t.store(v, step.Settled())
	return step
}

// Withdraw is Learn for a failure that is the request's own, and binds no
// duplicate. One of them takes over at once, in any process.
func (t *Ticket) Withdraw(a *record.Answer, next Next) decide.Step {
	t.stepDown()
	t.known.Primary = a
	return next(t.known, false)
}

// Relay is Learn for a role whose own callers will store the answer as new.
// Its waiters get only what the store has accepted, since the rest may have
// been purged. After an outage, one of them tries again.
func (t *Ticket) Relay(v record.Verdict) {
	if v.Private {
		t.Dismiss()
		t.stepDown()
		return
	}
	t.known.Primary = v.Answer
	if t.store(v, true); t.trail.Stored || v.Answer.Body != nil && v.Life.Fresh <= 0 {
		t.Share()
	}
}

// store writes a verdict. A request's last write releases its lease in the same round trip.
func (t *Ticket) store(v record.Verdict, last bool) {
	var release store.Lease
	if last && t.lease != nil {
		release, t.trail.LeaseLost = t.lease.Lease, t.lease.stopRenewing()
	}
	stored, released := t.write(v.Kind, v.Answer, v.Life, t.known.ReadAt, release)
	if t.trail.Stored = stored; last && released {
		t.lease = nil
	}
}

func (t *Ticket) shareIfSettled(step decide.Step) decide.Step {
	if step.Settled() {
		t.Share()
	}
	return step
}

// Share tells the waiters what the request knows, if it leads them. One that
// goes on to the backups calls it once it is there, and so leads there too.
func (t *Ticket) Share() {
	if t.leading != nil {
		t.leading.Finish(outcome{known: t.known, caller: t.key.Caller})
	}
}

// Dismiss sends all waiters upstream at once.
func (t *Ticket) Dismiss() {
	if t.leading != nil {
		t.leading.Finish(outcome{known: t.known, caller: t.key.Caller, private: true})
	}
}

// stepDown lets a waiter take over. The lease goes first, or that one would find it taken.
func (t *Ticket) stepDown() {
	if t.lease != nil {
		t.trail.LeaseLost = t.lease.stopRenewing()
		_ = t.dedup.store.Release(context.Background(), t.key, t.lease.Lease) // if this fails, it expires
		t.lease = nil
	}
	if t.leading != nil {
		t.leading.Abandon()
	}
}

// Note stores an answer that is not the upstream's, and tells no waiter.
func (t *Ticket) Note(kind store.Kind, a *record.Answer, life policy.Lifetime) {
	t.Write(kind, a, life, t.known.ReadAt)
}

// Trail returns what has come of the ticket so far.
func (t *Ticket) Trail() Trail {
	t.trail.HadStale = t.known.Stale != nil
	return t.trail
}

// Close gives up the lease, and hands unfinished work to a waiter.
func (t *Ticket) Close() Trail {
	t.stepDown()
	t.member.Leave()
	return t.Trail()
}
