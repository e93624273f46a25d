package sidecar

import (
	"strings"
	"testing"
	"unsafe"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc/encoding"
	"google.golang.org/protobuf/proto"

	"github.com/geoproc/geoproc/internal/procmsg"
)

func TestALargeBodyIsSentWithoutACopy(t *testing.T) {
	codec := sharingCodec{encoding.GetCodecV2("proto")}
	for _, size := range []int{1, largeField} {
		text := strings.Repeat("x", size)
		body := unsafe.Slice(unsafe.StringData(text), size)
		var check authv3.CheckResponse
		var processing procv3.ProcessingResponse
		for into, message := range map[proto.Message]any{
			&check:      &authv3.CheckResponse{HttpResponse: &authv3.CheckResponse_DeniedResponse{DeniedResponse: &authv3.DeniedHttpResponse{Body: text}}},
			&processing: &procmsg.Response{Status: 200, Body: body},
		} {
			sent, err := codec.Marshal(message)
			if err != nil || codec.Unmarshal(sent, into) != nil {
				t.Fatalf("%T cannot be read back: %v", message, err)
			}
			if shared := &sent[len(sent)-1].ReadOnlyData()[0] == &body[0]; shared != (size == largeField) {
				t.Errorf("%T with %d bytes: shared is %v", message, size, shared)
			}
		}
		if check.GetDeniedResponse().GetBody() != text || string(processing.GetImmediateResponse().GetBody()) != text {
			t.Errorf("a body of %d bytes changed on its way", size)
		}
	}
}
