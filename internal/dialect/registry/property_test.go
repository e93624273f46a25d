package registry_test

import (
	"flag"
	"math"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/dialecttest"
	"github.com/geoproc/geoproc/internal/dialect/mesh"
	"github.com/geoproc/geoproc/internal/dialect/registry"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // -rapid.seed=0 draws another
	os.Exit(m.Run())
}

var (
	words     = rapid.Map(rapid.StringMatching(`[\pL][\pL0-9 #&+/'"=%;,<\\-]{0,20}`), strings.TrimSpace)
	precision = rapid.SampledFrom([]geocode.Precision{
		geocode.House, geocode.Street, geocode.Postcode, geocode.Locality, geocode.Region, geocode.Country,
	})
	country = rapid.SampledFrom([]string{"GB", "NO", "NA", "US", "JP", "XK"})
	point   = rapid.Custom(func(t *rapid.T) geocode.Point {
		return geocode.Point{Lon: rapid.Float64Range(-180, 180).Draw(t, "lon"), Lat: rapid.Float64Range(-90, 90).Draw(t, "lat")}
	})
	box = rapid.Custom(func(t *rapid.T) geocode.Box {
		a, b := point.Draw(t, "a"), point.Draw(t, "b")
		return geocode.Box{West: min(a.Lon, b.Lon), South: min(a.Lat, b.Lat), East: max(a.Lon, b.Lon), North: max(a.Lat, b.Lat)}
	})
	candidate = rapid.Custom(func(t *rapid.T) geocode.Candidate {
		c := geocode.Candidate{
			Label: words.Draw(t, "label"), Point: new(point.Draw(t, "point")), Precision: precision.Draw(t, "precision"),
			Address: geocode.Address{
				Street: words.Draw(t, "street"), City: words.Draw(t, "city"), State: words.Draw(t, "state"),
				PostalCode: words.Draw(t, "postcode"), Country: words.Draw(t, "country"), CountryCode: country.Draw(t, "code"),
			},
		}
		if c.Precision == geocode.House {
			c.Address.HouseNumber = words.Draw(t, "number")
		}
		return c
	})
)

func wordsOf(q geocode.Query) []string {
	line := dialect.Join(" ", q.Text, q.Address.Street, q.Address.City, q.Address.PostalCode)
	return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" ,;=", r) })
}

// What one geocoder is asked, a front of the same dialect reads as the same question.
func TestQueriesSurviveEveryDialect(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := geocode.Query{Operation: geocode.Search}
		switch rapid.IntRange(0, 2).Draw(t, "kind") {
		case 0:
			q.Operation, q.Point = geocode.Reverse, point.Draw(t, "point")
		case 1:
			q.Address = geocode.Address{Street: "Mill Lane", City: words.Draw(t, "city"), PostalCode: words.Draw(t, "postcode")}
		case 2:
			q.Text = words.Draw(t, "text")
		}
		if q.Operation == geocode.Search {
			q.Limit, q.Box = rapid.IntRange(0, 10).Draw(t, "limit"), rapid.Ptr(box, true).Draw(t, "box")
			q.Countries = []string{country.Draw(t, "country")}
		}
		for _, name := range registry.Backs() {
			if registry.Lookup(name).Front == nil {
				continue
			}
			req, back := dialect.Request{Dialect: "mesh", Query: q}, dialecttest.Back(t, name)
			if back.Refuses(req) != "" {
				continue
			}
			call := back.WriteCall(req, "")
			sent, _ := url.ParseQuery(call.Params.Encode())
			got, err := dialecttest.OrEmpty(dialecttest.Front(t, name).ReadRequest(call.Path, sent))
			if registry.Lookup(name).Hosted() && slices.Equal(wordsOf(q), wordsOf(got.Query)) {
				got.Query.Text, got.Query.Address = q.Text, q.Address // it may have no escape for its separators
			}
			if a := q.Address; q.Text == "" && got.Query.Text == dialect.Join(", ", a.Street, a.City, a.PostalCode) {
				got.Query.Text, got.Query.Address = "", a // it takes no parts
			}
			if got.Query.Limit == 0 {
				got.Query.Limit = q.Limit // it takes no limit, and the chain cuts its answer
			}
			if name == "census" && q.Countries[0] == "US" {
				got.Query.Countries = q.Countries // it knows no other
			}
			if diff := cmp.Diff(q, got.Query); err != nil || diff != "" {
				t.Fatalf("%s: %v (-want +got)\n%s", name, err, diff)
			}
		}
	})
}

// inexpressible clears what a dialect has no member for.
var inexpressible = map[string]func(*geocode.Candidate){
	"photon": func(c *geocode.Candidate) { c.Label = "" },
	"geocodio": func(c *geocode.Candidate) {
		c.Address.Country = ""
		if c.Precision == geocode.Postcode || c.Precision == geocode.Country {
			c.Precision = ""
		}
	},
	"census": func(c *geocode.Candidate) {
		c.Address.HouseNumber, c.Address.Country, c.Address.CountryCode, c.Precision = "", "", "", ""
	},
}

func TestResultsSurviveEveryDialect(t *testing.T) {
	lines := requests(t)
	rapid.Check(t, func(t *rapid.T) {
		written := dialecttest.Only(rapid.SliceOfN(candidate, 0, 3).Draw(t, "candidates")...)
		for _, line := range lines {
			req := dialecttest.Read(t, line)
			if req.Query.Operation == geocode.Reverse || req.Query.CRS != "" {
				continue // one result only, or points that are rounded
			}
			f := dialecttest.Front(t, req.Dialect)
			_, body, err := f.WriteReply(req, dialect.Answer{Result: written, Provider: "spare"})
			if err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			got, err := f.ReadReply(req, body)
			same := slices.EqualFunc(written.Candidates, got.Candidates, func(a, b geocode.Candidate) bool {
				if forget := inexpressible[req.Dialect]; forget != nil {
					forget(&a)
					forget(&b)
				}
				return *a.Point == *b.Point && a.Address == b.Address && a.Precision == b.Precision && a.Label == b.Label
			})
			if err != nil || !same {
				t.Fatalf("%s: %v\nwrote %s\nread %+v", line, err, body, got.Candidates)
			}
		}
	})
}

func TestPointsSurviveEveryCRS(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := dialecttest.Mill()
		c.Point = &geocode.Point{Lon: rapid.Float64Range(-179, 179).Draw(t, "lon"), Lat: rapid.Float64Range(-84, 84).Draw(t, "lat")}
		zone := math.Floor((c.Point.Lon+180)/6) + 1
		req := dialecttest.Read(t, dialecttest.Search+"&crs=EPSG:"+dialect.Decimal(rapid.SampledFrom([]float64{3857, 32600 + zone, 32700 + zone}).Draw(t, "code")))
		_, body, _ := mesh.Spec.Front.WriteReply(req, dialect.Answer{Result: dialecttest.Only(c)})
		got, err := mesh.Spec.Front.ReadReply(req, body)
		if err != nil {
			t.Fatalf("%v: %s", err, body)
		}
		if p := got.Candidates[0].Point; math.Hypot(p.Lon-c.Point.Lon, p.Lat-c.Point.Lat) > 1e-7 {
			t.Fatalf("%v came back as %v", c.Point, p)
		}
	})
}
