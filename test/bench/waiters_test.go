//go:build bench && linux

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/geoproc/geoproc/internal/envoyconfig"
	"github.com/geoproc/geoproc/internal/redistest"
	"github.com/geoproc/geoproc/test/internal/rig"
)

const (
	manyWaiters = 2000 // the default of dedup.max_waiting
	waveSize    = 100
)

func TestWake(t *testing.T) {
	const pairs = 20
	// The answers are spread over the 500 ms at which nginx polls its lock.
	primary := startPrimary(t, func(address int) { time.Sleep(time.Duration(300+25*(address%pairs)) * time.Millisecond) })
	contenders := chosen(nginx, geoproc)
	sides := make([][2]*stack, len(contenders))
	for i, c := range contenders {
		shared := scene{primary: primary.url, redis: redistest.Start(t)}
		first := c.start(t, shared)
		if sides[i] = [2]*stack{first, first}; c.role == product {
			sides[i][1] = c.start(t, shared)
		}
	}

	typical := map[string]series{}
	for round := range *rounds {
		for _, i := range inTurn(len(contenders), round) {
			before := primary.calls.Load()
			leaders := askEach(t, sides[i][0], round*pairs, pairs, "MISS")
			rig.Eventually(t, "the leaders to reach the primary", func() bool { return primary.calls.Load() >= before+pairs })
			waiters := askEach(t, sides[i][1], round*pairs, pairs, "HIT")
			sent := time.Now()
			answered, woken := leaders(), waiters()
			if calls := primary.calls.Load() - before; calls != pairs || slices.ContainsFunc(answered, sent.After) {
				t.Errorf("%s: the waiters did not wait: %d calls for %d addresses", contenders[i].name, calls, pairs)
			}
			var delays series
			for pair := range pairs {
				delays = append(delays, milliseconds(woken[pair].Sub(answered[pair])))
			}
			typical[contenders[i].name] = append(typical[contenders[i].name], delays.median())
			sides[i][1].checkInPath(t)
		}
	}

	s := newSection(t)
	s.result(figure{measure: "a duplicate's extra wait, ms", geoproc: typical[geoproc.name].format(1), nginx: typical[nginx.name].brief(0)})
	s.publish()
}

// askEach asks for n addresses at once. The function that it returns waits, and says when each was answered.
func askEach(t *testing.T, st *stack, first, n int, cache string) func() []time.Time {
	callers := dial(t, st, n)
	return rig.Go(n, func(i int) time.Time {
		defer callers[i].Close()
		if err := callers[i].ask(first+i, cache); err != nil {
			t.Error(err)
		}
		return time.Now()
	})
}

// crowd is a geoproc whose primary answers only when told to.
type crowd struct {
	*stack
	primary *quickPrimary
	release chan struct{}
}

func startCrowd(t *testing.T) *crowd {
	c := &crowd{release: make(chan struct{})}
	c.primary = startPrimary(t, func(int) {
		select {
		case <-c.release:
		case <-t.Context().Done():
		}
	})
	// Gathering a crowd can take longer than the shipped route waits.
	c.stack = geoproc.start(t, scene{primary: c.primary.url, config: rig.QuickBackoff})
	return c
}

// gather has n duplicates wait for so many leaders, calls meanwhile, and has them all answered.
func (c *crowd) gather(t *testing.T, n, addresses int, meanwhile func()) {
	leaders := askEach(t, c.stack, 0, addresses, "MISS")
	rig.Eventually(t, "the leaders to reach the primary", func() bool { return c.primary.calls.Load() == int64(addresses) })
	callers := dial(t, c.stack, n)
	defer hangUp(callers)
	answers := queue(t, c.stack, callers, addresses)
	meanwhile()

	close(c.release)
	leaders()
	check(t, answers())
	if calls := c.primary.calls.Load(); calls != int64(addresses) {
		t.Errorf("the primary got %d calls, want %d", calls, addresses)
	}
}

// queue returns once all callers wait for a HIT. The function that it returns waits for their answers.
func queue(t *testing.T, st *stack, callers []*caller, addresses int) func() error {
	// Each waiter asks Envoy for more time. Polling geoproc itself would add to its cost.
	const waiting = "http.caller.ext_proc." + envoyconfig.ClusterName + ".override_message_timeout_received"
	want := st.Stat(waiting)
	// They come in waves, since a slow machine could not take them all within Envoy's message timeout.
	var waves []func() []error
	for wave := range slices.Chunk(callers, waveSize) {
		waves = append(waves, rig.Go(len(wave), func(i int) error { return wave[i].ask(i%addresses, "HIT") }))
		want += len(wave)
		rig.Eventually(t, "the duplicates to wait", func() bool { return st.Stat(waiting) >= want })
	}
	return func() (err error) {
		for _, wave := range waves {
			err = cmp.Or(err, cmp.Or(wave()...))
		}
		return err
	}
}

// floorsGrowth is what so many waiters add to a server that keeps nothing of them.
func floorsGrowth(t *testing.T, n int) float64 {
	st := floor.start(t, scene{primary: startPrimary(t, nil).url, cache: "wait"})
	idle, callers := st.residentMiB(t), dial(t, st, n)
	defer hangUp(callers)
	queue(t, st, callers, 1)
	return st.residentMiB(t) - idle
}

func TestMemory(t *testing.T) {
	var idle, least series
	crowded := map[int]series{}
	for round := range *rounds {
		for _, addresses := range []int{1, 10} {
			t.Run(fmt.Sprint(round+1, ", ", addresses), func(t *testing.T) {
				c := startCrowd(t)
				time.Sleep(time.Second)
				idle = append(idle, c.residentMiB(t))
				defer c.checkInPath(t)
				c.gather(t, manyWaiters, addresses, func() { crowded[addresses] = append(crowded[addresses], c.residentMiB(t)) })
			})
		}
		t.Run(fmt.Sprint(round+1, ", floor"), func(t *testing.T) { least = append(least, idle.median()+floorsGrowth(t, manyWaiters)) })
	}
	s := newSection(t)
	s.result(figure{measure: "MiB when idle", geoproc: idle.format(1), target: "30"})
	s.result(figure{measure: "MiB with 2,000 waiting", geoproc: crowded[1].format(0), tenfold: crowded[10].brief(0), bound: least.brief(0), target: "64"})
	s.publish()
}
