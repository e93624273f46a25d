package procmsg

import (
	"slices"
	"time"

	modev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geoproc/geoproc/internal/exchange"
)

// Response is a ProcessingResponse. It has one of Phase, Status and MoreTime.
type Response struct {
	Phase    Phase         // lets that phase go on
	Status   int           // answers the request without forwarding it
	MoreTime time.Duration // restarts Envoy's wait for either

	Set      exchange.Header // a name that repeats is appended
	Remove   []string
	Replaces bool // the phase's body, with Body
	Body     []byte

	Asks     Phase  // to be shown too: RequestBody, ResponseHeaders or ResponseBody
	Metadata []byte // an encoded Struct, for Envoy's other filters
}

// immediateResponse is the field that has a Status.
const immediateResponse = 7

// Encode returns the message in two parts, to be sent one after the other. A body of
// shareFrom bytes or more is the second, and no copy: it follows as another
// message, which the receiver merges into the first.
func (r *Response) Encode(shareFrom int) (head, body []byte) {
	inline := r.Body
	if len(inline) >= shareFrom {
		inline, body = nil, inline
	}

	size := 48 + len(inline) + len(r.Metadata)
	for _, field := range r.Set {
		size += 8 + len(field.Name) + len(field.Value)
	}
	b := builder{make([]byte, 0, size)}
	switch {
	case r.MoreTime > 0:
		b.message(10, func() { // override_message_timeout
			b.number(1, uint64(r.MoreTime/time.Second)) //nolint:gosec // It is positive.
			b.number(2, uint64(r.MoreTime%time.Second)) //nolint:gosec // So is this.
		})
	case r.Status != 0:
		b.message(immediateResponse, func() { r.writeImmediate(&b, inline) })
	default:
		b.message(protowire.Number(r.Phase), func() {
			if r.Replaces || len(r.Set)+len(r.Remove) > 0 {
				b.message(1, func() { r.writeCommon(&b, inline) }) // response
			}
		})
	}
	if r.Metadata != nil {
		b.bytes(8, r.Metadata) // dynamic_metadata
	}
	if r.Asks != 0 {
		b.message(9, func() { r.writeMode(&b) }) // mode_override
	}
	if body != nil {
		b.out = append(b.out, LeadingTo(len(body), r.pathToBody()...)...)
	}
	return b.out, body
}

func (r *Response) pathToBody() []protowire.Number {
	if r.Status != 0 {
		return []protowire.Number{immediateResponse, 3} // body
	}
	return []protowire.Number{protowire.Number(r.Phase), 1, 3, 1} // response, body_mutation, body
}

// writeImmediate writes an ImmediateResponse.
func (r *Response) writeImmediate(b *builder, body []byte) {
	b.message(1, func() { b.number(1, uint64(r.Status)) }) //nolint:gosec // It has three digits.
	b.message(2, func() { r.writeMutation(b) })
	b.bytes(3, body)
	b.text(5, "geoproc") // details, for access logs
}

// writeCommon writes a CommonResponse.
func (r *Response) writeCommon(b *builder, body []byte) {
	if r.Replaces && r.Phase == ResponseHeaders {
		b.number(1, uint64(procv3.CommonResponse_CONTINUE_AND_REPLACE))
	}
	b.message(2, func() { r.writeMutation(b) })
	if r.Replaces {
		b.message(3, func() { b.bytes(1, body) })
	}
}

// writeMutation writes a HeaderMutation. ext_proc reads only raw_value, and only the older append flag.
func (r *Response) writeMutation(b *builder) {
	for i, field := range r.Set {
		b.message(1, func() { // set_headers
			b.message(1, func() { // header
				b.text(1, field.Name)
				b.text(3, field.Value)
			})
			if slices.ContainsFunc(r.Set[:i], func(earlier exchange.Field) bool { return earlier.Name == field.Name }) {
				b.message(2, func() { b.number(1, 1) }) // append
			}
		})
	}
	for _, name := range r.Remove {
		b.text(2, name) // remove_headers
	}
}

// writeMode writes a ProcessingMode, which replaces the whole of the filter's.
func (r *Response) writeMode(b *builder) {
	// BUFFERED would turn a body over Envoy's buffer limit into a 413 or a 500.
	const buffered = uint64(modev3.ProcessingMode_BUFFERED_PARTIAL)
	if r.Asks == ResponseBody {
		b.number(4, buffered) // response_body_mode
		return
	}
	// A route with the repeat filter skips response headers unless they are asked for.
	b.number(2, uint64(modev3.ProcessingMode_SEND)) // response_header_mode
	if r.Asks == RequestBody {
		b.number(3, buffered) // request_body_mode
	}
}
