//go:build bench && linux

package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/geoproc/geoproc/test/internal/rig"
)

var (
	docsDir  = filepath.Join(rig.Root(), "docs")
	pagePath = filepath.Join(docsDir, "performance.md")
)

// section is what one test found, as Markdown. Its results go on the page, and the rest is only printed.
type section struct {
	t                *testing.T
	name             string
	figures, targets string
	results          []string
}

func newSection(t *testing.T) *section {
	return &section{t: t, name: strings.ToLower(strings.TrimPrefix(t.Name(), "Test"))}
}

func tableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func tableHeader(cells ...string) string {
	return tableRow(cells...) + strings.Repeat("|---", len(cells)) + "|\n"
}

var (
	targetsHeader = tableHeader("measure", "target", "measured", "result")
	resultsHeader = tableHeader("measure", "geoproc", "tenfold", "target", "bound", "nginx")
)

func (s *section) header(cells ...string) { s.figures = tableHeader(cells...) }

func (s *section) row(cells ...string) { s.figures += tableRow(cells...) }

func (s *section) target(measure, target, measured string, met bool) {
	result := "**not met**"
	if met {
		result = "met"
	}
	s.targets += tableRow(measure, target, measured, result)
}

// figure is one row of the page's table.
type figure struct {
	measure, geoproc string
	tenfold          string // at ten times the addresses
	target           string
	bound            string // what a floor gets that does only the part that cannot be spared
	nginx            string
}

func (s *section) result(f figure) {
	s.results = append(s.results, tableRow(f.measure, f.geoproc, f.tenfold, f.target, f.bound, f.nginx))
}

// publish prints the section, and keeps it for the page unless one of its checks failed.
func (s *section) publish() {
	findings.mu.Lock()
	defer findings.mu.Unlock()
	fmt.Printf("\n## %s\n\n%s\n%s%s", s.name, s.figures, s.targets, strings.Join(s.results, ""))
	if s.t.Failed() {
		fmt.Println("\nA check failed, so these figures do not count.")
		return
	}
	findings.results = append(findings.results, s.results...)
	if *write {
		findings.conditions = conditions(s.t)
	}
}

// conditions says on what and how a section was measured.
func conditions(t *testing.T) string {
	cpuinfo, err := os.ReadFile("/proc/cpuinfo")
	check(t, err)
	cpu := runtime.GOARCH
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpuinfo); model != nil {
		cpu = string(model[1])
	}
	version := func(program, option string) []byte {
		out, err := exec.Command(program, option).CombinedOutput()
		check(t, err)
		return regexp.MustCompile(`\d+\.\d+\.\d+`).Find(out)
	}
	text := fmt.Sprintf("%d cores of %s, %s, Envoy %s, Redis %s, nginx %s.",
		runtime.NumCPU(), cpu, runtime.Version(), version(rig.Envoy(t), "--version"), version("redis-server", "--version"), version("nginx", "-v"))
	flag.Visit(func(f *flag.Flag) {
		if f.Name != "write" && !strings.HasPrefix(f.Name, "test.") {
			text += fmt.Sprintf(" With `-%s=%s`.", f.Name, f.Value)
		}
	})
	return text
}

// rewrite replaces what stands between a section's markers.
func rewrite(name, text string) error {
	page, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	begin, end := "<!-- bench:"+name+" -->\n", "<!-- /bench:"+name+" -->\n"
	before, rest, _ := strings.Cut(string(page), begin)
	_, after, ok := strings.Cut(rest, end)
	if !ok {
		return fmt.Errorf("%s lacks %q or its end", pagePath, begin)
	}
	return os.WriteFile(pagePath, []byte(before+begin+text+end+after), 0o644)
}

// findings are the results of the tests that passed their checks.
var findings report

type report struct {
	mu         sync.Mutex
	results    []string
	conditions string
}

// finish prints the results, and with -write puts them on the page.
func (r *report) finish() error {
	if len(r.results) == 0 {
		return nil
	}
	fmt.Print("\n", resultsHeader, strings.Join(r.results, ""))
	if !*write {
		return nil
	}
	return r.writePage()
}

// writePage replaces the rows that were measured, and appends those that are new.
func (r *report) writePage() error {
	page, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	_, table, _ := strings.Cut(string(page), resultsHeader)
	table, _, _ = strings.Cut(table, "<!--")
	rows := slices.Collect(strings.Lines(table))
	for _, result := range r.results {
		measure, _, _ := strings.Cut(result, " | ")
		if i := slices.IndexFunc(rows, func(row string) bool { return strings.HasPrefix(row, measure+" | ") }); i >= 0 {
			rows[i] = result
		} else {
			rows = append(rows, result)
		}
	}
	if err := rewrite("results", resultsHeader+strings.Join(rows, "")); err != nil {
		return err
	}
	return rewrite("conditions", fmt.Sprintf("Measured on %s: %s\n", time.Now().UTC().Format(time.DateOnly), r.conditions))
}
