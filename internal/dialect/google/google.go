// Package google is the Geocoding API (v3), and the Places API for suggestions.
package google

import (
	"net/url"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/hosted"
)

// Name is the dialect's name in the config.
const Name = "google"

const attribution = "Google Maps"

// Spec has no CacheTTL: the terms restrict storing an answer, and sharing it between users.
var Spec = dialect.Spec{
	Name: Name, Front: front{}, Back: back{}, Key: dialect.RequiredKey,
	Origins:     []string{geocodingOrigin, placesOrigin},
	Credentials: dialect.Credentials{Params: []string{"key", "client"}},
	Terms: dialect.Terms{
		Restricted: true, SendsNoCache: true,
		Note: "Google's terms allow keeping only coordinates, for 30 days, and place ids; more only for the end user who asked.",
	},
	Timeout: dialect.UsualTimeout, Budgeted: true,
	Attribution: attribution,
}

type front struct{ xmlReader }

const (
	geocodePath    = "/maps/api/geocode/json"
	xmlPath        = "/maps/api/geocode/xml"
	suggestPath    = "/maps/api/place/autocomplete/json"
	suggestXMLPath = "/maps/api/place/autocomplete/xml"
)

var (
	readers = map[string]func(url.Values) *dialect.Form{
		geocodePath: readGeocoding, xmlPath: readGeocoding, suggestPath: readAutocomplete, suggestXMLPath: readAutocomplete,
	}
	served = dialect.Gets(readers)
)

func (front) Name() string { return Name }

func (front) Paths() []dialect.Path { return served }

func (front) ReadRequest(path string, params url.Values) (*dialect.Request, error) {
	read, ok := readers[path]
	if !ok {
		return nil, dialect.ErrUnreadable
	}
	f := read(params)
	if f.Path, f.Territories = path, dialect.Apart; path == xmlPath || path == suggestXMLPath {
		f.Verbatim("application/xml; charset=utf-8")
	}
	f.Language("language")
	f.Hints("region")
	// The signature stays in the key, so that a wrong one gets no stored answer.
	f.Private("key", "client", "signature", "channel", "sensor")
	return hosted.Done(f)
}

func readGeocoding(params url.Values) *dialect.Form {
	f := dialect.NewForm(Name, geocode.Search, params)
	switch at, id := params.Get("latlng") != "", params.Get("place_id") != ""; {
	case at && id, (at || id) && params.Get("address")+params.Get("components") != "":
		f.Unreadable = true
	case at:
		f.Query.Operation = geocode.Reverse
		f.Pair("latlng", dialect.LatLon)
	case id:
		f.Query.Operation = geocode.Resolve
		f.ID("place_id")
	default:
		readSearch(f)
	}
	f.Filters("result_type", "location_type")
	f.Hints("bounds", "enable_address_descriptor")
	f.Narrowed = f.All("extra_computations") != nil || f.Narrowed
	return f
}

func readSearch(f *dialect.Form) {
	components := hosted.Pairs(f, "components", "|", ":", "route", "locality", "administrative_area", "postal_code", "country")
	hosted.Once(f, components)
	a := hosted.Address{
		Text: f.Text("address"), Street: components.Get("route"), City: components.Get("locality"),
		State: components.Get("administrative_area"), PostalCode: components.Get("postal_code"),
	}
	if a == (hosted.Address{}) {
		a.Country = components.Get("country")
	} else {
		f.Countries(components.Get("country"))
	}
	// Beside free text the postcode is a filter, which a query has no place for.
	f.NativeOnly = f.NativeOnly || a.Text != "" && a.PostalCode != ""
	a.Ask(f)
}

func readAutocomplete(params url.Values) *dialect.Form {
	f := dialect.NewForm(Name, geocode.Autocomplete, params)
	f.Query.Text = f.Text("input")
	f.Countries(hosted.Pairs(f, "components", "|", ":", "country")["country"]...)
	f.Filters("types", "locationrestriction", "offset")
	// It is set even without a value.
	f.NativeOnly = f.One("strictbounds") != "false" && params.Has("strictbounds") || f.NativeOnly
	f.Hints("location", "radius", "locationbias", "origin")
	hosted.Session(f, "sessiontoken")
	return f
}
