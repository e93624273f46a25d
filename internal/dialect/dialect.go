// Package dialect says what geoproc must know of a geocoder, to take its
// requests and replies to and from one [geocode.Query] and one [geocode.Result].
//
// Each geocoder is a folder below this one that exports a [Spec], and package
// registry lists them. Here is what they share: [Form] reads a request,
// [CallParams] writes one, [Classify] judges a reply, the Read functions take
// it apart, and [Place] and [Object] write one. [Custom] describes a geocoder
// without code.
package dialect

import (
	"errors"
	"net/url"

	"github.com/geoproc/geoproc/geocode"
)

// The limits on what is read.
const (
	MaxAddressLength = 1024     // characters
	maxTextSize      = 16 << 10 // bytes, where the primary may take more than that
	MaxReplySize     = 1 << 20  // bytes
	MaxJSONDepth     = 64
)

// Front is a dialect that callers speak: the primary's, or the tier's. It is
// safe for concurrent use.
type Front interface {
	Reader
	// Name is the dialect's name in the config.
	Name() string
	// Paths are the dialect's operations. It is called for every request.
	Paths() []Path
	// ReadRequest reads a request to one of them, or an [Item]. The path is
	// escaped. A POST's body is among the params: a form's fields by name, and
	// each scalar of JSON, as text, by its pointer, such as /address/text. It
	// returns an [*InputError] for input that can never be right, and
	// [ErrUnreadable] for anything else that it cannot read.
	ReadRequest(path string, params url.Values) (*Request, error)
	// WriteReply writes another provider's answer, which may be empty, as this
	// dialect's geocoder would have. It fails rather than mislabel a coordinate.
	WriteReply(req Request, answer Answer) (contentType string, body []byte, err error)
}

// Historian is a [Front] whose replies tell how they were got.
type Historian interface {
	// WithHistory returns a body from WriteReply with another history in it.
	WithHistory(body []byte, fallbackReason geocode.Reason, attempts []geocode.Attempt) []byte
}

// ErrorWriter is a [Front] whose stock clients cannot read a problem body.
type ErrorWriter interface {
	// WriteError writes an error of geoproc's own as the geocoder would have.
	WriteError(Problem) (status int, contentType string, body []byte)
}

// Problem is an error of geoproc's own. It holds nothing that the caller sent.
type Problem struct {
	Status int    // 400 or 422 for the caller's mistake, 429 for a limit, 5xx if nobody could answer
	Detail string // one sentence
}

// Back is a dialect that a backup speaks. It is safe for concurrent use.
type Back interface {
	Reader
	// Refuses returns why the geocoder cannot answer req, or "" if it can.
	Refuses(req Request) geocode.Reason
	// WriteCall puts a request that was not refused into the geocoder's words.
	WriteCall(req Request, apiKey string) Call
}

// ErrUnreadable marks a request that is the primary's to judge.
var ErrUnreadable = errors.New("request not understood")

// InputError is input that no geocoder could answer. It never holds the input.
type InputError struct {
	Param   string
	Problem string // follows the name, as in "must be between -90 and 90"
}

func (e *InputError) Error() string { return e.Param + " " + e.Problem }

// Request is a caller's request, understood.
type Request struct {
	Query   geocode.Query
	Dialect string
	// Path is as it was sent, in a dialect whose own backups are called at the same one.
	Path string

	// Known holds the dialect's own parameters as they were sent, less
	// credentials and those meant for the primary alone. A backup of the same
	// dialect gets them all.
	Known url.Values
	// Canonical holds every parameter, known or not, spelt so that equal
	// requests are equal.
	Canonical url.Values

	// Subject is what is asked about, in canonical form and alike in every
	// dialect: the text, the address's parts, the point or the id.
	Subject string
	// SubjectParams names those in Canonical that hold nothing but the text, a part of the address, or the point.
	SubjectParams []string
	// Typed is the subject as the caller spelt it, and TypedCRS the CRS, with
	// EPSG:4326 for none. They make up the idempotency key.
	Typed, TypedCRS string

	// Narrowed is set by a filter or an unknown parameter: the answer may not
	// be the one that the bare subject gets.
	Narrowed bool
	// NativeOnly is set by a filter that Query cannot express, which only a
	// backup of the same dialect can honour.
	NativeOnly bool
	// Unwritable is set when WriteReply cannot give what was asked for, such
	// as an unknown CRS or XML. Only a backup that it is [Request.WritableBy] is asked.
	Unwritable bool
	// LaterPage is set if the caller has had the best results, and asks for more.
	LaterPage bool
	// Portable is set for an id that every server of the dialect knows.
	Portable bool
	// Territories says whether the countries that are asked for include theirs.
	Territories Filing
	// SuggestPoints is set if the caller expects coordinates even of a suggestion.
	SuggestPoints bool
	// Permanent is set if the request itself buys the right to store its answer.
	Permanent bool

	languages              Languages
	callback, verbatimType string
}

// NeedsPoints is false where the caller expects suggestions without coordinates.
func (r Request) NeedsPoints() bool {
	return r.Query.Operation != geocode.Autocomplete || r.SuggestPoints
}

// Answer is a result, with the story of how it was got.
type Answer struct {
	geocode.Result
	Provider       string
	FallbackReason geocode.Reason
	Attempts       []geocode.Attempt
}

// Failure is a call that gave no result. It holds no URL, key or address.
type Failure struct {
	Reason  geocode.Reason
	Status  int  // of the HTTP reply, unless there was none or it was 200
	Lasting bool // trying again soon cannot help
	// Unrecognised marks a 200 of JSON that does not have a [Loose] dialect's
	// shape, and no top-level error either. It may be stored.
	Unrecognised bool
}

func (f *Failure) Error() string { return string(f.Reason) }
