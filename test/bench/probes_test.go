//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/geoproc/geoproc/test/internal/rig"
)

// cpu is the time that each of a stack's processes has used.
type cpu struct{ envoy, own, redis time.Duration }

func (st *stack) cpu(t *testing.T) cpu {
	used := cpu{envoy: cpuTime(t, st.Envoy.PID())}
	if st.pid != 0 {
		used.own = cpuTime(t, st.pid)
	}
	if st.redis != nil {
		used.redis = cpuTime(t, st.redisInfo(t, "process_id"))
	}
	return used
}

func (c cpu) since(before cpu) cpu {
	return cpu{c.envoy - before.envoy, c.own - before.own, c.redis - before.redis}
}

func (c cpu) plus(more cpu) cpu {
	return cpu{c.envoy + more.envoy, c.own + more.own, c.redis + more.redis}
}

// cpuTime is clock_getcpuclockid. /proc counts only in steps of 10 ms.
func cpuTime(t *testing.T, pid int) time.Duration {
	var used unix.Timespec
	check(t, unix.ClockGettime(int32(^pid<<3|2), &used))
	return time.Duration(used.Nano())
}

// residentMiB is the memory of the contender's own process.
func (st *stack) residentMiB(t *testing.T) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", st.pid))
	check(t, err)
	return float64(field(t, string(status), "VmRSS")) / 1024
}

func (st *stack) redisInfo(t *testing.T, name string) int {
	info, err := st.redis.Client.Info(t.Context()).Result()
	check(t, err)
	return field(t, info, name)
}

// field reads the number on the line that starts with "name:".
func field(t *testing.T, text, name string) int {
	match := regexp.MustCompile(`(?m)^` + name + `:\s*(\d+)`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("found no %s", name)
	}
	value, err := strconv.Atoi(match[1])
	check(t, err)
	return value
}

// copyRecords stores all that Redis has so many times more, under keys that nobody asks for.
func (st *stack) copyRecords(t *testing.T, times int) {
	const script = `for _, key in ipairs(KEYS) do redis.call("COPY", key, key .. ARGV[1]) end return 0`
	keys, err := st.redis.Client.Keys(t.Context(), "*").Result()
	check(t, err)
	for n := range times {
		for some := range slices.Chunk(keys, 1000) {
			check(t, st.redis.Client.Eval(t.Context(), script, some, fmt.Sprint(":copy", n)).Err())
		}
	}
}

// checkInPath fails the test if Envoy went on without geoproc, or geoproc without Redis.
func (st *stack) checkInPath(t *testing.T) {
	t.Helper()
	if st.Geoproc == nil {
		return
	}
	for line := range strings.Lines(rig.Get(t, st.Envoy.AdminURL+"/stats?filter=failure_mode_allowed|message_timeouts").Want(200).Body) {
		if !strings.HasSuffix(line, ": 0\n") {
			t.Errorf("requests failed open: %s", line)
		}
	}
	if st.Metric("geoproc_store_available") != 1 || st.Metric("geoproc_store_errors_total") > 0 {
		t.Error("geoproc lost Redis")
	}
}

// profile starts a CPU profile of the next run, if -profile asks for one. The
// function that it returns saves it, and the allocations so far.
func (st *stack) profile(t *testing.T, name string) (save func()) {
	if st.pprof == "" {
		return func() {}
	}
	dir := *profileDir
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(rig.Root(), dir)
	}
	check(t, os.MkdirAll(dir, 0o755))
	get := func(what string) []byte {
		return []byte(rig.Get(t, "http://"+st.pprof+"/debug/pprof/"+what).Want(200).Body)
	}
	samples := rig.Go(1, func(int) []byte { return get(fmt.Sprint("profile?seconds=", max(int(duration.Seconds()), 1))) })
	return func() {
		path := filepath.Join(dir, strings.NewReplacer("/", "-", " ", "-").Replace(name))
		check(t, os.WriteFile(path+".cpu", samples()[0], 0o644))
		check(t, os.WriteFile(path+".allocs", get("allocs"), 0o644))
	}
}
