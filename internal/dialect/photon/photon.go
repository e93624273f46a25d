// Package photon is Photon's API: https://github.com/komoot/photon
package photon

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/osm"
)

// Name is the dialect's name in the config.
const Name = "photon"

const rawFormat = osm.Format + Name

// Spec is a primary and a backup.
var Spec = dialect.Spec{
	Name: Name, Front: api{}, Back: api{},
	Timeout: dialect.UsualTimeout, CacheTTL: dialect.UsualCacheTTL,
	Attribution: osm.Attribution,
}

type api struct{}

// Photon has one path for search and autocomplete, so geoproc takes all of it for search.
var paths = map[string]geocode.Operation{
	"/api": geocode.Search, "/structured": geocode.Search, "/reverse": geocode.Reverse,
}

func (api) Name() string { return Name }

var served = dialect.WithFinalSlash(dialect.Gets(paths))

func (api) Paths() []dialect.Path { return served }

func (api) ReadRequest(path string, params url.Values) (*dialect.Request, error) {
	path = strings.TrimSuffix(path, "/")
	f := dialect.NewForm(Name, paths[path], params)
	f.Path, f.Repeats, f.Territories = path, dialect.FirstCounts, dialect.UnderSovereign
	switch path {
	case "/api":
		f.Query.Text = f.Text("q")
		f.Countries(f.All("countrycode")...)
		f.SubjectOr("include")
	case "/structured":
		f.Query.Address.Street = dialect.Join(" ", f.Text("housenumber"), f.Text("street"))
		district := f.Text("district")
		f.Query.Address.City = f.Text("city")
		county := f.Text("county")
		f.Query.Address.State, f.Query.Address.PostalCode = f.Text("state"), f.Text("postcode")
		f.TextOrParts("")
		f.NativeOnly = district != "" || county != ""
		f.Countries(f.One("countrycode"))
		if f.Subject == "" {
			f.CountryPart("countrycode")
		}
	case "/reverse":
		f.Point("lat", "lon")
		f.Filters("radius", "query_string_filter")
		f.Hints("distance_sort")
	}
	if f.Query.Operation == geocode.Search {
		f.Box("bbox")
		f.Hints("lat", "lon", "zoom", "location_bias_scale", "suggest_addresses")
	}
	for _, name := range []string{"osm_tag", "layer", "include", "exclude"} {
		f.NativeOnly = f.All(name) != nil || f.NativeOnly
	}
	f.Language("lang")
	f.LimitOrOne("limit")
	f.Hints("dedupe", "debug", "geometry")
	return f.Done()
}

// ownFailure fits what Photon says when its database fails. Its handler of
// last resort answers 400, as for a bad parameter, so only the message tells.
var ownFailure = regexp.MustCompile(`^(IO error during search|Request failed: \[|Unknown error)`)

func (api) Fault(_ dialect.Request, status int, body []byte) geocode.Reason {
	if status == http.StatusBadRequest && ownFailure.MatchString(gjson.GetBytes(body, "message").Str) {
		return geocode.ReasonServerError
	}
	return ""
}

func (api) ReadReply(_ dialect.Request, body []byte) (geocode.Result, error) {
	candidates, err := dialect.ReadEach(gjson.GetBytes(body, "features"), func(item gjson.Result) (c geocode.Candidate, err error) {
		c = osm.ReadProperties(item.Get("properties"))
		c.Raw = []byte(item.Raw)
		c.Point, err = dialect.ReadGeometry(item.Get("geometry"))
		return c, err
	})
	return geocode.Result{Candidates: candidates, Attribution: Spec.Attribution, Dialect: rawFormat}, err
}

func (api) WriteReply(req dialect.Request, answer dialect.Answer) (string, []byte, error) {
	places, err := dialect.Place(req, answer)
	if err != nil {
		return "", nil, err
	}
	if req.Query.Operation == geocode.Reverse && req.Query.Limit == 0 {
		places = places[:min(len(places), 1)] // Photon's default
	}
	features := make([]any, len(places))
	for i, p := range places {
		if answer.Dialect == rawFormat && p.Raw != nil {
			features[i] = p.Raw
		} else {
			features[i] = writeFeature(answer.Dialect, p.Candidate)
		}
	}
	return dialect.WriteJSON(dialect.Object{"type": "FeatureCollection", "features": features}.With("attribution", answer.Attribution))
}

func writeFeature(from string, c geocode.Candidate) dialect.Object {
	properties := dialect.Object{}.With("countrycode", c.Address.CountryCode)
	osm.AddProperties(properties, c)
	if letter, number, ok := osm.Element(from, c.ID); ok {
		properties["osm_type"], properties["osm_id"] = letter, number
	}
	if c.Box != nil {
		properties["extent"] = []float64{c.Box.West, c.Box.North, c.Box.East, c.Box.South}
	}
	if c.Partial {
		properties["partial_match"] = true
	}
	return dialect.Feature(c.Point, properties)
}

func (api) Refuses(req dialect.Request) geocode.Reason {
	q := req.Query
	if q.Operation == geocode.Resolve {
		return geocode.ReasonUnsupportedOperation
	}
	if req.Dialect == Name {
		return ""
	}
	// A structured search takes one country, and only as a code.
	countries, known := dialect.AskedCountries(q)
	badCountry := q.Text == "" && (len(countries) > 1 || !known)
	return dialect.UnsupportedIf(req.NativeOnly || dialect.Forward(q) && (dialect.CrossesAntimeridian(q.Box) || badCountry))
}

func (api) WriteCall(req dialect.Request, _ string) dialect.Call {
	path, p := translate(dialect.InTerritory(req.Query))
	if req.Dialect == Name {
		path, p = req.Path, dialect.KnownParams(req)
	}
	call := dialect.Call{Path: path, Params: url.Values(p)}
	// Photon refuses a lang that it lacks, but ignores such a header.
	if call.Params.Get("lang") != "default" {
		delete(p, "lang")
		if languages := req.Languages().As(dialect.AsTagalog).As(dialect.BaseLanguage).Weighted(); languages != "" {
			call.Header = http.Header{"Accept-Language": {languages}}
		}
	}
	return call
}

func translate(q geocode.Query) (path string, p dialect.CallParams) {
	p = dialect.CallParams{}
	p.SetLimit("limit", q.Limit, 50)
	if q.Operation == geocode.Reverse {
		p.Set("lat", dialect.Decimal(q.Point.Lat))
		p.Set("lon", dialect.Decimal(q.Point.Lon))
		return "/reverse", p
	}
	if q.Box != nil {
		p.Set("bbox", dialect.Decimals(dialect.Edges(*q.Box)...))
	}
	countries, _ := dialect.AskedCountries(q)
	if q.Text != "" {
		if p.Set("q", q.Text); countries != nil {
			p["countrycode"] = dialect.WithSovereigns(countries)
		}
		return "/api", p
	}
	number, street := splitHouseNumber(q.Address.Street)
	p.Set("housenumber", number)
	p.Set("street", street)
	p.Set("city", q.Address.City)
	p.Set("state", q.Address.State)
	p.Set("postcode", q.Address.PostalCode)
	if countries != nil {
		p.Set("countrycode", dialect.Sovereign(countries[0]))
	}
	return "/structured", p
}
