package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/geoproc/geoproc/geocode"
)

// Form reads a request's parameters into a [Request]. Each method takes a
// parameter's name and so makes it known; whatever is left over is unknown. An
// empty name, of a parameter that a dialect lacks, reads as absent.
type Form struct {
	Request
	params url.Values

	// Strict refuses what the mesh dialect's contract does. Any other geocoder may well answer it.
	Strict bool
	// Repeats is which value of a parameter counts.
	Repeats Repeats

	impossible *InputError
	// Unreadable leaves the request to the primary.
	Unreadable bool
}

// Repeats is a geocoder's rule for a parameter that is given more than once.
type Repeats int

// The rules. Where none is known, a parameter can be read only if its values are all the same.
const (
	AllAlike Repeats = iota
	FirstCounts
	LastCounts
)

// NewForm starts to read a request in the named dialect.
func NewForm(dialect string, op geocode.Operation, params url.Values) *Form {
	f := &Form{params: params, Request: Request{
		Query:     geocode.Query{Operation: op},
		Dialect:   dialect,
		Known:     make(url.Values, len(params)),
		Canonical: make(url.Values, len(params)+1),
		TypedCRS:  geocode.CRS{}.String(),
	}}
	maps.Copy(f.Canonical, params)
	return f
}

// Done returns what was read, or the error that [Front.ReadRequest] must.
func (f *Form) Done() (*Request, error) {
	switch {
	case f.impossible != nil:
		return nil, f.impossible
	case f.Unreadable || f.Subject == "":
		return nil, ErrUnreadable
	}
	f.Narrowed = f.Narrowed || f.NativeOnly || len(f.Known) < len(f.params) || f.Query.Countries != nil || f.Query.Box != nil
	return &f.Request, nil
}

func (f *Form) refuse(name, problem string) {
	if f.impossible == nil {
		f.impossible = &InputError{Param: name, Problem: problem}
	}
}

// All reads a parameter that may repeat.
func (f *Form) All(name string) []string {
	values := f.params[name]
	if name == "" || len(values) == 0 {
		return nil
	}
	f.Known[name] = values
	return values
}

// One reads a parameter of which one value counts.
func (f *Form) One(name string) string {
	values := f.All(name)
	switch {
	case len(values) == 0:
		return ""
	case len(values) == 1:
		return values[0]
	case f.Repeats == LastCounts:
		values = values[len(values)-1:]
	case f.Repeats == AllAlike && slices.ContainsFunc(values, func(v string) bool { return v != values[0] }):
		f.Unreadable = true
		return ""
	}
	if f.Known[name] = values[:1:1]; f.Repeats != AllAlike && len(f.Canonical[name]) > 1 {
		f.Canonical[name] = values[:1:1]
	}
	return values[0]
}

// Respell gives a parameter that was read its canonical text. Repeats stay in
// the key, where the geocoder may join or refuse them.
func (f *Form) Respell(name, text string) {
	f.Canonical[name] = slices.Repeat([]string{text}, max(len(f.Canonical[name]), 1))
}

// Private reads parameters that no backup may see.
func (f *Form) Private(names ...string) {
	for _, name := range names {
		f.One(name)
		delete(f.Known, name)
	}
}

// Hints reads parameters that rank or enrich results, and that a backup of
// another dialect may do without.
func (f *Form) Hints(names ...string) {
	for _, name := range names {
		if f.One(name) != "" {
			f.Narrowed = true
		}
	}
}

// Filters reads parameters that only a backup of the same dialect can honour.
func (f *Form) Filters(names ...string) {
	for _, name := range names {
		if f.One(name) != "" {
			f.NativeOnly = true
		}
	}
}

func (f *Form) bounded(name string) string {
	value := f.One(name)
	if f.Strict && len(value) > MaxAddressLength && utf8.RuneCountInString(value) > MaxAddressLength {
		f.refuse(name, fmt.Sprintf("must be at most %d characters", MaxAddressLength))
		return ""
	}
	// Lower-casing would fold different bytes into one replacement character.
	f.Unreadable = f.Unreadable || !utf8.ValidString(value) || len(value) > maxTextSize
	return value
}

// Text reads address text, and adds it to the subject. A blank reads as absent.
func (f *Form) Text(name string) string {
	typed := f.bounded(name)
	if typed == "" {
		return ""
	}
	canonical := geocode.Canonical(typed)
	if canonical == "" {
		return ""
	}
	f.Respell(name, canonical)
	f.Subject, f.Typed = Join(", ", f.Subject, canonical), Join(", ", f.Typed, typed)
	f.SubjectParams = append(f.SubjectParams, name)
	return typed
}

// TextOrParts reads free text, after any parts of an address. Both at once are unreadable.
func (f *Form) TextOrParts(name string) {
	hasParts := f.Subject != ""
	f.Query.Text = f.Text(name)
	if !hasParts {
		return
	}
	f.Unreadable = f.Unreadable || f.Query.Text != ""
	// The subject does not say which parts it has: street=Paris is not city=Paris.
	f.Narrowed = f.Narrowed || f.Query.Address.Street == "" || f.Query.Address.City == ""
}

// CountryPart reads the part of an address that is a country's name or code.
func (f *Form) CountryPart(name string) {
	f.Query.Address.Country = f.Text(name)
	if code, ok := geocode.ParseCountry(f.Query.Address.Country); ok && f.Query.Countries == nil {
		f.Query.Countries = []string{code}
	}
}

// SubjectOr makes a filter the subject, if nothing else is: a category can be asked for by itself.
func (f *Form) SubjectOr(names ...string) {
	for _, name := range names {
		if value := strings.Join(f.All(name), ","); f.Subject == "" && value != "" {
			f.Subject, f.Typed, f.NativeOnly = name+"="+value, value, true
		}
	}
}

// ID reads the id of a place, which is the subject.
func (f *Form) ID(name string) {
	f.Query.ID = f.bounded(name)
	f.Subject, f.Typed = f.Query.ID, f.Query.ID
}

// Point reads a position, which is the subject.
func (f *Form) Point(latName, lonName string) {
	sent := f.setPoint(latName, f.One(latName), lonName, f.One(lonName))
	f.Respell(latName, Decimal(sent.Lat))
	f.Respell(lonName, Decimal(sent.Lon))
	f.SubjectParams = []string{latName, lonName}
	if p := f.Query.Point; p != sent && p.Lat == sent.Lat {
		f.Known.Set(lonName, Decimal(p.Lon))
	}
}

// Pair is [Form.Point] for two numbers with a comma between them.
func (f *Form) Pair(name, order string) {
	lat, lon, _ := strings.Cut(f.One(name), ",")
	if order == LonLat {
		lat, lon = lon, lat
	}
	sent := f.setPoint(name, lat, name, lon)
	f.Respell(name, writePair(sent, order))
	f.SubjectParams = []string{name}
	f.Unreadable = f.Unreadable || f.Query.Point.Lat != sent.Lat // it may be taken for text
}

// SetPoint is [Form.Point] for numbers that were read already, from a parameter that may hold more.
func (f *Form) SetPoint(lat, lon string) { f.setPoint("latitude", lat, "longitude", lon) }

func writePair(p geocode.Point, order string) string {
	if order == LonLat {
		return Decimals(p.Lon, p.Lat)
	}
	return Decimals(p.Lat, p.Lon)
}

// setPoint returns the point as it was sent, which is what the primary's answer
// is stored for. The query has it wrapped, as a panned map means it.
func (f *Form) setPoint(latName, lat, lonName, lon string) (sent geocode.Point) {
	sent = geocode.Point{Lat: f.Degrees(latName, lat, 90), Lon: f.Degrees(lonName, lon, 180)}
	f.Query.Point, f.Typed, f.Subject = Wrap(sent), lat+","+lon, writePair(sent, LatLon)
	f.NativeOnly = f.NativeOnly || math.Abs(sent.Lat) > 90 // likelier a mistake than a way over the pole
	return sent
}

// Wrap brings a point back into range, around the earth and over the poles.
func Wrap(p geocode.Point) geocode.Point {
	tidy := func(degrees float64) float64 { return math.Round(degrees*1e10) / 1e10 } // 9.5221, not 9.522100000000023
	if math.Abs(p.Lat) > 90 {
		if p.Lat = math.Remainder(p.Lat, 360); math.Abs(p.Lat) > 90 {
			p.Lat, p.Lon = math.Copysign(180, p.Lat)-p.Lat, p.Lon+180
		}
		p.Lat = tidy(p.Lat)
	}
	if math.Abs(p.Lon) > 180 {
		p.Lon = tidy(math.Remainder(p.Lon, 360))
	}
	return p
}

// Degrees parses the text of a parameter that was read already.
func (f *Form) Degrees(name, text string, limit float64) float64 {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	// Only Go reads 0x1p2 as 4. The primary's answer to it must not be stored as that to 4.
	case err != nil && !errors.Is(err, strconv.ErrRange), strings.ContainsAny(text, "xX_"):
		f.Unreadable = true
	case math.IsNaN(value) || math.IsInf(value, 0) || f.Strict && math.Abs(value) > limit:
		f.refuse(name, fmt.Sprintf("must be between %g and %g", -limit, limit))
	}
	return value
}

// Box reads west,south,east,north.
func (f *Form) Box(name string) {
	text := f.One(name)
	if text == "" {
		return
	}
	edges := strings.SplitN(text, ",", 5)
	if len(edges) != 4 {
		f.Unreadable = true
		return
	}
	f.SetBox(geocode.Box{
		West: f.Degrees(name, edges[0], 180), South: f.Degrees(name, edges[1], 90),
		East: f.Degrees(name, edges[2], 180), North: f.Degrees(name, edges[3], 90),
	})
	if f.impossible != nil && f.impossible.Param == name {
		f.impossible.Problem = "must be west,south,east,north in degrees: longitudes between -180 and 180, latitudes between -90 and 90"
	}
}

// SetBox filters by a box that was read edge by edge.
func (f *Form) SetBox(box geocode.Box) {
	if !onEarth(box) {
		f.NativeOnly = true // a zoomed-out map's, which geocoders crop, wrap or refuse
		return
	}
	f.Query.Box = &box
	f.Unreadable = f.Unreadable || box.South > box.North
}

// Countries reads lists of codes or names. One that it does not know may still mean
// something to the primary, so it is a filter that cannot be translated.
func (f *Form) Countries(lists ...string) {
	var codes []string
	for _, list := range lists {
		if list == "" {
			continue
		}
		for text := range strings.SplitSeq(list, ",") {
			code := ReadCountry(text)
			if text == "" {
				continue
			} else if code == "" {
				f.NativeOnly = true
				return
			}
			if !slices.Contains(codes, code) {
				codes = append(codes, code)
			}
		}
	}
	f.Query.Countries = codes
}

// Language reads a tag, or a list as in Accept-Language. It is best effort, so never an error.
func (f *Form) Language(name string) {
	text := f.One(name)
	f.Prefer(text)
	f.Narrowed = f.Narrowed || text != "" && f.Query.Language == "" // the primary may make more of it
}

// Limit reads the most results that are wanted.
func (f *Form) Limit(name string) {
	if text := f.One(name); text != "" {
		limit, err := strconv.Atoi(text)
		f.Query.Limit = limit
		f.Unreadable = f.Unreadable || err != nil || limit < 0
	}
}

// LimitOrOne is [Form.Limit] for a geocoder that takes any lower number for 1.
func (f *Form) LimitOrOne(name string) {
	if text := f.One(name); text != "" {
		limit, err := strconv.Atoi(strings.TrimSpace(text))
		f.Query.Limit, f.Unreadable = max(limit, 1), f.Unreadable || err != nil
	}
}

func (f *Form) crs(name string) {
	if name == "" {
		return
	}
	f.Query.CRS = f.One(name)
	f.TypedCRS = cmp.Or(f.Query.CRS, f.TypedCRS)
	// As typed: a primary that does not know epsg:3857 may answer it in degrees.
	f.Respell(name, f.TypedCRS)
	if _, ok := geocode.ParseCRS(f.Query.CRS); !ok {
		f.Unwritable = true
	}
}

// Named reads the parameters of the mesh dialect, or of a custom one, which has other names for them.
func (f *Form) Named(names *Params) { f.named(names, LatLon) }

func (f *Form) named(names *Params, pointOrder string) {
	switch f.Query.Operation {
	case geocode.Search:
		f.Query.Address = geocode.Address{
			Street: f.Text(names.Street), City: f.Text(names.City),
			State: f.Text(names.State), PostalCode: f.Text(names.PostalCode),
		}
		f.TextOrParts(names.Text)
	case geocode.Autocomplete:
		f.Query.Text = f.Text(names.Text)
	case geocode.Reverse:
		if names.Point != "" {
			f.Pair(names.Point, pointOrder)
		} else {
			f.Point(names.Lat, names.Lon)
		}
	case geocode.Resolve:
		f.ID(names.ID)
	}
	f.Countries(f.One(names.Country))
	f.Box(names.BBox)
	f.Language(names.Lang)
	f.Limit(names.Limit)
	f.crs(names.CRS)
	f.Filters(names.Filters...)
	f.Private(names.Key)
}
