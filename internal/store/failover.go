package store

import (
	"context"
	"errors"
	"time"

	"github.com/geoproc/geoproc/policy"
)

// forgetAfter is how long Redis must be well before the answers in memory are
// dropped. No purge reaches them, so they must not wait for the next outage.
const forgetAfter = 10 * time.Second

// failover is a [Fleet]'s store when it has a Redis.
type failover struct {
	redis   *Redis
	memory  *Memory
	monitor *monitor
	census  *census
}

// attend begins the indexes, has the process counted among the replicas, and keeps an eye on Redis's eviction policy.
func (f *failover) attend(ctx context.Context) {
	f.census.join("")
	var askAgain time.Time
	indexed := false
	for tick := time.Tick(probeInterval); ; {
		indexed = indexed || f.monitor.snapshot().Available && f.redis.beginIndexes(ctx) == nil
		if f.monitor.snapshot().Available && f.census.take(ctx, f.redis) != nil {
			f.monitor.doubt()
		}
		if f.monitor.snapshot().Available && time.Now().After(askAgain) {
			policy, err := f.redis.unsafeEviction(ctx)
			if askAgain = time.Now().Add(evictionCheck); err == nil {
				f.monitor.evicts(policy)
			} else if isRefusal(err) {
				askAgain = time.Now().Add(time.Hour) // INFO is optional, and each refusal goes into the ACL log
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

func (f *failover) watch(ctx context.Context) {
	ticker := time.NewTicker(probeInterval)
	defer ticker.Stop()
	for {
		f.monitor.check(ctx, f.redis.probe)
		if f.monitor.quietFor(forgetAfter) {
			f.memory.forgetRecords()
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// away reports whether Redis gave no answer, although the caller still wants one.
func away(err error) bool { return errors.Is(err, ErrUnavailable) }

// unlessAway is the error of a change that memory has already made.
func unlessAway(err error) error {
	if away(err) {
		return nil
	}
	return err
}

func (f *failover) Read(ctx context.Context, key Key, claim Claim) (snapshot Snapshot, err error) {
	err = f.monitor.call(ctx, key.Address, func() (err error) {
		snapshot, err = f.redis.Read(ctx, key, claim)
		return err
	})
	if away(err) {
		return f.memory.Read(ctx, key, claim)
	}
	if snapshot.Claim == Granted {
		f.memory.copyLease(key, claim.Lease)
	}
	if err == nil && !snapshot.anyFresh(claim.Unless) {
		snapshot.HoldOff = f.memory.longerHoldOff(key.HoldOffScope(), snapshot.HoldOff)
	}
	return snapshot, err
}

func (f *failover) Glance(ctx context.Context, keys []Key, kind Kind) (entries []Entry, now time.Time, err error) {
	if f.redis.sharded.Load() || len(keys) == 0 { // it makes no call, and must not count as a success of Redis
		return f.redis.Glance(ctx, keys, kind)
	}
	err = f.monitor.call(ctx, limitsTag, func() (err error) {
		entries, now, err = f.redis.Glance(ctx, keys, kind)
		return err
	})
	if away(err) {
		return f.memory.Glance(ctx, keys, kind)
	}
	return entries, now, err
}

func (f *failover) Write(ctx context.Context, key Key, w Write) (stored bool, err error) {
	err = f.monitor.call(ctx, key.Address, func() (err error) {
		stored, err = f.redis.Write(ctx, key, w)
		return err
	})
	if away(err) {
		return f.memory.Write(ctx, key, w)
	}
	return stored, errors.Join(err, f.memory.Release(ctx, key, w.Release))
}

// Renew and Release go to Redis also for a lease that memory granted: the claim
// may have reached Redis, and only its reply been lost.
func (f *failover) Renew(ctx context.Context, key Key, lease Lease) (held bool, err error) {
	heldHere, copied := f.memory.renew(key, lease)
	err = f.monitor.call(ctx, key.Address, func() (err error) {
		held, err = f.redis.Renew(ctx, key, lease)
		return err
	})
	if away(err) || (heldHere && !copied) {
		return heldHere, nil
	}
	if err == nil && !held {
		return false, f.memory.Release(ctx, key, lease)
	}
	return held, err
}

func (f *failover) Release(ctx context.Context, key Key, lease Lease) error {
	err := f.monitor.call(ctx, key.Address, func() error { return f.redis.Release(ctx, key, lease) })
	return errors.Join(unlessAway(err), f.memory.Release(ctx, key, lease))
}

func (f *failover) Await(ctx context.Context, key Key, role string) error {
	if held, _ := f.memory.holder(key, role); held != nil {
		return f.memory.Await(ctx, key, role)
	}
	return unlessAway(f.redis.await(ctx, key, role, func(check func() error) error {
		return f.monitor.call(ctx, key.Address, check)
	}))
}

func (f *failover) Follow(ctx context.Context, key Key, index string) (Key, bool, error) {
	followed, found := key, false
	err := f.monitor.call(ctx, key.Address, func() (err error) {
		followed, found, err = f.redis.Follow(ctx, key, index)
		return err
	})
	if away(err) {
		return f.memory.Follow(ctx, key, index)
	}
	return followed, found, err
}

func (f *failover) HoldOff(ctx context.Context, scope string, h HoldOff) error {
	return errors.Join(
		f.memory.HoldOff(ctx, scope, h),
		unlessAway(f.monitor.call(ctx, scope, func() error { return f.redis.HoldOff(ctx, scope, h) })),
	)
}

func (f *failover) Admit(ctx context.Context, name string, b policy.Breaker) (admitted bool, err error) {
	err = f.monitor.call(ctx, limitsTag, func() (err error) {
		admitted, err = f.redis.Admit(ctx, name, b)
		return err
	})
	if away(err) {
		return f.memory.Admit(ctx, name, b)
	}
	return admitted, err
}

func (f *failover) Record(ctx context.Context, name string, b policy.Breaker, h policy.Health) error {
	if h == policy.Unknown { // it changes nothing, and must not count as a success of Redis
		return nil
	}
	return errors.Join(
		f.memory.Record(ctx, name, b, h),
		unlessAway(f.monitor.call(ctx, limitsTag, func() error { return f.redis.Record(ctx, name, b, h) })),
	)
}

func (f *failover) Breaker(ctx context.Context, name string) (state policy.BreakerState, err error) {
	err = f.monitor.call(ctx, limitsTag, func() (err error) {
		state, err = f.redis.Breaker(ctx, name)
		return err
	})
	if away(err) {
		return f.memory.Breaker(ctx, name)
	}
	return state, err
}
