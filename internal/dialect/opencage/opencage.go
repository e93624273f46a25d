// Package opencage is OpenCage's API: https://opencagedata.com/api
package opencage

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/hosted"
)

// Name is the dialect's name in the config.
const Name = "opencage"

const (
	origin      = "https://api.opencagedata.com"
	path        = "/geocode/v1/json"
	attribution = "OpenCage, https://opencagedata.com/credits"
)

// Spec keeps to the rate of the free trial. The terms allow storing.
var Spec = dialect.Spec{
	Name: Name, Front: api{described}, Back: api{described},
	Origins: []string{origin}, Key: dialect.RequiredKey, Credentials: dialect.Credentials{Params: []string{"key"}},
	Interval: time.Second, Timeout: dialect.UsualTimeout, CacheTTL: dialect.UsualCacheTTL, Budgeted: true,
	Attribution: attribution,
}

var (
	described = description.Builtin(Name, vendor)
	vendor    = dialect.Vendor{Origin: origin, MaxLimit: 100, Attribution: attribution, ReadResult: readResult, WriteResult: writeResult, WriteReply: writeReply}
)

// Its "confidence" is the size of a place and not how well it matched, so it is not described.
var description = dialect.Custom{
	Search: dialect.Endpoint{
		Path: path,
		Params: dialect.Params{
			Text: "q", Country: "countrycode", BBox: "bounds", Lang: "language", Limit: "limit", Key: "key",
		},
		Reply: dialect.Reply{
			Results: "/results", Attribution: "/licenses/0/name", Template: `{"status": {"message": "OK"}}`,
			Status: dialect.Status{At: "/status/code", OK: []string{"200"}, RateLimited: []string{"402", "429"}, ServerError: []string{"503"}},

			Lon: "/geometry/lng", Lat: "/geometry/lat", Label: "/formatted", PartialMatch: "/partial_match", ResultTemplate: `{"formatted": "", "components": {}}`,
			HouseNumber: "/components/house_number", Street: "/components/road", City: "/components/city", State: "/components/state",
			PostalCode: "/components/postcode", Country: "/components/country", CountryCode: "/components/country_code",
		},
	},
	Reverse: dialect.Endpoint{
		Path:   path,
		Params: dialect.Params{Point: "q", Lang: "language", Key: "key"},
	},
}

type api struct{ *dialect.Described }

var spacedPoint = regexp.MustCompile(`^\s*(-?[\d.]+) +(-?[\d.]+)\s*$`)

func (a api) ReadRequest(path string, params url.Values) (*dialect.Request, error) {
	point := spacedPoint.FindStringSubmatch(params.Get("q"))
	spaced := point != nil && len(params["q"]) == 1
	if spaced {
		params = maps.Clone(params)
		params.Set("q", point[1]+","+point[2])
	}
	f := a.TextOrPoint(path, params)
	// Two whole numbers may be a postcode, as Sweden's are.
	f.Unreadable = f.Unreadable || spaced && (f.Query.Operation != geocode.Reverse || !strings.Contains(point[0], "."))
	f.Territories = dialect.UnderSovereign
	hosted.FilterUnless(f, "min_confidence", "0")
	hosted.FilterUnless(f, "roadinfo", "0")
	f.Hints("abbrv", "address_only", "no_annotations", "no_dedupe", "no_record", "pretty", "proximity")
	if path == xmlPath {
		f.Verbatim("text/xml; charset=utf-8")
	}
	f.JSONP("jsonp")
	f.Private("add_request")
	if params.Has("add_request") {
		// The reply repeats the key, so it is that key's alone, even where `key` is left out of the record's name.
		f.Canonical["add_request key"] = params["key"]
	}
	return hosted.Done(f)
}

func (a api) WriteCall(req dialect.Request, apiKey string) dialect.Call {
	req.Query = dialect.InTerritory(req.Query)
	req.Query.Countries = dialect.WithSovereigns(req.WithTerritories()) // as OpenCage advises, since its sources differ
	call := a.Described.WriteCall(req, apiKey)
	dialect.CallParams(call.Params).Set("countrycode", strings.ToLower(call.Params.Get("countrycode")))
	if !a.Native(req) {
		call.Params.Set("no_annotations", "1")
	}
	return call
}

func (a api) Fault(req dialect.Request, status int, body []byte) geocode.Reason {
	if status == http.StatusPaymentRequired { // the day's quota
		return geocode.ReasonRateLimited
	}
	return a.Described.Fault(req, status, body)
}

// types holds the _type that is written for each sort.
var types = map[dialect.Sort]string{
	dialect.House: "building", dialect.Venue: "point_of_interest", dialect.Natural: "natural", dialect.Street: "road", dialect.Postcode: "postcode",
	dialect.District: "neighbourhood", dialect.Locality: "city", dialect.County: "county", dialect.Region: "state", dialect.Country: "country",
}

var sorts = map[string]dialect.Sort{
	"building": dialect.House, "road": dialect.Street, "postcode": dialect.Postcode, "neighbourhood": dialect.District,
	"city": dialect.Locality, "town": dialect.Locality, "village": dialect.Locality, "hamlet": dialect.Locality,
	"county": dialect.County, "state_district": dialect.County, "region": dialect.Region, "state": dialect.Region, "country": dialect.Country,
}

const naturalCategory = "natural/water"

// readResult takes any other _type for that of a landmark, whose name is the component so called.
func readResult(item gjson.Result, c *geocode.Candidate) error {
	parts := item.Get("components")
	c.Address.City = cmp.Or(c.Address.City, parts.Get("town").Str, parts.Get("village").Str, parts.Get("_normalized_city").Str)
	c.Box = dialect.ReadBox(item.Get("bounds"), "southwest.lng", "southwest.lat", "northeast.lng", "northeast.lat")
	kind := parts.Get("_type").Str
	switch category := parts.Get("_category").Str; {
	case sorts[kind] != "":
		dialect.SetSort(c, sorts[kind])
	case category == naturalCategory:
		c.Kind = dialect.Natural
	case kind != "" && !slices.Contains([]string{"place", "postcode", "unknown"}, category):
		c.Kind = dialect.Venue
	}
	if c.Kind != "" {
		c.Name = parts.Get(gjson.Escape(kind)).Str
	}
	if c.Address.HouseNumber != "" {
		c.Precision = geocode.House
	}
	return nil
}

func writeResult(req dialect.Request, _ dialect.Answer, c geocode.Candidate, result dialect.Object) {
	parts, kind := result.Member("components"), types[dialect.SortOf(c)]
	// A landmark's _type is its value in OpenStreetMap, unless that is taken by a part of the address.
	if _, value, _ := strings.Cut(c.Tag, "="); dialect.IsLandmark(c) && sorts[value] == "" && parts[value] == nil && value != "yes" {
		kind = cmp.Or(value, kind)
	}
	if c.Kind != "" {
		parts.With(kind, dialect.OwnName(c))
	}
	if c.Kind == dialect.Natural {
		parts["_category"] = naturalCategory
	}
	parts.With("_type", kind).With("country_code", strings.ToLower(c.Address.CountryCode)).
		With("ISO_3166-1_alpha-2", c.Address.CountryCode).With("ISO_3166-1_alpha-3", dialect.Alpha3(c.Address.CountryCode))
	if req.Query.Operation == geocode.Reverse {
		result["distance_from_q"] = dialect.Object{"meters": dialect.Metres(req.Query.Point, *c.Point)}
	}
	if box := c.Box; box != nil {
		result["bounds"] = dialect.Object{
			"southwest": dialect.Object{"lat": box.South, "lng": box.West},
			"northeast": dialect.Object{"lat": box.North, "lng": box.East},
		}
	}
}

func writeReply(_ dialect.Request, answer dialect.Answer, reply dialect.Object) {
	reply["total_results"] = len(answer.Candidates)
}

func (api) WriteError(p dialect.Problem) (status int, contentType string, body []byte) {
	if status = p.Status; status == http.StatusUnprocessableEntity {
		status = http.StatusBadRequest
	}
	return hosted.WriteError(status, dialect.Object{
		"status": dialect.Object{"code": status, "message": p.Detail}, "results": []any{}, "total_results": 0,
	})
}
