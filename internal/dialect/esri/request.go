package esri

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/hosted"
)

// itemMark, among the canonical parameters, tells an item of a batch from a search.
const itemMark = "(item)"

func isItem(req dialect.Request) bool { return req.Dialect == Name && req.Canonical.Has(itemMark) }

var (
	// addressFields are what a record of a batch may hold, as a search's parameters do.
	addressFields = []string{
		"singleLine", "address", "address2", "address3", "neighborhood", "city", "subregion", "region", "postal", "postalExt", "countryCode", "location",
	}
	filters = []string{"category", "featureTypes", "magicKey", "searchWithin", "start", "num", "matchID", "excludeIntersectionType"}
	hints   = []string{
		"outFields", "locationType", "preferredLabelValues", "returnPrimaryMatchID", "returnInputLocation", "comprehensiveZoneMatch",
		"returnCollections", "partialHouseNumber", "partialSubaddress", "subaddressSummary", "subaddressAfterBaseAddress",
		"returnMatchNarrative", "interpolatePointAddress", "matchIDFormat",
	}
	others = []string{
		"text", "sourceCountry", "searchExtent", "distance", "matchOutOfRange", "returnIntersection", "maxLocations", "maxSuggestions",
		"langCode", "outSR", "forStorage", "token", "f", "callback", "addresses",
	}
	spellings = func() map[string]string {
		all := map[string]string{}
		for _, name := range slices.Concat(addressFields, filters, hints, others) {
			all[strings.ToLower(name)] = name
		}
		return all
	}()
)

// respell returns a name as the documentation has it. The service ignores its case.
func respell(name string) string {
	if known, ok := spellings[strings.ToLower(name)]; ok {
		return known
	}
	return name
}

func respellAll(params url.Values) url.Values {
	respelt := make(url.Values, len(params)+1)
	for _, name := range slices.Sorted(maps.Keys(params)) {
		known := respell(name)
		respelt[known] = append(respelt[known], params[name]...)
	}
	return respelt
}

func (api) ReadRequest(path string, sent url.Values) (*dialect.Request, error) {
	params := respellAll(sent)
	delete(params, itemMark)
	f := dialect.NewForm(Name, operations[path], params)
	readOutSR(f)
	switch f.Query.Operation {
	case geocode.Search:
		readSearch(f)
		f.SubjectOr("magicKey", "matchID", "category")
		f.Limit("maxLocations")
	case geocode.Autocomplete:
		f.Query.Text = f.Text("text")
		f.Limit("maxSuggestions")
	case geocode.Reverse:
		readLocation(f)
		f.Filters("distance")
	}
	if path == batchPath {
		f.Query.Limit = 1
		f.Canonical.Set(itemMark, "")
	}
	if dialect.Forward(f.Query) {
		readCountries(f)
		readExtent(f)
		f.Hints("location", "distance")
	}
	f.Filters(filters...)
	hosted.FilterUnless(f, "matchOutOfRange", "true")
	hosted.FilterUnless(f, "returnIntersection", "false")
	f.Hints(hints...)
	f.Language("langCode")
	f.Private("token")
	f.Permanent = strings.EqualFold(f.One("forStorage"), "true")
	if !asksForJSON(f.One("f"), "") {
		f.Unwritable = true
	} else if f.Unwritable && !isItem(f.Request) { // a spatial reference that only Esri can project to
		f.Verbatim(dialect.JSONType)
	}
	f.JSONP("callback")
	return hosted.Done(f)
}

// asksForJSON is false for no format, which means HTML.
func asksForJSON(format, callback string) bool {
	return (strings.EqualFold(format, "json") || strings.EqualFold(format, "pjson")) && callback == ""
}

func readSearch(f *dialect.Form) {
	a := hosted.Address{
		Text: f.Text("singleLine"), Street: f.Text("address"), City: f.Text("city"), County: f.Text("subregion"), State: f.Text("region"),
		District:   hosted.Join(", ", f.Text("address2"), f.Text("address3"), f.Text("neighborhood")),
		PostalCode: hosted.Join("-", f.Text("postal"), f.Text("postalExt")),
	}
	if a == (hosted.Address{Street: a.Street}) {
		a = hosted.Address{Text: a.Street} // by itself, the field holds a whole address
	}
	a.Ask(f)
	f.NativeOnly = f.NativeOnly || hosted.IsPoint(f.Query.Text) // others would read it as latitude first
}

func readCountries(f *dialect.Form) {
	code, source := f.One("countryCode"), f.One("sourceCountry")
	f.Countries(code, source)
	f.NativeOnly = f.NativeOnly || code != "" && source != "" && len(f.Query.Countries) > 1
}

func readOutSR(f *dialect.Form) {
	text := f.One("outSR")
	if text == "" {
		return
	}
	crs, ok := crsOf(text)
	if f.Unwritable = !ok; crs != (geocode.CRS{}) {
		f.Query.CRS, f.TypedCRS = crs.String(), crs.String()
	}
}

// crsOf reads a spatial reference: its id, or an object that holds the id. None is WGS84.
func crsOf(reference string) (geocode.CRS, bool) {
	if isObject(reference) {
		reference = gjson.Get(reference, "[latestWkid,wkid].0").String()
	} else if reference == "" {
		return geocode.CRS{}, true
	}
	if reference == esriMercator {
		reference = epsgMercator
	}
	return geocode.ParseCRS("EPSG:" + reference)
}

// Web Mercator has two ids.
const esriMercator, epsgMercator = "102100", "3857"

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && dialect.IsJSON([]byte(text))
}

func readLocation(f *dialect.Form) {
	text := f.One("location")
	if !isObject(text) {
		f.Pair("location", dialect.LonLat)
		return
	}
	point := gjson.Parse(text)
	crs, known := crsOf(point.Get("spatialReference").Raw)
	p, _ := dialect.ReadPoint(crs, point.Get("x"), point.Get("y"))
	if !known || p == nil {
		f.Unreadable = true
		return
	}
	f.SetPoint(dialect.Decimal(p.Lat), dialect.Decimal(p.Lon))
	if crs == (geocode.CRS{}) {
		f.SubjectParams = []string{"location"}
	}
	// The documentation does not say whether the reply is then in the point's system.
	f.Unwritable = f.Unwritable || crs != geocode.CRS{} && f.One("outSR") == ""
}

func readExtent(f *dialect.Form) {
	text := f.One("searchExtent")
	if !isObject(text) {
		f.Box("searchExtent")
		return
	}
	extent := gjson.Parse(text)
	crs, known := crsOf(extent.Get("spatialReference").Raw)
	f.Query.Box = readBox(crs, extent)
	f.NativeOnly = f.NativeOnly || !known || f.Query.Box == nil
}

// readBox returns nil but for degrees and Web Mercator: in any other system, the edges are not meridians and parallels.
func readBox(crs geocode.CRS, extent gjson.Result) *geocode.Box {
	if crs == (geocode.CRS{}) {
		return dialect.ReadBox(extent, "xmin", "ymin", "xmax", "ymax")
	}
	low, _ := dialect.ReadPoint(crs, extent.Get("xmin"), extent.Get("ymin"))
	high, _ := dialect.ReadPoint(crs, extent.Get("xmax"), extent.Get("ymax"))
	if crs.String() != "EPSG:"+epsgMercator || low == nil || high == nil || low.Lon > high.Lon || low.Lat > high.Lat {
		return nil
	}
	return &geocode.Box{West: low.Lon, South: low.Lat, East: high.Lon, North: high.Lat}
}
