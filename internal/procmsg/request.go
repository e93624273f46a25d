package procmsg

import (
	"errors"
	"math"
	"strings"
	"unsafe"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/wire"
)

// Request is a ProcessingRequest: one phase of an exchange, as Envoy shows it.
type Request struct {
	Phase Phase
	End   bool // nothing follows in this direction

	Method, Path, Authority, Status string // the pseudo-headers

	Header   exchange.Header // the ordinary ones
	Body     []byte
	Metadata *corev3.Metadata // nil if there is none
	Attributes
}

// Attributes say how a response came about.
type Attributes struct {
	Flags   int64
	Details string
	Tries   int
}

// attributesKey is the same whatever the filter is called.
const attributesKey = "envoy.filters.http.ext_proc"

// sharedUpTo is the size of the largest message whose headers are not copied.
// One that is stored keeps all the rest in memory.
const sharedUpTo = 2 << 10

var errMalformed = errors.New("malformed ProcessingRequest")

// Decode reads a message, and keeps data, which nobody may change afterwards.
func (r *Request) Decode(data []byte) error {
	var broken bool
	for f := (fields{rest: data, broken: &broken}); f.next(); {
		switch phase := Phase(f.number - 1); {
		case phase == RequestHeaders, phase == ResponseHeaders: // HttpHeaders
			r.Phase = phase
			r.readHeaders(f.inner(), len(data) <= sharedUpTo)
		case phase == RequestBody, phase == ResponseBody: // HttpBody
			r.Phase = phase
			r.readBody(f.inner())
		case phase == RequestTrailers, phase == ResponseTrailers:
			r.Phase = phase
		case f.number == 8 && len(f.value) > 0: // metadata_context
			r.Metadata = new(corev3.Metadata)
			broken = broken || proto.Unmarshal(f.value, r.Metadata) != nil
		case f.number == 9: // attributes
			if key, attributes := f.pair(); string(key) == attributesKey {
				r.readAttributes(attributes)
			}
		}
	}
	if broken {
		return errMalformed
	}
	return nil
}

func (r *Request) readHeaders(message fields, shared bool) {
	for message.next() {
		switch message.number {
		case 1: // headers, a HeaderMap
			count := 0
			for all := message.inner(); all.next(); {
				count++
			}
			r.Header = make(exchange.Header, 0, count)
			for all := message.inner(); all.next(); {
				r.add(readHeader(all.inner(), shared))
			}
		case 3: // end_of_stream
			r.End = message.flag()
		}
	}
}

// readHeader reads a HeaderValue, which has its text in value (2) or in raw_value (3).
func readHeader(message fields, shared bool) (name, value string) {
	for message.next() {
		switch text := unsafe.String(unsafe.SliceData(message.value), len(message.value)); { //nolint:gosec // See Decode.
		case message.number == 1:
			name = text
		case message.number <= 3 && text != "":
			value = text
		}
	}
	if !shared {
		return strings.Clone(name), strings.Clone(value)
	}
	return name, value
}

func (r *Request) add(name, value string) {
	switch {
	case !strings.HasPrefix(name, ":"):
		r.Header = r.Header.With(name, value)
	case name == ":method":
		r.Method = value
	case name == ":path":
		r.Path = value
	case name == ":authority":
		r.Authority = value
	case name == ":status":
		r.Status = value
	}
}

func (r *Request) readBody(message fields) {
	for message.next() {
		switch message.number {
		case 1: // body
			r.Body = message.value[:len(message.value):len(message.value)]
		case 2: // end_of_stream
			r.End = message.flag()
		}
	}
}

// readAttributes takes a Struct.
func (a *Attributes) readAttributes(message fields) {
	for message.next() {
		name, value := message.pair()
		for value.next() {
			bits, _ := protowire.ConsumeFixed64(value.value)
			switch number, text := value.number == 2, value.number == 3; {
			case number && string(name) == wire.AttrFlags:
				a.Flags = int64(math.Float64frombits(bits))
			case number && string(name) == wire.AttrTries:
				a.Tries = int(math.Float64frombits(bits))
			case text && string(name) == wire.AttrDetails:
				a.Details = string(value.value)
			}
		}
	}
}
