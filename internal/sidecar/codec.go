package sidecar

import (
	"unsafe"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geoproc/geoproc/internal/procmsg"
)

// largeField is the size from which a field is not worth copying.
const largeField = 16 << 10

// sharingCodec is the protobuf codec, and [procmsg]'s for ext_proc. It sends a large body
// from where it lies, so that a crowd of duplicates holds one copy and not one each.
type sharingCodec struct{ encoding.CodecV2 }

func (c sharingCodec) Unmarshal(data mem.BufferSlice, v any) error {
	if request, ok := v.(*procmsg.Request); ok {
		return request.Decode(data.Materialize())
	}
	return c.CodecV2.Unmarshal(data, v)
}

func (c sharingCodec) Marshal(v any) (mem.BufferSlice, error) {
	switch message := v.(type) {
	case *procmsg.Response:
		head, body := message.Encode(largeField)
		if body == nil {
			return mem.BufferSlice{mem.SliceBuffer(head)}, nil
		}
		return mem.BufferSlice{mem.SliceBuffer(head), mem.SliceBuffer(body)}, nil
	case *authv3.CheckResponse:
		return c.marshalCheck(message)
	default:
		return c.CodecV2.Marshal(v)
	}
}

// marshalCheck takes a large body out of the response, and sends it as [procmsg.Response.Encode] does.
func (c sharingCodec) marshalCheck(response *authv3.CheckResponse) (mem.BufferSlice, error) {
	denied := response.GetDeniedResponse()
	text := denied.GetBody()
	if len(text) < largeField {
		return c.CodecV2.Marshal(response)
	}
	denied.Body = ""
	rest, err := c.CodecV2.Marshal(response)
	body := unsafe.Slice(unsafe.StringData(text), len(text)) //nolint:gosec // It is only read.
	return append(rest, mem.SliceBuffer(procmsg.LeadingTo(len(body), deniedBody...)), mem.SliceBuffer(body)), err
}

// deniedBody is the path to a CheckResponse's denied_response.body.
var deniedBody = []protowire.Number{2, 3}
