package dialect

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/geoproc/geoproc/geocode"
)

var pairPattern = regexp.MustCompile(`^\s*[-+]?\d*\.?\d+\s*,\s*[-+]?\d*\.?\d+\s*$`)

// ReadRequest tells the operations on one path apart by their parameters.
func (d *Described) ReadRequest(path string, params url.Values) (*Request, error) {
	sharing := d.endpointsAt(path)
	if sharing == nil {
		return nil, ErrUnreadable
	}
	if sharing[0].asksInPath() {
		var ok bool
		if params, ok = sharing[0].withPathText(path, params); !ok {
			return nil, ErrUnreadable
		}
	}
	if len(sharing) > 1 {
		sharing = slices.DeleteFunc(sharing, func(e *endpoint) bool { return !slices.ContainsFunc(e.subject(), params.Has) })
	}
	switch {
	case len(sharing) == 1:
		return d.Form(sharing[0].operation, path, params).Done()
	case len(sharing) == 2 && sharing[1].textOrPoint(sharing[0]):
		return d.TextOrPoint(path, params).Done()
	}
	return nil, ErrUnreadable
}

// endpointsAt returns those that share the first described path which fits.
func (d *Described) endpointsAt(path string) (sharing []*endpoint) {
	for _, e := range d.endpoints {
		fits := e.Path == path || e.asksInPath() && Path{Pattern: e.pattern}.Matches(path) // any other * is itself
		if fits && (sharing == nil || sharing[0].Path == e.Path) {
			sharing = append(sharing, e)
		}
	}
	return sharing
}

// withPathText adds what {q} stands for to the params.
func (e *endpoint) withPathText(path string, params url.Values) (_ url.Values, ok bool) {
	start, end, _ := strings.Cut(e.Path, inPath)
	escaped := path[len(start) : len(path)-len(end)]
	text, err := url.PathUnescape(escaped)
	// A server may take these for another resource, or for parameters.
	if err != nil || strings.ContainsAny(escaped, "/;") || params.Has(inPath) {
		return nil, false
	}
	all := url.Values{inPath: {text}}
	maps.Copy(all, params)
	return all, true
}

// Form reads what is described of an operation. A vendor's folder reads the rest from it.
func (d *Described) Form(op geocode.Operation, path string, params url.Values) *Form {
	e := d.endpoint(op)
	f := NewForm(d.name, op, params)
	f.Path = path
	f.named(&e.names, e.PointOrder)
	if e.sendsJSON {
		f.NativeOnly = f.NativeOnly || e.hasUnreadList(f)
	}
	return f
}

// TextOrPoint is [Described.Form] where one parameter holds either: two numbers are a point.
func (d *Described) TextOrPoint(path string, params url.Values) *Form {
	if !pairPattern.MatchString(params.Get(d.endpoint(geocode.Reverse).names.Point)) {
		return d.Form(geocode.Search, path, params)
	}
	f := d.Form(geocode.Reverse, path, params)
	if f.impossible != nil || f.Subject != writePair(f.Query.Point, LatLon) {
		f.impossible, f.Unreadable = nil, true // the primary may take it for text
	}
	return f
}

// hasUnreadList reports whether the JSON has more than was read at a described
// place: a list or an object there, or more items beside a described one. It
// may be a list of countries, which no backup should do without.
func (e *endpoint) hasUnreadList(f *Form) bool {
	for _, s := range e.Body.settings() {
		parent := pointer(s.value).list() + "/"
		for name := range f.params {
			if strings.HasPrefix(name, parent) && !f.Known.Has(name) && name != e.names.Key {
				return true
			}
		}
	}
	return false
}
