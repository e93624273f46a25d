// Package mesh is geoproc's own dialect, as api/openapi.yaml describes it.
package mesh

import (
	"cmp"
	"encoding/json"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
)

// Name is the dialect's name in the config.
const Name = "mesh"

// Spec is a primary only.
var Spec = dialect.Spec{Name: Name, Front: api{}}

type api struct{ dialect.ByStatus }

var (
	paths = map[string]geocode.Operation{
		"/v1/search":       geocode.Search,
		"/v1/reverse":      geocode.Reverse,
		"/v1/autocomplete": geocode.Autocomplete,
		"/v1/resolve":      geocode.Resolve,
	}
	names = dialect.Params{
		Text: "q", Street: "street", City: "city", State: "state", PostalCode: "postalcode",
		Lat: "lat", Lon: "lon", ID: "id",
		Country: "country", BBox: "bbox", Lang: "lang", Limit: "limit", CRS: "crs",
	}
)

func (api) Name() string { return Name }

func (api) AllowsOtherShapes() {}

var served = dialect.Gets(paths)

func (api) Paths() []dialect.Path { return served }

func (api) ReadRequest(path string, params url.Values) (*dialect.Request, error) {
	f := dialect.NewForm(Name, paths[path], params)
	f.Strict = true
	f.Named(&names)
	f.Private("exclude_sources")
	return f.Done()
}

func (api) ReadReply(req dialect.Request, body []byte) (geocode.Result, error) {
	reply := gjson.ParseBytes(body)
	result := geocode.Result{Dialect: Name}
	crsName := req.Query.CRS
	var results, lon, lat gjson.Result
	for key, value := range reply.ForEach {
		switch key.Str {
		case "results":
			results = value
		case "lon":
			lon = value
		case "lat":
			lat = value
		case "crs":
			crsName = cmp.Or(value.String(), crsName)
		case "attribution":
			result.Attribution = value.Str
		}
	}
	if results.Type == gjson.Null {
		switch {
		case lon.Type != gjson.Null || lat.Type != gjson.Null:
			results = dialect.ListOf(reply)
		case results.Exists() || lon.Exists() && lat.Exists():
			return result, nil // null is how many languages write "none"
		}
	}
	_, err := readResult(reply, crsName) // the best point is there again
	if err != nil && lon.Type != gjson.Null && lat.Type != gjson.Null {
		return result, err
	}
	result.Candidates, err = dialect.ReadEach(results, func(item gjson.Result) (geocode.Candidate, error) {
		return readResult(item, crsName)
	})
	return result, err
}

func readResult(item gjson.Result, crsName string) (c geocode.Candidate, err error) {
	var x, y gjson.Result
	for key, value := range item.ForEach {
		switch key.Str {
		case "id":
			c.ID = value.String()
		case "label":
			c.Label = value.Str
		case "lon":
			x = value
		case "lat":
			y = value
		case "precision":
			c.Precision = dialect.ReadPrecision(value.Str)
		case "confidence":
			c.Confidence = dialect.ReadScore(value, 1)
		case "partial_match":
			c.Partial = value.Bool()
		case "address":
			c.Address = readAddress(value)
		}
	}
	if crs, ok := geocode.ParseCRS(crsName); ok {
		c.Point, err = dialect.ReadPoint(crs, x, y)
	}
	return c, err
}

func readAddress(address gjson.Result) (a geocode.Address) {
	for key, value := range address.ForEach {
		switch key.Str {
		case "house_number":
			a.HouseNumber = value.String()
		case "street":
			a.Street = value.Str
		case "city":
			a.City = value.Str
		case "state":
			a.State = value.Str
		case "postalcode":
			a.PostalCode = value.String()
		case "country":
			a.Country = value.Str
		case "country_code":
			a.CountryCode = dialect.ReadCountry(value.Str)
		}
	}
	return a
}

type wireReply struct {
	Lon            *float64          `json:"lon,omitempty"`
	Lat            *float64          `json:"lat,omitempty"`
	Confidence     *float64          `json:"confidence,omitempty"`
	CRS            string            `json:"crs"`
	Provider       string            `json:"provider"`
	FallbackReason geocode.Reason    `json:"fallback_reason,omitempty"`
	Results        []wireResult      `json:"results"`
	Attempts       []geocode.Attempt `json:"attempts,omitempty"`
	Attribution    string            `json:"attribution,omitempty"`
}

type wireResult struct {
	ID         string            `json:"id,omitempty"`
	Label      string            `json:"label"`
	Lon        *float64          `json:"lon,omitempty"`
	Lat        *float64          `json:"lat,omitempty"`
	Precision  geocode.Precision `json:"precision,omitempty"`
	Confidence *float64          `json:"confidence,omitempty"`
	Partial    bool              `json:"partial_match,omitempty"`
	Address    geocode.Address   `json:"address"`
}

func (api) WriteReply(req dialect.Request, answer dialect.Answer) (string, []byte, error) {
	places, err := dialect.Place(req, answer)
	if err != nil {
		return "", nil, err
	}
	crs, _ := geocode.ParseCRS(req.Query.CRS)
	reply := wireReply{
		CRS: crs.String(), Provider: answer.Provider, FallbackReason: answer.FallbackReason,
		Results: make([]wireResult, len(places)), Attempts: answer.Attempts, Attribution: answer.Attribution,
	}
	for i, p := range places {
		reply.Results[i] = wireResult{
			ID: p.ID, Label: p.Label, Lon: p.X, Lat: p.Y,
			Precision: p.Precision, Confidence: p.Confidence, Partial: p.Partial, Address: p.Address,
		}
	}
	if len(places) > 0 {
		reply.Lon, reply.Lat, reply.Confidence = places[0].X, places[0].Y, places[0].Confidence
	}
	return dialect.WriteJSON(reply)
}

func (api) WithHistory(body []byte, fallbackReason geocode.Reason, attempts []geocode.Attempt) []byte {
	var reply wireReply
	if json.Unmarshal(body, &reply) != nil {
		return body
	}
	reply.FallbackReason, reply.Attempts = fallbackReason, attempts
	_, retold, _ := dialect.WriteJSON(reply) // what was JSON can be again
	return retold
}
