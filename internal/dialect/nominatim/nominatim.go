// Package nominatim is Nominatim's API: https://nominatim.org/release-docs/latest/api/Overview/
package nominatim

import (
	"cmp"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/osm"
)

// Name is the dialect's name in the config.
const Name = "nominatim"

// Spec keeps to the rate that the public server's usage policy allows.
var Spec = dialect.Spec{
	Name: Name, Front: api{}, Back: api{},
	Interval: time.Second, Timeout: dialect.UsualTimeout, CacheTTL: dialect.UsualCacheTTL,
	Attribution: osm.Attribution,
}

type api struct{ dialect.ByStatus }

var paths = map[string]geocode.Operation{
	"/search": geocode.Search, "/search.php": geocode.Search,
	"/reverse": geocode.Reverse, "/reverse.php": geocode.Reverse,
	"/lookup": geocode.Resolve, "/lookup.php": geocode.Resolve,
}

func (api) Name() string { return Name }

var served = dialect.Gets(paths)

func (api) Paths() []dialect.Path { return served }

func (api) ReadRequest(path string, params url.Values) (*dialect.Request, error) {
	f := dialect.NewForm(Name, paths[path], params)
	f.Repeats, f.Territories = dialect.LastCounts, dialect.UnderSovereign
	switch f.Query.Operation {
	case geocode.Search:
		readSearch(f)
	case geocode.Reverse:
		f.Point("lat", "lon")
		f.Filters("layer")
		if zoom := f.One("zoom"); zoom != "" {
			level, _ := strconv.Atoi(zoom)
			f.NativeOnly = f.NativeOnly || level < 18 // asks for something larger than a house
		}
	case geocode.Resolve:
		f.ID("osm_ids")
		f.Portable = osmIDs.MatchString(f.Query.ID)
		f.NativeOnly = f.Portable
	}
	f.Language("accept-language")
	f.One("addressdetails")
	f.Hints("extratags", "namedetails", "entrances",
		"polygon_geojson", "polygon_kml", "polygon_svg", "polygon_text", "polygon_threshold")
	f.Private("email")

	f.One("format")
	switch format := formatOf(f.Request); {
	case isSet(f.One("debug")): // a page about the primary's own workings
		f.Unwritable = true
	case format == "xml":
		f.Verbatim(xmlType)
	default:
		f.Unwritable = !slices.Contains([]string{"json", "jsonv2", "geojson", "geocodejson"}, format)
	}
	f.JSONP("json_callback")
	return f.Done()
}

var (
	// osmIDs are the same on every server, unlike a place_id.
	osmIDs = regexp.MustCompile(`^(?i)[ ,]*([NWR]\d+[ ,]*)+$`)
	// categoryTerm makes a search one for that tag, as in "[amenity=pub] Vaduz".
	categoryTerm = regexp.MustCompile(`\[\w+=\w+\]`)
)

func readSearch(f *dialect.Form) {
	// Nominatim drops other codes silently, so they are not the filter that they seem to be.
	codes := f.One("countrycodes")
	for code := range strings.SplitSeq(codes, ",") {
		f.NativeOnly = f.NativeOnly || code != "" && len(code) != 2
	}
	if !f.NativeOnly {
		f.Countries(codes)
	}

	amenity := f.Text("amenity")
	f.Query.Address.Street, f.Query.Address.City = f.Text("street"), f.Text("city")
	county := f.Text("county")
	f.Query.Address.State, f.Query.Address.PostalCode = f.Text("state"), f.Text("postalcode")
	f.CountryPart("country")
	f.TextOrParts("q")
	f.NativeOnly = f.NativeOnly || amenity != "" || county != "" || categoryTerm.MatchString(f.Query.Text)

	f.LimitOrOne("limit")
	f.Filters("layer", "featureType", "featuretype", "exclude_place_ids")
	f.LaterPage = f.One("exclude_place_ids") != ""
	f.Hints("dedupe", "viewbox", "viewboxlbrt")
	if viewbox := cmp.Or(f.One("viewbox"), f.One("viewboxlbrt")); isSet(f.One("bounded")) && viewbox != "" {
		f.Query.Box = readViewbox(viewbox)
		f.NativeOnly = f.NativeOnly || f.Query.Box == nil
	}
}

// readViewbox reads any two opposite corners. Like Nominatim, it crops a box
// that overhangs the earth, as a zoomed-out map's does.
func readViewbox(text string) *geocode.Box {
	parts := strings.SplitN(text, ",", 5)
	if len(parts) != 4 {
		return nil
	}
	var v [4]float64
	for i, limit := range [4]float64{180, 90, 180, 90} {
		value, err := strconv.ParseFloat(strings.TrimSpace(parts[i]), 64)
		if err != nil || math.IsNaN(value) {
			return nil
		}
		v[i] = min(max(value, -limit), limit)
	}
	return &geocode.Box{West: min(v[0], v[2]), South: min(v[1], v[3]), East: max(v[0], v[2]), North: max(v[1], v[3])}
}

func isSet(value string) bool { return value != "" && value != "0" }

// formatOf is the format that a Nominatim answers req in.
func formatOf(req dialect.Request) string {
	switch {
	case req.Dialect != Name:
		return "jsonv2" // as WriteCall asks
	case req.Query.Operation == geocode.Search:
		return cmp.Or(req.Known.Get("format"), "jsonv2")
	}
	return cmp.Or(req.Known.Get("format"), "xml")
}

// rawFormat tells Nominatim's formats apart, so that Raw is never written into another.
func rawFormat(format string) string { return osm.Format + Name + "/" + format }
