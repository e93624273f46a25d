package dialect

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/exchange"
)

// Verbatim is a [Reader] with formats which no [Front] writes, such as XML.
// A backup's reply in one of them is judged, and then passed on as it is.
type Verbatim interface {
	// ReadVerbatim returns the best place in the body of a 200, or nil for none.
	// An error inside it is a [*Failure].
	ReadVerbatim(req Request, body []byte) (*geocode.Candidate, error)
}

// Disowner is a [Front] whose [Verbatim] replies hold what is one server's own, such as its ids.
type Disowner interface {
	// Disown returns a backup's reply as it may stand in for the primary's.
	Disown(reply []byte) []byte
}

// NotFounder is a [Front] whose "not found" may have another status than 200.
type NotFounder interface {
	NotFoundStatus(req Request) int
}

const (
	verbatimFormat = "verbatim" // of a result whose one candidate has the whole reply for its Raw
	scriptType     = "application/javascript; charset=utf-8"
)

// callbackPattern is a function's name. Anything more would be the caller's code, run as the geocoder's.
var callbackPattern = regexp.MustCompile(`^[\pL_$][\pL\d_$]*(\.[\pL_$][\pL\d_$]*)*$`)

// JSONP reads the name of a function to wrap the reply in. It comes after [Form.Verbatim].
func (f *Form) JSONP(name string) {
	callback := f.One(name)
	if callback == "" {
		return
	}
	delete(f.Known, name) // a backup is asked for JSON
	switch {
	case !callbackPattern.MatchString(callback):
		f.verbatimType = ""
	case !f.Unwritable || f.verbatimType == JSONType:
		f.callback = callback
	}
	f.Unwritable = true
}

// Verbatim notes that the reply is to be in a format that only a backup of the same dialect writes.
func (f *Form) Verbatim(contentType string) { f.Unwritable, f.verbatimType = true, contentType }

// WritableBy reports whether a backup of that dialect can answer in the format that was asked for.
func (r Request) WritableBy(dialect string) bool {
	return !r.Unwritable || dialect == r.Dialect && r.callback+r.verbatimType != ""
}

// readVerbatim leaves errors, which are JSON in any format, to [Classify].
func readVerbatim(back Reader, req Request, status int, body []byte) (geocode.Result, *Failure) {
	if reader, ok := back.(Verbatim); ok && status == http.StatusOK {
		switch best, err := reader.ReadVerbatim(req, body); {
		case err == nil && best == nil:
			return geocode.Result{}, nil
		case err == nil:
			best.Raw = body
			return geocode.Result{Candidates: []geocode.Candidate{*best}, Dialect: verbatimFormat}, nil
		}
	}
	result, failure := Classify(back, req, status, body)
	if len(result.Candidates) > 0 {
		return geocode.Result{}, &Failure{Reason: geocode.ReasonMalformed} // not the format that was asked for
	}
	return result, failure
}

// faultInOtherFormat finds an error inside JSONP or XML.
func faultInOtherFormat(d Reader, req Request, status int, reply []byte) (reason geocode.Reason) {
	if open, end := bytes.IndexByte(reply, '('), bytes.LastIndexByte(reply, ')'); req.callback != "" && open >= 0 && end > open && IsJSON(reply[open+1:end]) {
		reason = d.Fault(req, status, reply[open+1:end])
	} else if reader, ok := d.(Verbatim); ok && req.verbatimType != "" {
		_, err := reader.ReadVerbatim(req, reply)
		if failure, ok := errors.AsType[*Failure](err); ok {
			reason = failure.Reason
		}
	}
	if reason == NotFound {
		return "" // that would make it an answer to store
	}
	return reason
}

// Render is [Front.WriteReply] in any format that the answer's backup is [Request.WritableBy], with its status.
func Render(front Front, req Request, answer Answer) (_ exchange.Reply, err error) {
	var contentType string
	var body []byte
	if answer.Dialect == verbatimFormat && len(answer.Candidates) > 0 {
		contentType, body = req.verbatimType, answer.Candidates[0].Raw
		if d, ok := front.(Disowner); ok {
			body = d.Disown(body)
		}
	} else {
		req.Unwritable = req.Unwritable && (req.callback == "" || req.verbatimType != "")
		contentType, body, err = front.WriteReply(req, answer)
	}
	if req.callback != "" {
		contentType, body = scriptType, fmt.Appendf(nil, "%s(%s)", req.callback, body)
	}
	reply := exchange.Reply{Status: http.StatusOK, Header: exchange.Header{{Name: "content-type", Value: contentType}}, Body: body}
	if other, ok := front.(NotFounder); ok && len(answer.Candidates) == 0 {
		reply.Status = other.NotFoundStatus(req)
	}
	return reply, err
}
