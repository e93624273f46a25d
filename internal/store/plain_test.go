package store

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/geoproc/geoproc/internal/redistest"
)

func expectStored(r *Redis) { r.hunch.score.Store(hunchReads) }

func TestAPlainReadFindsWhatTheScriptDoes(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	r := openShared(t, Options{URL: server.URL()})
	u := user{t, r}
	const meta = "1 1 7258118400000000 7258118400000000 primary"
	raw := func(command ...any) func(Key) {
		return func(key Key) { server.Do(slices.Insert(command, 1, any(r.keys.record(key)))...) }
	}
	for name, prepare := range map[string]func(Key){
		"nothing":    func(Key) {},
		"good":       func(key Key) { u.put(key, Good, "primary") },
		"compressed": func(key Key) { u.write(key, Write{Kind: Good, Data: bytes.Repeat([]byte("x"), 5000), Fresh: long}) },
		"weak":       func(key Key) { u.put(key, Weak, "primary") },
		"every kind": func(key Key) {
			for kind := range Kind(kindCount) {
				u.put(key, kind, kindNames[kind])
			}
		},
		"stale": func(key Key) {
			u.write(key, Write{Kind: Good, Data: []byte("x"), Fresh: time.Microsecond, Stale: long})
		},
		"held off":       func(key Key) { ok(t, r.HoldOff(t.Context(), key.Scope, HoldOff{"rate_limited", long})) },
		"a later format": raw("HSET", "v", 2, "good", "x", "good.meta", meta),
		"damaged":        raw("HSET", "v", 1, "good", "x", "good.meta", meta, "good.sum", "1 1:0"),
		"another type":   raw("SET", "x"),
	} {
		key, lease := newKey(), newLease(long)
		prepare(key)
		expectStored(r)
		got := u.claim(key, lease, Good, Backup)
		want, err := r.readByScript(t.Context(), key, Claim{Lease: lease, Unless: []Kind{Good, Backup}})
		ok(t, err)
		between(t, name+": the clock", want.Now.Sub(got.Now), 0, patience)
		equal(t, name, cmp.Diff(want, got, cmpopts.IgnoreFields(Snapshot{}, "Now", "HoldOff.Left")), "")
	}
}

func TestReadsGoPlainOnlyWhileTheyFindAnswers(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server)
	r := openShared(t, Options{URL: proxy.URL()})
	u, stored := user{t, r}, newKey()
	u.put(stored, Good, "primary")
	scripts := func() string {
		return server.Client.InfoMap(t.Context(), "commandstats").Item("Commandstats", "cmdstat_evalsha")
	}

	eventually(t, "a read with no script", func() bool {
		before := scripts()
		equal(t, "entry", string(u.claim(stored, newLease(long), Good).Entries[Good].Data), "primary")
		return before != "" && scripts() == before
	})

	roundTrips := func() int {
		before := proxy.Requests()
		equal(t, "claim", u.claim(newKey(), newLease(long), Good).Claim, Granted)
		return proxy.Requests() - before
	}
	expectStored(r)
	equal(t, "round trips of a miss among hits", roundTrips(), 2)
	for range hunchReads / 2 {
		roundTrips()
	}
	equal(t, "round trips of a miss among misses", roundTrips(), 1)
}

func TestTheScriptFollowsAPlainReadThatFailed(t *testing.T) {
	t.Parallel()
	proxy := redistest.StartProxy(t, redistest.Start(t))
	r := openShared(t, Options{URL: proxy.URL()})
	u, key := user{t, r}, newKey()
	u.put(key, Good, "primary")
	proxy.Lose(func(request []byte) redistest.Fault {
		if bytes.HasSuffix(request, []byte("\r\ntime\r\n")) {
			return redistest.Cut
		}
		return redistest.Deliver
	})
	expectStored(r)
	equal(t, "entry", string(u.claim(key, newLease(long), Good).Entries[Good].Data), "primary")
	equal(t, "more plain reads", r.hunch.saysStored(), false)
}

func TestASlowRedisIsNotAskedTwice(t *testing.T) {
	t.Parallel()
	var h hunch
	for range hunchReads {
		h.learn(true, nearRedis)
	}
	equal(t, "plain reads", h.saysStored(), false)

	proxy := redistest.StartProxy(t, redistest.Start(t))
	r := openShared(t, Options{URL: proxy.URL(), Timeout: time.Second})
	user{t, r}.read(newKey())
	expectStored(r)
	proxy.Lose(func(request []byte) redistest.Fault {
		if bytes.Contains(request, []byte("evalsha")) {
			t.Error("the script followed a plain read that had timed out")
		}
		return redistest.Swallow
	})
	_, err := r.Read(t.Context(), newKey(), Claim{Unless: []Kind{Good}})
	equal(t, "timed out", isTimeout(err), true)
}
