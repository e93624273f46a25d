//go:build bench && linux

package bench

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/geoproc/geoproc/internal/local"
	"github.com/geoproc/geoproc/internal/redistest"
	"github.com/geoproc/geoproc/test/internal/rig"
)

// contender is one way to stand between callers and the primary.
type contender struct {
	name  string
	role  role
	start func(*testing.T, scene) *stack
}

type role int

const (
	product   role = iota // held to the targets
	yardstick             // what the targets are measured from
	peer                  // shown beside them, unless -peers=false
)

var (
	floor      = contender{"floor", yardstick, floorWith(nil)}
	redisFloor = contender{"floor with Redis", yardstick, startRedisFloor}
	nginx      = contender{"nginx", peer, startNginx}
	geoproc    = contender{"geoproc", product, startGeoproc}
	inEnvoy    = geoproc.with("in_envoy", "dedup: {in_envoy: true}\n")
)

func otherBuild(program string) contender {
	return contender{filepath.Base(program), yardstick, func(t *testing.T, s scene) *stack {
		s.program = program
		return geoproc.start(t, s)
	}}
}

func chosen(all ...contender) []contender {
	return slices.DeleteFunc(slices.Clone(all), func(c contender) bool { return c.role == peer && !*peers })
}

// inTurn returns 0 to n-1, starting one further on in each round.
func inTurn(n, round int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = (i + round) % n
	}
	return order
}

// scene is what a contender is set up for.
type scene struct {
	primary       string // URL
	cache         string // the x-cache that the load is meant to get
	nominatim     string // URL; set in an outage, which also turns the origin role on
	nominatimRate int    // calls a second
	redis         *redistest.Server
	config        string // more of geoproc's
	program       string // another build of geoproc
}

// stack is a contender that runs, behind its own Envoy.
type stack struct {
	*rig.Node
	pid    int    // of the contender's process; 0 for Envoy alone
	cache  string // the x-cache that the load must get
	stores bool
	redis  *redistest.Server // if it has one
	pprof  string            // geoproc's, with -profile
}

func startGeoproc(t *testing.T, s scene) *stack {
	st := &stack{cache: s.cache, stores: true, redis: s.redis}
	if st.redis == nil {
		st.redis = redistest.Start(t)
	}
	options := rig.Options{Upstreams: []string{s.primary}, Redis: st.redis.URL(), Config: s.config, Program: s.program}
	if s.nominatim != "" {
		options.Origin, options.NominatimURL = true, s.nominatim
		options.Config += fmt.Sprintf("fallbacks:\n- {provider: nominatim, rate: %d/s}\n", s.nominatimRate)
	}
	if *profileDir != "" {
		st.pprof = rig.Addr(t)
		options.Env = []string{"BENCH_PPROF=" + st.pprof}
	}
	st.Node = rig.Start(t, options)
	st.pid = st.Geoproc.PID()
	return st
}

// floorWith starts the floor with flags, behind geoproc's Envoy configuration as edit leaves it.
func floorWith(edit func(*rig.EnvoyConfig), flags ...string) func(*testing.T, scene) *stack {
	return func(t *testing.T, s scene) *stack {
		node := rig.Start(t, rig.Options{Upstreams: []string{s.primary}, Config: s.config, EnvoyOnly: true, Edit: edit})
		args := append(slices.Clip(flags), node.Listen, strings.ToLower(s.cache), answerBody)
		pid := startProgram(t, node.Listen, filepath.Join(binDir, "floor"), args...)
		node.WaitHealthy()
		return &stack{Node: node, pid: pid, cache: s.cache}
	}
}

func startRedisFloor(t *testing.T, s scene) *stack {
	server := redistest.Start(t)
	st := floorWith(nil, "-redis", server.Client.Options().Addr)(t, s)
	st.redis = server
	return st
}

// with is c under more config.
func (c contender) with(name, config string) contender {
	return contender{c.name + ", " + name, c.role, func(t *testing.T, s scene) *stack {
		s.config += config
		return c.start(t, s)
	}}
}

func startAlone(t *testing.T, s scene) *stack {
	withoutFilter := func(c *rig.EnvoyConfig) { c.Manager.HttpFilters = c.Manager.HttpFilters[1:] }
	return &stack{Node: rig.Start(t, rig.Options{Upstreams: []string{s.primary}, Config: s.config, EnvoyOnly: true, Edit: withoutFilter})}
}

func startNginx(t *testing.T, s scene) *stack {
	dir, outer := t.TempDir(), rig.Addr(t)
	conf, err := os.Create(filepath.Join(dir, "nginx.conf"))
	check(t, err)
	defer conf.Close()
	check(t, template.Must(template.ParseFiles("testdata/nginx.conf")).Execute(conf, map[string]any{
		"Outer": outer, "Inner": rig.Addr(t), "Primary": hostOf(s.primary),
		"Nominatim": hostOf(cmp.Or(s.nominatim, s.primary)), "NominatimRate": max(s.nominatimRate, 1),
	}))
	pid := startProgram(t, outer, "nginx", "-p", dir, "-c", conf.Name(), "-e", filepath.Join(dir, "error.log"))

	front := scene{primary: "http://" + outer}
	if s.nominatim != "" {
		// nginx does its own retrying, and the route's 4 s would cut its queue short.
		front.config = "backoff: {retries: 0, timeout: 15s}"
	}
	return &stack{Node: startAlone(t, front).Node, pid: pid, cache: s.cache, stores: true}
}

// startProgram returns a program's process id once it listens on addr.
func startProgram(t *testing.T, addr, name string, args ...string) int {
	cmd := exec.Command(name, args...)
	cmd.Stderr = os.Stderr
	process, err := local.StartProcess(cmd)
	if err != nil {
		t.Fatalf("%v: make bench installs what it needs", err)
	}
	t.Cleanup(func() { process.Stop(time.Second) })
	rig.Eventually(t, name+" to listen", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return process.PID()
}

func hostOf(url string) string { return strings.TrimPrefix(url, "http://") }
