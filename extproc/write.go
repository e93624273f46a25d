package extproc

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/procmsg"
	"github.com/geoproc/geoproc/internal/wire"
)

// The metadata by which the manifests' mapper knows a reply of geoproc's. It is never modified.
var (
	replyMark = &structpb.Struct{Fields: map[string]*structpb.Value{wire.ReplyMark: structpb.NewBoolValue(true)}}
	ownReply  = encoded(map[string]*structpb.Value{wire.ReplyNamespace: structpb.NewStructValue(replyMark)})
)

func encoded(fields map[string]*structpb.Value) []byte {
	raw, _ := proto.Marshal(&structpb.Struct{Fields: fields}) // it fails only on text that is not UTF-8
	return raw
}

// immediately answers a request without forwarding it.
func immediately(d *exchange.Decision) *procmsg.Response {
	return &procmsg.Response{Status: cmp.Or(d.Reply.Status, http.StatusOK), Set: d.Reply.Header, Body: d.Reply.Body, Metadata: replyMetadata(d.Repeat)}
}

// replyMetadata speaks to the mapper and the Lua filter. Unlike a header, no upstream can forge it and no caller sees it.
func replyMetadata(repeat *exchange.Repeat) []byte {
	if repeat == nil {
		return ownReply
	}
	return encoded(map[string]*structpb.Value{
		wire.ReplyNamespace: structpb.NewStructValue(replyMark),
		wire.RepeatNamespace: structpb.NewStructValue(&structpb.Struct{Fields: map[string]*structpb.Value{
			"ms":       structpb.NewNumberValue(float64(repeat.For.Milliseconds())),
			"keyed_by": structpb.NewStringValue(repeat.KeyedBy),
		}}),
	})
}

// ofOldBody lists the headers that would be false of a replacement. The others
// stay, because the route's own additions are among them. The length cannot be
// corrected instead: in BUFFERED_PARTIAL Envoy ignores a new one, and then
// answers 500 for the mismatch.
var ofOldBody = []string{
	"accept-ranges", "age", "cache-control", "content-digest", "content-disposition", "content-encoding",
	"content-language", "content-length", "content-location", "content-md5", "content-range", "digest", "etag", "expires",
	"last-modified", "link", "location", "repr-digest", "retry-after", "trailer",
	"x-envoy-overloaded", "x-envoy-ratelimited",
}

// conclude carries out a decision on a response that has these headers.
func conclude(phase procmsg.Phase, d *exchange.Decision, old exchange.Header) *procmsg.Response {
	if d.Reply == nil {
		return &procmsg.Response{Phase: phase, Set: d.Set, Remove: d.Remove}
	}
	// An immediate response would skip the response filters here, and lose CORS.
	reply := &procmsg.Response{
		Phase: phase, Replaces: true, Body: d.Reply.Body,
		Set: slices.Concat(d.Reply.Header, exchange.Header{{Name: ":status", Value: strconv.Itoa(d.Reply.Status)}}),
	}
	for _, field := range old {
		if slices.Contains(ofOldBody, field.Name) {
			reply.Remove = append(reply.Remove, field.Name)
		}
	}
	return reply
}
