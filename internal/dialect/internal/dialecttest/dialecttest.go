// Package dialecttest is what the dialects' tests share. A request is written
// as "dialect /path?query". All replies are synthetic: written to each
// geocoder's documented shape, with invented places.
package dialecttest

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/registry"
)

// A request of each operation, for a backup to answer.
const (
	Search       = "mesh /v1/search?q=Mill"
	Reverse      = "mesh /v1/reverse?lat=52.25&lon=-1.5"
	Autocomplete = "mesh /v1/autocomplete?q=Mi"
	Resolve      = "mesh /v1/resolve?id=m1"
)

// Custom is the primary behind the requests that start with "custom".
var Custom = dialect.Custom{
	Search: dialect.Endpoint{
		Path:   "/find",
		Params: dialect.Params{Text: "address", Country: "cc", Limit: "max", BBox: "in", CRS: "srs", Filters: []string{"kind"}},
		Reply: dialect.Reply{
			Results: "/data/matches", Attribution: "/source", Template: `{"status": "OK"}`, ResultTemplate: `{"at": {"type": "Point"}}`,
			Lon: "/at/coordinates/0", Lat: "/at/coordinates/1", ID: "/ref", Label: "/full.name", Confidence: "/a~1b", ConfidenceMax: 100,
			Precision: "/level", PartialMatch: "/partial", HouseNumber: "/parts/no", Street: "/parts/street", City: "/parts/city",
			State: "/parts/state", PostalCode: "/parts/zip", Country: "/parts/country", CountryCode: "/parts/cc",
		},
	},
	Reverse: dialect.Endpoint{
		Path:   "/at",
		Params: dialect.Params{Lat: "y", Lon: "x"},
		Reply:  dialect.Reply{Single: true, Quoted: true, Lon: "/x", Lat: "/y", Label: "/name"},
	},
	Autocomplete: dialect.Endpoint{Path: "/suggest", Params: dialect.Params{Text: "prefix"}},
	Resolve:      dialect.Endpoint{Path: "/place", Params: dialect.Params{ID: "ref"}},
}

// T is a test of package testing or rapid.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Front returns the named dialect.
func Front(t T, name string) dialect.Front {
	t.Helper()
	f, err := registry.NewFront(name, Custom)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return f
}

// Back returns the named backup.
func Back(t T, name string) dialect.Back {
	t.Helper()
	b, err := registry.NewBack(name, Custom)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return b
}

// TryRead reads a request written as "dialect /path?query".
func TryRead(t T, line string) (dialect.Request, error) {
	t.Helper()
	name, target, _ := strings.Cut(line, " ")
	path, query, _ := strings.Cut(target, "?")
	params, err := url.ParseQuery(query)
	if f := Front(t, name); err == nil && dialect.Serves(f, path) {
		return OrEmpty(f.ReadRequest(path, params))
	}
	t.Fatalf("%s is not a request of the dialect", line)
	return dialect.Request{}, nil
}

// OrEmpty lets a test look into a request that was not read.
func OrEmpty(req *dialect.Request, err error) (dialect.Request, error) {
	if err != nil {
		return dialect.Request{}, err
	}
	return *req, nil
}

// Read is [TryRead] for a request that must be understood.
func Read(t T, line string) dialect.Request {
	t.Helper()
	req, err := TryRead(t, line)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return req
}

// Write answers a request with a result from the backup "spare".
func Write(t *testing.T, line string, result geocode.Result) string {
	t.Helper()
	req := Read(t, line)
	_, body, err := Front(t, req.Dialect).WriteReply(req, dialect.Answer{Result: result, Provider: "spare"})
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return string(body)
}

// Mill is the place that the synthetic replies describe.
func Mill() geocode.Candidate {
	return geocode.Candidate{
		ID: "spare:m1", Label: "7 Mill Lane, Exampleton", Point: &geocode.Point{Lon: -1.5, Lat: 52.25}, Precision: geocode.House,
		Address: geocode.Address{
			HouseNumber: "7", Street: "Mill Lane", City: "Exampleton", State: "England",
			PostalCode: "EX1 2AB", Country: "United Kingdom", CountryCode: "GB",
		},
	}
}

// Only is a result of these candidates.
func Only(c ...geocode.Candidate) geocode.Result {
	return geocode.Result{Candidates: c, Attribution: "Invented"}
}

// Sample returns a backup's reply that holds [Mill], from the testdata in folder.
func Sample(t T, folder string, op geocode.Operation) string {
	t.Helper()
	body, err := os.ReadFile(filepath.Join(folder, "testdata", string(op)+".json")) //nolint:gosec // The tests' own files.
	if err != nil {
		t.Fatalf("%v", err)
	}
	return string(body)
}
