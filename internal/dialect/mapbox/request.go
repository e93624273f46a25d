package mapbox

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/hosted"
)

// inPath is the name that v5's question has among the parameters.
const inPath = "(path)"

func isV5(req dialect.Request) bool { return req.Dialect == Name && req.Known.Has(inPath) }

func (api) ReadRequest(path string, params url.Values) (*dialect.Request, error) {
	var f *dialect.Form
	switch path {
	case forwardPath:
		f = dialect.NewForm(Name, geocode.Search, params)
		readForward(f)
		f.Permanent = f.One("permanent") == "true"
	case reversePath:
		f = dialect.NewForm(Name, geocode.Reverse, params)
		f.Point("latitude", "longitude")
		f.Countries(f.One("country"))
		f.Permanent = f.One("permanent") == "true"
	default:
		f = readV5(path, params)
	}
	// It is on by default, but a caller who does not say so most often has a whole address.
	if f.One("autocomplete") == "true" && f.Query.Text != "" {
		f.Query.Operation, f.SuggestPoints = geocode.Autocomplete, true
	}
	f.Territories = dialect.Apart
	f.Box("bbox")
	f.Filters("types", "worldview")
	hosted.FilterUnless(f, "fuzzyMatch", "true")
	f.Hints("proximity", "routing", "reverseMode", "entrances")
	f.Language("language")
	f.Limit("limit")
	f.Private("access_token")
	hosted.Session(f, "session_token")
	f.Unwritable = !slices.Contains([]string{"", "geojson", "v5"}, f.One("format"))
	return hosted.Done(f)
}

func readForward(f *dialect.Form) {
	parts := hosted.Address{
		Street:   hosted.Join(" ", f.Text("address_line1"), f.Text("address_number"), f.Text("street")),
		District: hosted.Join(", ", f.Text("block"), f.Text("neighborhood"), f.Text("locality")),
		City:     f.Text("place"), State: f.Text("region"), PostalCode: f.Text("postcode"),
	}
	text := f.Text("q")
	if text == "" {
		parts.Country = f.Text("country") // here it is one country, and may be a name
		parts.Ask(f)
		return
	}
	hosted.Address{Text: text}.Ask(f)
	f.Countries(f.One("country"))
	f.Unreadable = f.Unreadable || parts != hosted.Address{}
	// Others read such text as latitude first.
	f.NativeOnly = f.NativeOnly || hosted.IsPoint(text)
}

func readV5(path string, sent url.Values) *dialect.Form {
	escaped, permanent := strings.CutPrefix(path, permanentPrefix)
	// geopy ends the path with a slash, and escapes none in the question.
	escaped, isJSON := strings.CutSuffix(strings.TrimSuffix(strings.TrimPrefix(escaped, temporaryPrefix), "/"), ".json")
	text, err := url.QueryUnescape(escaped)

	params := url.Values{}
	maps.Copy(params, sent)
	params.Set(inPath, text)
	f := dialect.NewForm(Name, geocode.Search, params)
	// A semicolon makes a batch, and two dots a step up to some other API.
	f.Unreadable = !isJSON || err != nil || strings.Contains(text, ";") || slices.Contains(strings.Split(text, "/"), "..")
	if f.Permanent = permanent; hosted.IsPoint(text) {
		f.Query.Operation = geocode.Reverse
		f.Pair(inPath, dialect.LonLat)
	} else {
		f.Query.Text = f.Text(inPath)
	}
	f.Countries(f.One("country"))
	return f
}
