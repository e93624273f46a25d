// Package pelias is Pelias's API: https://github.com/pelias/documentation
package pelias

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
)

// Name is the dialect's name in the config.
const Name = "pelias"

// Spec has no attribution, since each server's replies link to their own. A hosted Pelias wants a key.
var Spec = dialect.Spec{
	Name: Name, Front: api{}, Back: api{}, Key: dialect.OptionalKey,
	Timeout: dialect.UsualTimeout, CacheTTL: dialect.UsualCacheTTL,
}

type api struct{ dialect.ByStatus }

const structuredPath = "/v1/search/structured"

var (
	paths = map[string]geocode.Operation{
		"/v1/search": geocode.Search, structuredPath: geocode.Search, "/v1/reverse": geocode.Reverse,
		"/v1/autocomplete": geocode.Autocomplete, "/v1/place": geocode.Resolve,
	}
	rect = [4]string{"boundary.rect.min_lon", "boundary.rect.min_lat", "boundary.rect.max_lon", "boundary.rect.max_lat"}
)

func (api) Name() string { return Name }

var served = dialect.WithFinalSlash(dialect.Gets(paths))

func (api) Paths() []dialect.Path { return served }

func (api) ReadRequest(path string, params url.Values) (*dialect.Request, error) {
	path = strings.TrimSuffix(path, "/")
	f := dialect.NewForm(Name, paths[path], params)
	f.SuggestPoints, f.Territories = true, dialect.Apart
	f.Countries(f.One("boundary.country"))
	switch op := f.Query.Operation; {
	case path == structuredPath:
		a := &f.Query.Address
		a.Street = f.Text("address")
		inner := f.Text("neighbourhood") + f.Text("borough")
		a.City = f.Text("locality")
		county := f.Text("county")
		a.State, a.PostalCode = f.Text("region"), f.Text("postalcode")
		f.CountryPart("country")
		f.TextOrParts("")
		f.NativeOnly = f.NativeOnly || inner+county != ""
		f.Filters("venue")
		f.SubjectOr("venue")
	case op == geocode.Reverse:
		untranslatable := f.NativeOnly
		f.Point("point.lat", "point.lon")
		f.NativeOnly = untranslatable // Pelias itself wraps over the poles
	case op == geocode.Resolve:
		f.ID("ids")
		if strings.Contains(f.Query.ID, ",") {
			f.Query.ID, f.NativeOnly = "", true // they may be different providers', so none is asked alone
		}
	default:
		f.Query.Text = f.Text("text")
	}
	if dialect.Forward(f.Query) {
		readRect(f)
		f.Hints("focus.point.lat", "focus.point.lon", "focus.gid", "focus.country")
	}
	f.Filters("layers", "sources", "categories", "boundary.gid", "boundary.circle.lat", "boundary.circle.lon", "boundary.circle.radius")
	f.Language("lang")
	if size := sizePattern.FindStringSubmatch(f.One("size")); size != nil {
		n, _ := strconv.Atoi(size[1])
		f.Query.Limit = max(n, 1)
	}
	f.Hints("private", "debug")
	f.Private("api_key")
	f.JSONP("callback")
	return f.Done()
}

// sizePattern is the part of a size that Pelias reads. Without one it has its default.
var sizePattern = regexp.MustCompile(`^\s*([-+]?\d+)`)

func readRect(f *dialect.Form) {
	west, south, east, north := f.One(rect[0]), f.One(rect[1]), f.One(rect[2]), f.One(rect[3])
	if west+south+east+north != "" {
		f.SetBox(geocode.Box{
			West: f.Degrees(rect[0], west, 180), South: f.Degrees(rect[1], south, 90),
			East: f.Degrees(rect[2], east, 180), North: f.Degrees(rect[3], north, 90),
		})
	}
}
