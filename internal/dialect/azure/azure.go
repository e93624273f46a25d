// Package azure is version 1 of Azure Maps Search: https://learn.microsoft.com/rest/api/maps/search
package azure

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/hosted"
)

// Name is the dialect's name in the config.
const Name = "azure"

const (
	origin      = "https://atlas.microsoft.com"
	attribution = "Microsoft Azure Maps, © TomTom"
	key         = "subscription-key"

	// Each is followed by the format.
	searchPath     = "/search/address/"
	structuredPath = "/search/address/structured/"
	reversePath    = "/search/address/reverse/"
)

// Spec has no CacheTTL: the terms restrict sharing an answer between users.
var Spec = dialect.Spec{
	Name: Name, Front: api{described}, Back: api{described},
	Origins: []string{origin}, Key: dialect.RequiredKey,
	Credentials: dialect.Credentials{Params: []string{key}, Headers: []string{key, "x-ms-client-id"}},
	Terms:       dialect.Terms{Restricted: true, Note: "Azure Maps allows storing an answer to cut latency, but not to serve several users."},
	Timeout:     dialect.UsualTimeout, Budgeted: true,
	Attribution: attribution,
}

var search = dialect.Endpoint{
	Path:   searchPath + "json",
	Params: dialect.Params{Text: "query", Country: "countrySet", Lang: "language", Limit: "limit", Key: key},
	Reply:  reply("/results"),
}

var described = dialect.Custom{
	Search: search, Autocomplete: search,
	Reverse: dialect.Endpoint{
		Path:   reversePath + "json",
		Params: dialect.Params{Point: "query", Lang: "language", Key: key, Filters: []string{"number", "roadUse"}},
		Reply:  reply("/addresses"),
	},
}.Builtin(Name, dialect.Vendor{Origin: origin, MaxLimit: 100, Attribution: attribution, ReadResult: readResult, WriteResult: writeResult, WriteReply: writeReply})

type api struct{ *dialect.Described }

var (
	paths = map[string]geocode.Operation{
		searchPath + "json": geocode.Search, structuredPath + "json": geocode.Search, reversePath + "json": geocode.Reverse,
		searchPath + "xml": geocode.Search, structuredPath + "xml": geocode.Search, reversePath + "xml": geocode.Reverse,
	}
	served = dialect.Gets(paths)
)

func (api) Paths() []dialect.Path { return served }

func (a api) ReadRequest(path string, params url.Values) (*dialect.Request, error) {
	var f *dialect.Form
	switch op := paths[path]; {
	case op == "":
		return nil, dialect.ErrUnreadable
	case strings.HasPrefix(path, structuredPath):
		f = readStructured(params)
	case op == geocode.Reverse:
		f = a.Form(op, path, params)
		f.Hints("heading", "returnSpeedLimit", "returnRoadUse", "returnMatchType", "allowFreeformNewline")
	default:
		if strings.EqualFold(params.Get("typeahead"), "true") {
			op = geocode.Autocomplete
		}
		f = a.Form(op, path, params)
		f.One("typeahead")
		f.Hints("lat", "lon")
		readBox(f)
	}
	if f.Path, f.SuggestPoints = path, true; strings.HasSuffix(path, "/xml") {
		f.Verbatim(xmlType)
	}
	f.Filters("radius", "entityType")
	f.Hints("view", "extendedPostalCodesFor")
	hosted.Offset(f, "ofs")
	version := f.One("api-version")
	f.Unreadable = f.Unreadable || version != "1.0" && version != "1"
	return hosted.Done(f)
}

func readStructured(params url.Values) *dialect.Form {
	f := dialect.NewForm(Name, geocode.Search, params)
	number := f.Text("streetNumber")
	f.Named(&dialect.Params{
		Street: "streetName", City: "municipality", State: "countrySubdivision", PostalCode: "postalCode",
		Country: "countryCode", Lang: "language", Limit: "limit", Key: key,
		Filters: []string{"crossStreet", "municipalitySubdivision", "countryTertiarySubdivision", "countrySecondarySubdivision"},
	})
	f.Query.Address.Street = dialect.Join(" ", number, f.Query.Address.Street)
	return f
}

func readBox(f *dialect.Form) {
	topLeft, bottomRight := f.One("topLeft"), f.One("btmRight")
	if topLeft+bottomRight == "" {
		return
	}
	north, west, _ := strings.Cut(topLeft, ",")
	south, east, _ := strings.Cut(bottomRight, ",")
	f.SetBox(geocode.Box{
		North: f.Degrees("topLeft", north, 90), West: f.Degrees("topLeft", west, 180),
		South: f.Degrees("btmRight", south, 90), East: f.Degrees("btmRight", east, 180),
	})
}

func (a api) Refuses(req dialect.Request) geocode.Reason {
	if !dialect.CrossesAntimeridian(req.Query.Box) {
		req.Query.Box = nil // WriteCall sends it, as two corners
	}
	return a.Described.Refuses(req)
}

func (a api) WriteCall(req dialect.Request, apiKey string) dialect.Call {
	req.Query.Language, req.Query.Countries = req.Languages().As(supportedLanguage).Best(), req.WithTerritories()
	call, q := a.Described.WriteCall(req, apiKey), req.Query
	if !a.Native(req) {
		dialect.CallParams(call.Params).Set("language", q.Language) // in Azure's own spelling
	}
	call.Params.Set("api-version", "1.0")
	if a.Native(req) {
		return call
	}
	if q.Operation == geocode.Autocomplete {
		call.Params.Set("typeahead", "true")
	}
	if dialect.Forward(q) && q.Box != nil {
		call.Params.Set("topLeft", dialect.Decimals(q.Box.North, q.Box.West))
		call.Params.Set("btmRight", dialect.Decimals(q.Box.South, q.Box.East))
	}
	return call
}

// languages are the tags that a search takes, each language's usual one first.
var languages = strings.Fields(`af-ZA ar bg-BG ca-ES cs-CZ da-DK de-DE el-GR en-US en-AU en-GB en-NZ es-ES es-419 et-EE eu-ES fi-FI
	fr-FR fr-CA gl-ES he-IL hr-HR hu-HU id-ID it-IT kk-KZ lt-LT lv-LV ms-MY nb-NO nl-NL nl-BE pl-PL pt-PT pt-BR ro-RO ru-RU sk-SK sl-SI
	sr-Cyrl-RS sv-SE th-TH tr-TR uk-UA vi-VN zh-HanS-CN zh-HanT-TW`)

// supportedLanguage returns the nearest of those, or "".
func supportedLanguage(tag string) string {
	base, _, _ := strings.Cut(strings.ToLower(tag), "-")
	var nearest string
	for _, supported := range languages {
		if strings.EqualFold(supported, tag) {
			return supported
		}
		if strings.HasPrefix(supported+"-", base+"-") {
			nearest = cmp.Or(nearest, supported)
		}
	}
	return nearest
}

func (api) WriteError(p dialect.Problem) (status int, contentType string, body []byte) {
	if status = p.Status; status == http.StatusUnprocessableEntity {
		status = http.StatusBadRequest
	}
	code := strings.ReplaceAll(http.StatusText(status), " ", "")
	return hosted.WriteError(status, dialect.Object{"error": dialect.Object{"code": code, "message": p.Detail}})
}
