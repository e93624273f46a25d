package test

import (
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/geoproc/geoproc/test/internal/rig"
)

const thisModule = "github.com/geoproc/geoproc/"

type packageImports struct{ direct, linked []string }

// listImports maps each of the module's packages to what it imports outside
// its tests. The module's own are named by their folders, with a leading "./".
var listImports = sync.OnceValues(func() (map[string]packageImports, error) {
	cmd := exec.Command("go", "list", "-buildvcs=false", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...")
	cmd.Dir = rig.Root()
	out, err := cmd.Output()
	packages := map[string]packageImports{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), thisModule, "./")) {
		fields := strings.Split(line, "|")
		packages[fields[0]] = packageImports{strings.Fields(fields[1]), strings.Fields(fields[2])}
	}
	return packages, err
})

func moduleImports(t *testing.T) map[string]packageImports {
	t.Helper()
	packages, err := listImports()
	if err != nil {
		t.Fatal(err)
	}
	return packages
}

// underAny reports whether a package is one of roots, or below one.
func underAny(name string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(name+"/", root+"/") })
}

func TestImportsOfTheInnerPackages(t *testing.T) {
	t.Parallel()
	for name, allowed := range map[string][]string{
		"./geocode": {},
		"./policy":  {"./geocode", "./internal/httpcache"},
		"./client":  {"./geocode", "./policy", "./internal/httpcache", "./internal/exchange", "./internal/dialect", "./internal/dialect/nominatim", "./internal/dialect/internal/osm"},
	} {
		imports, ok := moduleImports(t)[name]
		if !ok {
			t.Errorf("there is no package %s", name)
		}
		for _, linked := range imports.linked {
			if underAny(linked, ".") && !slices.Contains(allowed, linked) {
				t.Errorf("%s links %s; of this module it may link only %q", name, linked, allowed)
			}
		}
	}
}

// layers is the order in which the engine's parts import each other: only ever a later one.
var layers = [][]string{
	{"engine", "procmsg"},
	{"dedup", "fallback", "provider"},
	{"limits", "decide"},
	{"record"},
	{"store", "dialect", "pins", "tenant"},
	{"csvfile", "exchange", "fold", "grid", "httpcache", "money", "outbound", "singleflight", "version", "whatif", "wire"},
}

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	partOf := func(name string) (part string, layer int) {
		part, _, _ = strings.Cut(strings.TrimPrefix(name, "./internal/"), "/")
		return part, slices.IndexFunc(layers, func(parts []string) bool { return slices.Contains(parts, part) })
	}
	for _, part := range slices.Concat(layers...) {
		if _, ok := moduleImports(t)["./internal/"+part]; !ok {
			t.Errorf("there is no package %s", part)
		}
	}
	for name, imports := range moduleImports(t) {
		part, layer := partOf(name)
		if layer < 0 {
			continue
		}
		for _, imported := range imports.direct {
			other, below := partOf(imported)
			if underAny(imported, ".") && !underAny(imported, "./geocode", "./policy") && other != part && below <= layer {
				t.Errorf("%s imports %s, which is not in a later layer", name, imported)
			}
		}
	}
}

func TestImportsThatFewMayHave(t *testing.T) {
	t.Parallel()
	for imported, allowed := range map[string][]string{
		"./internal/config":         {"./cmd", "./internal/config", "./internal/assemble", "./internal/deploy", "./internal/controller/plan", "./test/internal/rig"},
		"./internal/assemble":       {"./cmd"},
		"./internal/redistest":      {"./test"},
		"./internal/standin":        {"./test", "./internal/demo"},
		"./internal/cli":            {"./cmd"},
		"github.com/spf13/cobra":    {"./cmd", "./internal/cli"},
		"github.com/redis/go-redis": {"./test", "./internal/store", "./internal/redistest"},
	} {
		for name, imports := range moduleImports(t) {
			if !underAny(name, allowed...) && slices.ContainsFunc(imports.direct, func(p string) bool { return underAny(p, imported) }) {
				t.Errorf("%s imports %s, which only %q may", name, imported, allowed)
			}
		}
	}
}

func TestImportsThatAreNeverLinked(t *testing.T) {
	t.Parallel()
	kubernetes := []string{"k8s.io", "sigs.k8s.io", "istio.io", "./istio"}
	envoy := []string{"github.com/envoyproxy", "google.golang.org/grpc"}
	for name, banned := range map[string][]string{
		"./cmd/geoproc":               append([]string{"./internal/local", "./internal/demo", "testing"}, kubernetes...),
		"./internal/config":           {"./internal/engine", "./internal/sidecar", "./internal/telemetry", "./internal/config/file"},
		"./internal/config/file":      {"./internal/engine", "./internal/sidecar", "./internal/telemetry"},
		"./client":                    slices.Concat(kubernetes, envoy, []string{"github.com/redis"}),
		"./geocode":                   envoy,
		"./policy":                    envoy,
		"./internal/engine":           envoy,
		"./internal/dialect/registry": envoy,
		"./internal/provider":         envoy,
	} {
		linked := moduleImports(t)[name].linked
		if len(linked) == 0 {
			t.Errorf("there is no package %s", name)
		}
		if i := slices.IndexFunc(linked, func(p string) bool { return underAny(p, banned...) }); i >= 0 {
			t.Errorf("%s links %s", name, linked[i])
		}
	}
}
