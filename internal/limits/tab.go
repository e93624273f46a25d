package limits

import (
	"context"
	"time"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/store"
)

const (
	// While each budget has room for plenty of calls, nobody can miss those
	// that are given back late, so they linger for another round trip to join.
	plenty = 100
	linger = 10 * time.Millisecond
)

// Tab holds one request's tries at a primary: it reserves the most that can be
// made, and gives back the rest. Without the store all are allowed, and counted
// later. A nil Tab allows all and counts none. It belongs to one goroutine.
type Tab struct {
	limits  *Limits
	bill    Bill
	charge  store.Charge
	settled bool
}

// Open returns a tab for up to so many tries, or nil if the bill has no budget. It reserves nothing yet.
func (l *Limits) Open(bill Bill, tries int) *Tab {
	charge := l.charge(bill, tries)
	if charge.SkipJunk = true; charge.Debits == nil {
		return nil
	}
	return &Tab{limits: l, bill: bill, charge: charge}
}

// Another returns a new tab like t.
func (t *Tab) Another() *Tab {
	if t == nil {
		return nil
	}
	return t.limits.Open(t.bill, int(t.charge.Calls))
}

// Charge lets a read of the store do what Reserve would, and save its round trip.
func (t *Tab) Charge() *store.Charge {
	if t == nil {
		return nil
	}
	return &t.charge
}

// Reserve returns a refusal if there is no room for even one try.
func (t *Tab) Reserve() Refusal {
	if t == nil {
		return Refusal{}
	}
	if t.charge.Balances == nil && t.limits.fleet.Spend(context.Background(), &t.charge) != nil || t.charge.Granted > 0 {
		return Refusal{}
	}
	return t.bill.refusal(&t.charge)
}

// Allows returns how many of the tries that were wanted may be made.
func (t *Tab) Allows(wanted int) int {
	if t == nil || t.charge.Balances == nil {
		return wanted
	}
	return min(wanted, int(t.charge.Granted))
}

// CutByTenant reports whether another tenant's request might have had more tries.
func (t *Tab) CutByTenant() bool {
	return t != nil && t.charge.Balances != nil && t.charge.Granted < t.charge.Calls && t.bill.refusal(&t.charge).Own
}

// Settle says how many tries were made; only its first call counts. The rest go
// back with the request's next use of the store. It must call finish after that.
func (t *Tab) Settle(made int) (finish func()) {
	if t == nil || t.settled {
		return func() {}
	}
	t.settled = true
	send := t.limits.fleet.Settle(&t.charge, int64(made))
	if send == nil {
		return func() {}
	}
	finish = func() { _ = send() } // what cannot be given back stays counted
	for i, debit := range t.charge.Debits {
		if t.charge.Balances[i].Left < plenty*debit.Each {
			return finish
		}
	}
	return func() { time.AfterFunc(linger, finish) }
}

// Outlook is what Reserve and Allows would say. It takes nothing.
func (t *Tab) Outlook(ctx context.Context) (tries int, _ Refusal, _ error) {
	charge, err := would(ctx, t.limits.fleet, t.charge)
	if err != nil || charge.Granted > 0 {
		return int(charge.Granted), Refusal{}, err
	}
	return 0, t.bill.refusal(&charge), nil
}

// Refusal is why a call may not be made. The zero value is none.
type Refusal struct {
	Reason   geocode.Reason
	Own      bool          // it is the tenant's budget alone, and binds nobody else
	ResetsIn time.Duration // until all that refuse have reset; 0 if never
}
