// Package here is HERE's Geocoding and Search API v7.
package here

import (
	"net/url"
	"strings"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/hosted"
)

// Name is the dialect's name in the config.
const Name = "here"

const attribution = "© HERE"

// Spec has no CacheTTL: the terms restrict storing an answer, and sharing it between users.
var Spec = dialect.Spec{
	Name: Name, Front: api{}, Back: api{}, Key: dialect.RequiredKey,
	Origins:      []string{origin("geocode"), origin("revgeocode"), origin("autocomplete"), origin("lookup")},
	FrontOrigins: []string{origin("geocode"), origin("revgeocode"), origin("autocomplete"), origin("autosuggest"), origin("lookup")},
	Credentials:  dialect.Credentials{Params: keyParams},
	Terms: dialect.Terms{
		Restricted: true,
		Note:       "HERE's terms allow keeping an answer for at most 30 days, and forbid one request to serve several end users.",
	},
	Timeout: dialect.UsualTimeout, Budgeted: true,
	Attribution: attribution,
}

type api struct{}

// origin is where an endpoint is: each has a host of its own.
func origin(endpoint string) string { return "https://" + endpoint + ".search.hereapi.com" }

// autosuggestPath differs from autocomplete in that its suggestions have positions.
const autosuggestPath = "/v1/autosuggest"

var (
	keyParams  = []string{"apiKey", "apikey"}
	operations = map[string]geocode.Operation{
		"/v1/geocode": geocode.Search, "/v1/revgeocode": geocode.Reverse, "/v1/lookup": geocode.Resolve,
		"/v1/autocomplete": geocode.Autocomplete, autosuggestPath: geocode.Autocomplete,
	}
	served = dialect.Gets(operations)
)

func (api) Name() string { return Name }

func (api) Paths() []dialect.Path { return served }

func (api) ReadRequest(path string, params url.Values) (*dialect.Request, error) {
	f := dialect.NewForm(Name, operations[path], params)
	f.SuggestPoints, f.Territories = path == autosuggestPath, dialect.Apart
	circle := readAreas(f)
	switch f.Query.Operation {
	case geocode.Search:
		readSearch(f)
	case geocode.Autocomplete:
		f.Query.Text = f.Text("q")
	case geocode.Reverse:
		if centre, _, _ := strings.Cut(circle, ";"); centre != "" && !params.Has("at") {
			lat, lon, _ := strings.Cut(centre, ",")
			f.SetPoint(lat, lon)
		} else {
			f.Pair("at", dialect.LatLon)
		}
	case geocode.Resolve:
		if f.ID("id"); strings.HasPrefix(f.Query.ID, "here:") {
			// It is HERE's own, though it starts like that of a backup named here.
			f.Query.ID, f.NativeOnly = "", true
		}
	}
	if dialect.Forward(f.Query) {
		f.Hints("at")
	}
	f.Filters("types", "route", "politicalView", "bearing") // with a bearing, it finds only streets
	hosted.Offset(f, "offset")
	for name := range params {
		if strings.HasPrefix(name, "evStation[") || strings.HasPrefix(name, "fuelStation[") {
			f.Filters(name)
		}
	}
	f.Hints("addressNamesVariant[city]", "showLocalizedNames", "termsLimit", "ranking", "mobilityMode", "with", "addressNamesMode", "postalCodeMode",
		"show", "showMapReferences", "showNavAttributes", "showRelated", "showTranslations")
	f.Language("lang")
	f.Limit("limit")
	f.Private(keyParams...)
	return hosted.Done(f)
}

// readAreas reads each in=, and returns the circle if one is among them.
func readAreas(f *dialect.Form) (circle string) {
	for _, area := range f.All("in") {
		switch kind, value, _ := strings.Cut(area, ":"); {
		case kind == "countryCode" && f.Query.Countries == nil:
			f.Countries(value)
		case kind == "bbox" && f.Query.Box == nil:
			readBox(f, strings.Split(value, ","))
		case kind == "circle":
			circle, f.NativeOnly = value, true
		default:
			f.NativeOnly = true
		}
	}
	return circle
}

func readBox(f *dialect.Form, edges []string) {
	if len(edges) != 4 {
		f.Unreadable = true
		return
	}
	f.SetBox(geocode.Box{
		West: f.Degrees("in", edges[0], 180), South: f.Degrees("in", edges[1], 90),
		East: f.Degrees("in", edges[2], 180), North: f.Degrees("in", edges[3], 90),
	})
}

func readSearch(f *dialect.Form) {
	qq := hosted.Pairs(f, "qq", ";", "=", "houseNumber", "street", "district", "city", "county", "state", "postalCode", "country")
	hosted.Once(f, qq)
	hosted.Address{
		Text: f.Text("q"), Street: hosted.Join(" ", qq.Get("houseNumber"), qq.Get("street")), District: qq.Get("district"),
		City: qq.Get("city"), County: qq.Get("county"), State: qq.Get("state"), PostalCode: qq.Get("postalCode"), Country: qq.Get("country"),
	}.Ask(f)
}
