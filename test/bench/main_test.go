//go:build bench && linux

// Package bench measures geoproc beside its peers, as docs/performance.md
// describes. Each test gives rows of that page's table. A test fails when a run
// did not measure what it claims, and never because a target is missed.
//
// The tests that call t.Parallel mostly wait, and run together at the end. The
// others have the machine to themselves.
package bench

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/geoproc/geoproc/test/internal/rig"
)

var (
	rounds       = flag.Int("rounds", 5, "how often each contender is measured")
	duration     = flag.Duration("duration", 2*time.Second, "of one rate or latency run")
	connections  = flag.Int("connections", 32, "of a rate run")
	addresses    = flag.Int("addresses", 100_000, "stored for the HITs from Redis")
	sustainedFor = flag.Duration("sustained", time.Minute, "of one sustained outage")
	peers        = flag.Bool("peers", true, "measure nginx and the usual recipe too")
	beside       = flag.String("beside", "", "race these other `builds` of geoproc too, with commas between them")
	profileDir   = flag.String("profile", "", "put profiles of geoproc's rate and latency runs in this `folder`, from the module's root")
	write        = flag.Bool("write", false, "rewrite the rows that were measured in docs/performance.md")
)

var binDir = filepath.Join(rig.Root(), "bin", "bench")

func TestMain(m *testing.M) {
	flag.Parse()
	if *write && (*rounds < 5 || !*peers || *profileDir+*beside != "") {
		log.Fatal("-write needs five rounds or more, the peers, and no -profile or -beside")
	}
	if err := buildPrograms(); err != nil {
		log.Fatal(err)
	}
	rig.Main(m)
	if err := findings.finish(); err != nil {
		log.Fatal(err)
	}
}

// buildPrograms builds the floor, and geoproc as make build does unless $GEOPROC names one.
func buildPrograms() error {
	if err := build("-tags=bench", "./test/bench/floor"); err != nil || os.Getenv("GEOPROC") != "" {
		return err
	}
	args := []string{"./cmd/geoproc"}
	if *profileDir != "" {
		overlay := filepath.Join(binDir, "overlay.json")
		content, _ := json.Marshal(map[string]any{"Replace": map[string]string{"cmd/geoproc/pprof.go": "test/bench/testdata/pprof.go"}})
		if err := os.WriteFile(overlay, content, 0o644); err != nil {
			return err
		}
		args = append([]string{"-overlay", overlay}, args...)
	}
	if err := build(args...); err != nil {
		return err
	}
	program := filepath.Join(binDir, "geoproc")
	return errors.Join(uncache(program), os.Setenv("GEOPROC", program))
}

// uncache has a program read from disk, as in a pod. The linker leaves it
// cached in large pages, each of which counts as resident once it is touched.
func uncache(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}

func build(args ...string) error {
	cmd := exec.Command("go", append([]string{"build", "-trimpath", "-buildvcs=false", "-o", binDir + "/"}, args...)...)
	cmd.Dir, cmd.Env = rig.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
