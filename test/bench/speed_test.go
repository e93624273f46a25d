//go:build bench && linux

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// workload is a kind of request.
type workload struct {
	cache     string
	addresses int // all stored beforehand; 0 makes every address a new one
	others    int // stored too, but never asked for
	rate      int // see load
	headers   func(address int) string
}

var (
	hotHit     = workload{cache: "HIT", addresses: 1}
	tenHot     = workload{cache: "HIT", addresses: 10, others: 100_000}
	storedMiss = workload{cache: "MISS"}
)

// runner is one contender under one workload, and its figures by round.
type runner struct {
	contender
	stack   *stack
	primary *quickPrimary
	load    load
	send    func(load, *testing.T, *stack) tally
	inRedis bool // every request must reach Redis

	rate, p50                  series // a second, ms
	envoyCPU, ownCPU, redisCPU series // µs a request
}

// newRunner returns nil for a peer, with -peers=false.
func newRunner(t *testing.T, c contender, w workload) *runner {
	if len(chosen(c)) == 0 {
		return nil
	}
	r := &runner{contender: c, primary: startPrimary(t, nil), send: load.run}
	r.stack = c.start(t, scene{primary: r.primary.url, cache: w.cache})
	r.inRedis = r.stack.redis != nil && (w.addresses == 0 || w.addresses >= *addresses)
	r.load = load{address: cycle(w.addresses), headers: w.headers, cache: r.stack.cache, connections: *connections, duration: *duration, rate: w.rate}
	if r.stack.stores && w.addresses > 0 {
		load{address: r.load.address, headers: w.headers, cache: "MISS", connections: *connections, count: w.addresses}.run(t, r.stack)
	}
	warmUp := r.load
	warmUp.duration /= 4
	warmed := warmUp.run(t, r.stack)
	if w.others > 0 {
		r.name += ", tenfold"
		r.stack.copyRecords(t, w.others/cmp.Or(w.addresses, warmed.requests))
	}
	return r
}

// turnLength is short, so that a slow spell of the machine falls on all contenders alike.
const turnLength = 250 * time.Millisecond

func measureInTurn(t *testing.T, atATime time.Duration, runners []*runner) {
	for round := range *rounds {
		measureRound(t, round, atATime, runners)
	}
}

func measureRound(t *testing.T, round int, atATime time.Duration, runners []*runner) {
	length := runners[0].load.duration
	turns := max(int(length/atATime), 1)
	if *profileDir != "" {
		turns = 1 // a profile would show the start of each turn
	}
	got, used := make([]tally, len(runners)), make([]cpu, len(runners))
	for turn := range turns {
		for _, i := range inTurn(len(runners), round*turns+turn) {
			save := runners[i].stack.profile(t, fmt.Sprint(newSection(t).name, "-", runners[i].name, "-", round+1))
			more, alsoUsed := runners[i].takeTurn(t, length/time.Duration(turns))
			got[i], used[i] = got[i].plus(more), used[i].plus(alsoUsed)
			save()
		}
	}
	for i, r := range runners {
		r.record(got[i], used[i])
		r.stack.checkInPath(t)
	}
}

func (r *runner) record(got tally, used cpu) {
	r.envoyCPU = append(r.envoyCPU, microsecondsEach(used.envoy, got.requests))
	r.ownCPU = append(r.ownCPU, microsecondsEach(used.own, got.requests))
	r.redisCPU = append(r.redisCPU, microsecondsEach(used.redis, got.requests))
	r.rate = append(r.rate, float64(got.requests)/got.took.Seconds())
	if r.load.rate > 0 {
		r.p50 = append(r.p50, got.latencies.median())
	}
}

// takeTurn runs the load, and checks that it did what it was meant to.
func (r *runner) takeTurn(t *testing.T, length time.Duration) (tally, cpu) {
	commands := func() int {
		if !r.inRedis {
			return 0
		}
		return r.stack.redisInfo(t, "total_commands_processed")
	}
	turn := r.load
	turn.duration = length
	callsBefore, commandsBefore, cpuBefore := r.primary.calls.Load(), commands(), r.stack.cpu(t)
	got := r.send(turn, t, r.stack)
	used := r.stack.cpu(t).since(cpuBefore)

	wantCalls := got.requests
	if r.load.cache == "HIT" {
		wantCalls = 0
	}
	if calls := int(r.primary.calls.Load() - callsBefore); calls != wantCalls {
		t.Errorf("%s: the primary got %d calls, want %d", r.name, calls, wantCalls)
	}
	if n := commands() - commandsBefore; r.inRedis && n < got.requests {
		t.Errorf("%s: %d Redis commands for %d requests: raise -addresses", r.name, n, got.requests)
	}
	return got, used
}

func microsecondsEach(total time.Duration, n int) float64 { return total.Seconds() * 1e6 / float64(n) }

// race measures the runners, of which the first is the yardstick, and returns the section that prints them.
func race(t *testing.T, turn time.Duration, runners ...*runner) *section {
	runners = slices.DeleteFunc(runners, func(r *runner) bool { return r == nil })
	measureInTurn(t, turn, runners)
	s := newSection(t)
	s.header("contender", "requests a second", "of the first", "Envoy's CPU, µs", "its own", "Redis's")
	for _, r := range runners {
		s.row(r.name, r.rate.format(0), r.over(runners[0]).format(2), r.envoyCPU.format(1), r.ownCPU.format(1), r.redisCPU.format(1))
	}
	return s
}

// over is r's rate as a multiple of another's.
func (r *runner) over(yardstick *runner) series {
	if r == nil {
		return nil
	}
	return r.rate.over(yardstick.rate)
}

func (r *runner) perSecond() string {
	if r == nil {
		return ""
	}
	return r.rate.brief(0)
}

// lineup is the runners of one workload. Only a workload that needs Redis has a floor with one.
type lineup struct{ least, own, tenfold, waiting, rival *runner }

func newLineup(t *testing.T, w, tenfold workload) lineup {
	f := lineup{least: newRunner(t, floor, w), own: newRunner(t, geoproc, w), tenfold: newRunner(t, geoproc, tenfold), rival: newRunner(t, nginx, w)}
	if f.own.inRedis {
		f.waiting = newRunner(t, redisFloor, w)
	}
	return f
}

// race reports each one's rate as a share of the floor's.
func (f lineup) race(t *testing.T, w workload, measure, target string, more ...*runner) *section {
	for program := range strings.FieldsFuncSeq(*beside, func(r rune) bool { return r == ',' }) {
		more = append(more, newRunner(t, otherBuild(program), w))
	}
	s := race(t, turnLength, append([]*runner{f.least, f.waiting, f.own, f.tenfold, f.rival}, more...)...)
	s.result(figure{
		measure: measure + ", of the floor", geoproc: f.own.over(f.least).format(2), tenfold: f.tenfold.over(f.least).brief(2),
		target: target, bound: f.waiting.over(f.least).brief(2), nginx: f.rival.over(f.least).brief(2),
	})
	return s
}

func TestHot(t *testing.T) {
	f, repeating := newLineup(t, hotHit, tenHot), newRunner(t, inEnvoy, hotHit)
	s := f.race(t, hotHit, "hot HITs", "0.95", repeating)
	s.result(figure{measure: "hot HITs a second", geoproc: f.own.perSecond(), tenfold: f.tenfold.perSecond(), nginx: f.rival.perSecond()})
	s.result(figure{measure: "with `dedup.in_envoy`", geoproc: repeating.perSecond()})
	s.publish()
}

func TestRedis(t *testing.T) {
	usual := workload{cache: "HIT", addresses: *addresses}
	tenfold := usual
	tenfold.others = 9 * *addresses
	newLineup(t, usual, tenfold).race(t, usual, fmt.Sprintf("HITs among %d,000", *addresses/1000), "0.88").publish()
}

func TestMiss(t *testing.T) {
	f := newLineup(t, storedMiss, workload{cache: "MISS", others: 10 * *addresses})
	s := f.race(t, storedMiss, "stored MISSes", "0.90")
	s.result(figure{measure: "MiB under those", geoproc: fmt.Sprintf("%.0f", f.own.stack.residentMiB(t)), tenfold: fmt.Sprintf("%.0f", f.tenfold.stack.residentMiB(t))})
	s.publish()
}

// TestTenants has every tenant ask every primary for its one address, or its ten.
func TestTenants(t *testing.T) {
	const name, primaries, tenants = "ten primaries and 1,000 tenants", 10, 1000
	config := "tenants: {from: 'header:x-tenant'}\nprimaries:\n"
	for i := range primaries {
		config += fmt.Sprintf("- {name: p%d, host: p%[1]d.mesh.internal}\n", i)
	}
	lines := make([]string, primaries*tenants)
	for i := range lines {
		lines[i] = fmt.Sprintf("Host: p%d.mesh.internal\r\nX-Tenant: t%d\r\n", i%primaries, i/primaries)
	}
	spread := func(c contender, addressesEach int) *runner {
		tenant := cycle(tenants)
		return newRunner(t, c.with(name, config), workload{
			cache: "HIT", addresses: primaries * addressesEach,
			headers: func(address int) string { return lines[tenant()*primaries+address%primaries] },
		})
	}
	one, many, tenfold := newRunner(t, geoproc, hotHit), spread(geoproc, 1), spread(geoproc, 10)
	leastOne, leastMany := newRunner(t, floor, hotHit), spread(floor, 1)
	s := race(t, turnLength, one, many, tenfold, leastOne, leastMany)
	s.result(figure{
		measure: name + ", of one and none", geoproc: many.over(one).format(2), tenfold: tenfold.over(one).brief(2),
		target: "0.95", bound: leastMany.over(leastOne).brief(2),
	})
	s.publish()
}

func TestLatency(t *testing.T) {
	s := newSection(t)
	for _, w := range []workload{hotHit, storedMiss} {
		w.rate = 500
		own, rival := newRunner(t, geoproc, w), newRunner(t, nginx, w)
		measureInTurn(t, *duration, slices.DeleteFunc([]*runner{own, rival}, func(r *runner) bool { return r == nil }))
		var rivals series
		if rival != nil {
			rivals = rival.p50
		}
		s.result(figure{measure: "median " + w.cache + ", ms", geoproc: own.p50.format(2), nginx: rivals.brief(2)})
	}
	s.publish()
}
