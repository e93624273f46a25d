// Package geocodio is Geocodio's API, in versions 1 and 2: https://www.geocod.io/docs/
package geocodio

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/hosted"
)

// Name is the dialect's name in the config.
const Name = "geocodio"

const (
	origin      = "https://api.geocod.io"
	attribution = "Geocodio"
)

// Spec keeps to 1,000 calls a minute. The terms allow storing.
var Spec = dialect.Spec{
	Name: Name, Front: api{described}, Back: api{described},
	Origins: []string{origin}, Key: dialect.RequiredKey, Credentials: dialect.Credentials{Params: []string{"api_key"}},
	Terms:    dialect.Terms{SendsNoCache: true},
	Interval: 60 * time.Millisecond, Timeout: dialect.UsualTimeout, CacheTTL: dialect.UsualCacheTTL, Budgeted: true,
	Attribution: attribution,
}

// The paths are those at which a backup is called for another dialect.
var described = dialect.Custom{
	Search: dialect.Endpoint{
		Path: "/v2/geocode",
		Params: dialect.Params{
			Text: "q", Street: "street", City: "city", State: "state", PostalCode: "postal_code", Limit: "limit", Key: "api_key",
			Filters: []string{"street2", "county", "state_province"},
		},
		Reply: dialect.Reply{
			Results: "/results", Lon: "/location/lng", Lat: "/location/lat", Label: "/formatted_address",
			Confidence: "/accuracy", PartialMatch: "/partial_match", ResultTemplate: `{"formatted_address": "", "address_components": {}}`,
			HouseNumber: "/address_components/number", Street: "/address_components/formatted_street",
			City: "/address_components/city", CountryCode: "/address_components/country",
		},
	},
	Reverse: dialect.Endpoint{Path: "/v2/reverse", Params: dialect.Params{Point: "q", Limit: "limit", Key: "api_key"}},
}.Builtin(Name, dialect.Vendor{Origin: origin, Attribution: attribution, ReadResult: readResult, WriteResult: writeResult, WriteReply: writeReply})

type api struct{ *dialect.Described }

var (
	served = []dialect.Path{
		{Method: http.MethodGet, Pattern: "/v*/geocode"},
		{Method: http.MethodGet, Pattern: "/v*/reverse"},
		{Method: http.MethodPost, Pattern: "/v*/geocode", Batch: true},
		{Method: http.MethodPost, Pattern: "/v*/reverse", Batch: true},
	}
	pathPattern = regexp.MustCompile(`^/(v[12](?:\.\d+)?)/(geocode|reverse)$`)
	operations  = map[string]geocode.Operation{"geocode": geocode.Search, "reverse": geocode.Reverse}

	// countries are all that it covers, by the names that it takes.
	countries = map[string]string{"US": "USA", "CA": "Canada", "MX": "Mexico"}
)

func (api) Paths() []dialect.Path { return served }

func (a api) ReadRequest(path string, params url.Values) (*dialect.Request, error) {
	match := pathPattern.FindStringSubmatch(path)
	if match == nil {
		return nil, dialect.ErrUnreadable
	}
	f := a.Form(operations[match[2]], path, params)
	f.Canonical["{version}"], f.Territories = []string{match[1]}, dialect.UnderSovereign
	if country := f.One("country"); f.Query.Operation == geocode.Search {
		f.Countries(country)
	}
	f.NativeOnly = f.All("skipGeocoding") != nil || f.NativeOnly // set even if it is empty
	f.Narrowed = f.All("destinations[]") != nil || f.Narrowed
	f.Hints("fields", "verbose", "distance_mode", "distance_units", "distance_max_results", "distance_max_distance",
		"distance_min_distance", "distance_max_duration", "distance_min_duration", "distance_order_by", "distance_sort_order")
	if format := f.One("format"); format == "simple" {
		f.Verbatim(dialect.JSONType)
	} else {
		f.Unwritable = format != ""
	}
	return hosted.Done(f)
}

// anywhere returns req without its countries, and those of them that Geocodio covers.
func anywhere(req dialect.Request) (_ dialect.Request, covered []string) {
	covered = dialect.CountriesAmong(req.Query, "US", "CA", "MX")
	if req.Query.Operation == geocode.Search {
		req.Query.Countries, req.Query.Address.Country = nil, ""
	}
	return req, covered
}

func (a api) Refuses(req dialect.Request) geocode.Reason {
	bare, covered := anywhere(req)
	q := req.Query
	switch reason := a.Described.Refuses(bare); {
	case reason != "" || a.Native(req):
		return reason
	// It has nothing from the Atlantic to Japan.
	case len(covered) == 0, q.Operation == geocode.Reverse && q.Point.Lon > -50 && q.Point.Lon < 140:
		return geocode.ReasonUnsupportedCountry
	}
	return dialect.UnsupportedIf(q.Operation == geocode.Search && len(covered) == 2) // it takes one, or looks in all three
}

func (a api) WriteCall(req dialect.Request, apiKey string) dialect.Call {
	bare, covered := anywhere(req)
	call := a.Described.WriteCall(bare, apiKey)
	if !a.Native(req) && req.Query.Operation == geocode.Search && len(covered) == 1 {
		call.Params.Set("country", countries[covered[0]])
	}
	return call
}

// Fault goes by the message, since a bad key is a 403 too, and an address that does not parse a 422.
func (api) Fault(_ dialect.Request, status int, body []byte) geocode.Reason {
	switch message := strings.ToLower(gjson.GetBytes(body, "error").Str); {
	case status == http.StatusForbidden && strings.Contains(message, "daily maximum"):
		return geocode.ReasonRateLimited
	case status == http.StatusUnprocessableEntity && strings.Contains(message, "no matches found"):
		return dialect.NotFound
	}
	return ""
}

// accuracyTypes has none for a house: each of Geocodio's says how the point was found.
var accuracyTypes = map[dialect.Sort]string{
	dialect.Street: "street_center", dialect.District: "place", dialect.Locality: "place", dialect.County: "county", dialect.Region: "state",
}

var sorts = map[string]dialect.Sort{
	"rooftop": dialect.House, "point": dialect.House, "range_interpolation": dialect.House, "nearest_rooftop_match": dialect.House,
	"street_center": dialect.Street, "intersection": dialect.Street, "nearest_street": dialect.Street,
	"place": dialect.Locality, "nearest_place": dialect.Locality, "county": dialect.County, "state": dialect.Region,
}

// ReadVerbatim reads format=simple: one result by itself, whose members are null if nothing was found.
func (api) ReadVerbatim(_ dialect.Request, body []byte) (*geocode.Candidate, error) {
	reply := gjson.ParseBytes(body)
	if !dialect.IsJSON(body) || !reply.Get("lat").Exists() {
		return nil, dialect.ErrShape
	}
	point, err := dialect.ReadLonLat(reply.Get("lng"), reply.Get("lat"))
	if point == nil {
		return nil, err
	}
	best := &geocode.Candidate{Point: point}
	return best, readResult(reply, best)
}

func readResult(item gjson.Result, c *geocode.Candidate) error {
	parts := item.Get("address_components")
	c.Address.State = cmp.Or(parts.Get("state_province").Str, parts.Get("state").Str)
	c.Address.PostalCode = cmp.Or(parts.Get("postal_code").Str, parts.Get("zip").Str)
	kind := item.Get("accuracy_type").Str
	if dialect.SetSort(c, sorts[kind]); kind == "" && c.Address.HouseNumber != "" {
		c.Precision = geocode.House
	}
	return nil
}

func isVersion1(req dialect.Request) bool { return strings.HasPrefix(req.Path, "/v1") }

func writeResult(req dialect.Request, answer dialect.Answer, c geocode.Candidate, result dialect.Object) {
	state, postalCode := "state_province", "postal_code"
	if isVersion1(req) {
		state, postalCode = "state", "zip"
	}
	result.Member("address_components").With(state, c.Address.State).With(postalCode, c.Address.PostalCode)
	result.With("accuracy_type", accuracyTypes[dialect.SortOf(c)]).With("source", answer.Attribution)
}

func writeReply(req dialect.Request, _ dialect.Answer, reply dialect.Object) {
	if isVersion1(req) && req.Query.Operation == geocode.Search {
		reply["input"] = dialect.Object{"formatted_address": req.Typed, "address_components": dialect.Object{}}
	}
}

func (api) WriteError(p dialect.Problem) (status int, contentType string, body []byte) {
	if status = p.Status; status == http.StatusBadRequest {
		status = http.StatusUnprocessableEntity
	}
	return hosted.WriteError(status, dialect.Object{"error": p.Detail})
}
