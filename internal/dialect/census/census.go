// Package census is the US Census Bureau's geocoder: https://geocoding.geo.census.gov/geocoder/
package census

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/hosted"
)

// Name is the dialect's name in the config.
const Name = "census"

const (
	origin      = "https://geocoding.geo.census.gov"
	attribution = "U.S. Census Bureau"

	maxAddressLength = 100 // characters
)

// Spec is free, and takes no key.
var Spec = dialect.Spec{
	Name: Name, Front: api{described}, Back: api{described},
	Origins: []string{origin}, Terms: dialect.Terms{SendsNoCache: true},
	Timeout: dialect.UsualTimeout, CacheTTL: dialect.UsualCacheTTL,
	Attribution: attribution,
}

var described = dialect.Custom{
	Search: dialect.Endpoint{
		Path: "/geocoder/locations/onelineaddress", Params: dialect.Params{Text: "address"},
		Reply: dialect.Reply{
			Results: "/result/addressMatches", Attribution: "/attribution", ResultTemplate: `{"matchedAddress": "", "addressComponents": {}}`,
			Lon: "/coordinates/x", Lat: "/coordinates/y", Label: "/matchedAddress", PartialMatch: "/partial_match",
			Street: "/addressComponents/streetName", City: "/addressComponents/city",
			State: "/addressComponents/state", PostalCode: "/addressComponents/zip",
		},
	},
}.Builtin(Name, dialect.Vendor{Origin: origin, Attribution: attribution, ReadResult: readResult, WriteResult: writeResult, WriteReply: writeReply})

type api struct{ *dialect.Described }

var (
	oneLine = dialect.Params{Text: "address"}
	inParts = dialect.Params{Street: "street", City: "city", State: "state", PostalCode: "zip", Filters: []string{"urb", "municipio"}}
	point   = dialect.Params{Lon: "x", Lat: "y"}

	// Under geographies, each match also has the census areas that it lies in.
	paths = map[string]*dialect.Params{
		"/geocoder/locations/onelineaddress": &oneLine, "/geocoder/geographies/onelineaddress": &oneLine,
		"/geocoder/locations/address": &inParts, "/geocoder/geographies/address": &inParts,
		"/geocoder/locations/addressPR": &inParts, "/geocoder/geographies/addressPR": &inParts,
		"/geocoder/geographies/coordinates": &point,
	}
	served = dialect.Gets(paths)
)

func (api) Paths() []dialect.Path { return served }

func wantsAreas(req dialect.Request) bool { return strings.Contains(req.Path, "/geographies/") }

func (api) ReadRequest(path string, params url.Values) (*dialect.Request, error) {
	names, op := paths[path], geocode.Search
	if names == nil {
		return nil, dialect.ErrUnreadable
	} else if names == &point {
		op = geocode.Reverse
	}
	f := dialect.NewForm(Name, op, params)
	f.Path = path
	f.Named(names)
	if strings.HasSuffix(path, "PR") {
		f.Query.Countries = []string{"PR"}
	}
	f.Hints("benchmark", "vintage", "layers")
	f.NativeOnly = f.NativeOnly || op == geocode.Reverse // it finds areas, and no address
	if format := f.One("format"); format == "jsonp" && f.One("callback") != "" {
		f.JSONP("callback")
	} else {
		f.Private("callback")
		f.Unwritable = format != "" && format != "json"
	}
	return hosted.Done(f)
}

// inTheUS returns req without its countries, and whether the United States are among them.
func inTheUS(req dialect.Request) (_ dialect.Request, covered bool) {
	covered = len(dialect.CountriesAmong(req.Query, "US")) > 0
	req.Query.Countries, req.Query.Address.Country = nil, ""
	return req, covered
}

func (a api) Refuses(req dialect.Request) geocode.Reason {
	req, covered := inTheUS(req)
	switch reason := a.Described.Refuses(req); {
	case reason != "":
		return reason
	case !covered:
		return geocode.ReasonUnsupportedCountry
	}
	return dialect.UnsupportedIf(utf8.RuneCountInString(a.WriteCall(req, "").Params.Get("address")) > maxAddressLength)
}

func (a api) WriteCall(req dialect.Request, _ string) dialect.Call {
	req, _ = inTheUS(req)
	call := a.Described.WriteCall(req, "")
	dialect.CallParams(call.Params).SetDefault("benchmark", "Public_AR_Current")
	call.Params.Set("format", "json")
	return call
}

// ReadReply takes the areas around a point for one place, there.
func (a api) ReadReply(req dialect.Request, body []byte) (geocode.Result, error) {
	if req.Query.Operation != geocode.Reverse {
		return a.Described.ReadReply(req, body)
	}
	result, areas := geocode.Result{Dialect: Name, Attribution: attribution}, gjson.GetBytes(body, "result.geographies")
	if !areas.IsObject() {
		return result, dialect.ErrShape
	}
	for _, layer := range areas.ForEach {
		// A layer that failed has a status in place of an area.
		if area := layer.Get("0"); area.Get("status").Exists() {
			return geocode.Result{}, dialect.ErrShape
		} else if area.IsObject() {
			result.Candidates = []geocode.Candidate{{Label: area.Get("NAME").Str, Point: &req.Query.Point, Precision: geocode.Region}}
		}
	}
	return result, nil
}

// readResult finds the house number in the label: the components have only the block's range.
func readResult(item gjson.Result, c *geocode.Candidate) error {
	parts := item.Get("addressComponents")
	var words []string
	for _, name := range []string{"preQualifier", "preDirection", "preType", "streetName", "suffixType", "suffixDirection", "suffixQualifier"} {
		words = append(words, parts.Get(name).Str)
	}
	c.Address.Street, c.Address.Country, c.Address.CountryCode = dialect.Join(" ", words...), "United States", "US"
	c.Precision = geocode.Street // a crossing
	if number, _, _ := strings.Cut(c.Label, " "); number != "" && number[0] >= '0' && number[0] <= '9' && !strings.Contains(c.Label, " & ") {
		c.Address.HouseNumber, c.Precision = number, geocode.House
	}
	return nil
}

func writeResult(req dialect.Request, _ dialect.Answer, _ geocode.Candidate, result dialect.Object) {
	if wantsAreas(req) {
		result["geographies"] = dialect.Object{}
	}
}

func writeReply(req dialect.Request, _ dialect.Answer, reply dialect.Object) {
	q := req.Query
	reply.Member("result")["input"] = dialect.Object{"address": dialect.Object{}.With("address", q.Text).
		With("street", q.Address.Street).With("city", q.Address.City).With("state", q.Address.State).With("zip", q.Address.PostalCode)}
}

func (api) WriteError(p dialect.Problem) (status int, contentType string, body []byte) {
	if status = p.Status; status == http.StatusUnprocessableEntity {
		status = http.StatusBadRequest
	}
	return hosted.WriteError(status, dialect.Object{"errors": []string{p.Detail}, "status": strconv.Itoa(status)})
}
