// Package hosted is what the vendors' dialects share.
package hosted

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
)

// Done is [dialect.Form.Done], but refuses nothing. A vendor says best why it does.
func Done(f *dialect.Form) (*dialect.Request, error) {
	req, err := f.Done()
	if err != nil {
		return nil, dialect.ErrUnreadable
	}
	return req, nil
}

// Address is what a search asks for: free text, parts or both.
type Address struct {
	Text                                                       string
	Street, District, City, County, State, PostalCode, Country string
}

// Ask makes a the subject. What a query has no parts for becomes one line of
// text, so that a backup gets the whole question.
func (a Address) Ask(f *dialect.Form) {
	var typed, canonical []string
	for _, part := range []string{a.Text, a.Street, a.District, a.City, a.County, a.State, a.PostalCode, a.Country} {
		if part = strings.TrimSpace(part); part != "" {
			typed, canonical = append(typed, part), append(canonical, geocode.Canonical(part))
		}
	}
	f.Typed, f.Subject = strings.Join(typed, ", "), strings.Join(canonical, ", ")
	switch {
	case a == Address{Text: a.Text}:
		f.Query.Text, f.Typed = a.Text, a.Text
		return
	case a.Text+a.District+a.County != "":
		f.Query.Text = f.Typed
	default:
		f.Query.Address = geocode.Address{Street: a.Street, City: a.City, State: a.State, PostalCode: a.PostalCode, Country: a.Country}
	}
	f.Narrowed = true
	if code, ok := geocode.ParseCountry(a.Country); ok && f.Query.Countries == nil {
		f.Query.Countries = []string{code}
	}
}

// Pairs reads a parameter that lists names and text, such as a:1|b:2, in any
// order. A name that is not among the known is a filter that cannot be translated.
func Pairs(f *dialect.Form, param, between, within string, known ...string) url.Values {
	list, pairs := f.One(param), url.Values{}
	if list == "" {
		return pairs
	}
	var canonical []string
	for pair := range strings.SplitSeq(list, between) {
		if pair == "" { // as after a final separator
			canonical = append(canonical, "")
			continue
		}
		name, typed, ok := strings.Cut(pair, within)
		text := geocode.Canonical(typed)
		// NFC turns a Greek question mark into a semicolon.
		f.Unreadable = f.Unreadable || !ok || !utf8.ValidString(typed) || strings.Contains(text, between)
		f.NativeOnly = f.NativeOnly || !slices.Contains(known, strings.TrimSpace(name))
		if canonical = append(canonical, name+within+text); text != "" {
			pairs.Add(strings.TrimSpace(name), typed)
		}
	}
	// Of one name's values, a vendor may heed only the first or the last.
	slices.SortStableFunc(canonical, func(a, b string) int {
		a, _, _ = strings.Cut(a, within)
		b, _, _ = strings.Cut(b, within)
		return strings.Compare(a, b)
	})
	f.Respell(param, strings.Join(canonical, between))
	return pairs
}

// Once leaves the request to its own dialect if one of the pairs has two values.
func Once(f *dialect.Form, pairs url.Values) {
	for _, values := range pairs {
		f.NativeOnly = f.NativeOnly || len(slices.Compact(slices.Clone(values))) > 1
	}
}

// IsPoint reports whether text is two numbers and a comma.
func IsPoint(text string) bool {
	first, second, _ := strings.Cut(text, ",")
	isNumber := func(text string) bool {
		_, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		return err == nil
	}
	return isNumber(first) && isNumber(second)
}

// FilterUnless reads a switch that narrows the answer, unless it has its default.
func FilterUnless(f *dialect.Form, name, byDefault string) {
	if !strings.EqualFold(f.One(name), byDefault) {
		f.Filters(name)
	}
}

// Offset reads how many results to skip.
func Offset(f *dialect.Form, name string) {
	FilterUnless(f, name, "0")
	f.LaterPage = strings.Trim(f.One(name), "0") != ""
}

// Session reads a token that groups calls for billing. It has no bearing on the answer.
func Session(f *dialect.Form, name string) {
	f.Private(name)
	delete(f.Canonical, name)
}

// Join makes one part of an address from several, without the space around each.
func Join(separator string, parts ...string) string {
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return dialect.Join(separator, parts...)
}
