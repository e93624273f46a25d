package procmsg

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	modev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
	"pgregory.net/rapid"

	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/wire"
)

var (
	// The sizes are around those at which a length takes another byte.
	anyText = rapid.Custom(func(t *rapid.T) string {
		size := rapid.SampledFrom([]int{0, 0, 0, 100, 120, 16360}).Draw(t, "size")
		return strings.Repeat("x", size) + string(rapid.SliceOfN(rapid.Byte(), 0, 30).Draw(t, "end"))
	})
	anyName   = rapid.SampledFrom([]string{"accept", "content-length", "vary", "x"})
	anyHeader = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) exchange.Field {
		return exchange.Field{Name: anyName.Draw(t, "name"), Value: anyText.Draw(t, "value")}
	}), 0, 5)
)

// generatedRequest is r in Envoy's own types, with some fields that geoproc has no use for.
func generatedRequest(r *Request) *procv3.ProcessingRequest {
	headers := &procv3.HttpHeaders{EndOfStream: r.End, Headers: &corev3.HeaderMap{Headers: []*corev3.HeaderValue{
		{Key: ":scheme", Value: "http"},
		{Key: ":method", Value: r.Method},
		{Key: ":path", RawValue: []byte(r.Path)},
		{Key: ":authority", RawValue: []byte(r.Authority)},
		{Key: ":status", RawValue: []byte(r.Status)},
	}}}
	for _, field := range r.Header {
		headers.Headers.Headers = append(headers.Headers.Headers, &corev3.HeaderValue{Key: field.Name, RawValue: []byte(field.Value)})
	}
	body := &procv3.HttpBody{Body: r.Body, EndOfStream: r.End}
	attributes, _ := structpb.NewStruct(map[string]any{wire.AttrFlags: r.Flags, wire.AttrTries: r.Tries, wire.AttrDetails: r.Details, "other": true})
	others, _ := structpb.NewStruct(map[string]any{wire.AttrTries: 99})

	msg := map[Phase]*procv3.ProcessingRequest{
		0:                {},
		RequestHeaders:   {Request: &procv3.ProcessingRequest_RequestHeaders{RequestHeaders: headers}},
		ResponseHeaders:  {Request: &procv3.ProcessingRequest_ResponseHeaders{ResponseHeaders: headers}},
		RequestBody:      {Request: &procv3.ProcessingRequest_RequestBody{RequestBody: body}},
		ResponseBody:     {Request: &procv3.ProcessingRequest_ResponseBody{ResponseBody: body}},
		RequestTrailers:  {Request: &procv3.ProcessingRequest_RequestTrailers{RequestTrailers: &procv3.HttpTrailers{Trailers: headers.Headers}}},
		ResponseTrailers: {Request: &procv3.ProcessingRequest_ResponseTrailers{ResponseTrailers: &procv3.HttpTrailers{}}},
	}[r.Phase]
	msg.MetadataContext, msg.Attributes = r.Metadata, map[string]*structpb.Struct{attributesKey: attributes, "another filter": others}
	msg.ObservabilityMode, msg.ProtocolConfig = true, &procv3.ProtocolConfiguration{ResponseBodyMode: modev3.ProcessingMode_BUFFERED}
	return msg
}

func TestDecodeReadsWhatEnvoysTypesWrite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Request{Phase: Phase(rapid.Int32Range(0, 6).Draw(t, "phase"))}
		want.Attributes = Attributes{rapid.Int64Range(0, 1<<40).Draw(t, "flags"), rapid.String().Draw(t, "details"), rapid.IntRange(0, 9).Draw(t, "tries")}
		switch want.Phase {
		case RequestHeaders, ResponseHeaders:
			want.Method, want.Path, want.Authority, want.Status = "GET", anyText.Draw(t, "path"), "host", "200"
			want.Header, want.End = anyHeader.Draw(t, "header"), rapid.Bool().Draw(t, "end")
		case RequestBody, ResponseBody:
			want.Body, want.End = []byte(anyText.Draw(t, "body")), rapid.Bool().Draw(t, "end")
		default:
		}
		if rapid.Bool().Draw(t, "metadata") {
			claims, _ := structpb.NewStruct(map[string]any{"sub": "a"})
			want.Metadata = &corev3.Metadata{FilterMetadata: map[string]*structpb.Struct{wire.JWTNamespace: claims}}
		}

		data, _ := proto.Marshal(generatedRequest(&want))
		var got Request
		if err := got.Decode(data); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, protocmp.Transform(), cmp.Comparer(bytes.Equal), cmp.Comparer(slices.Equal[exchange.Header])); diff != "" {
			t.Fatal(diff)
		}
		if err := new(Request).Decode(data[:len(data)-1]); err == nil {
			t.Fatal("a message that was cut was read")
		}
	})
}

func TestAHeaderDoesNotKeepALargeMessageInMemory(t *testing.T) {
	data, _ := proto.Marshal(generatedRequest(&Request{Phase: ResponseHeaders, Header: exchange.Header{
		{Name: "etag", Value: "kept"}, {Name: "x", Value: strings.Repeat("x", sharedUpTo)},
	}}))
	var got Request
	err := got.Decode(data)
	if clear(data); err != nil || got.Header.Get("etag") != "kept" {
		t.Errorf("it lies in the message, or %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for phase := range ResponseTrailers + 1 {
		data, _ := proto.Marshal(generatedRequest(&Request{Phase: phase, Path: "/", Header: exchange.Header{{Name: "a", Value: "b"}}, Body: []byte("{}")}))
		f.Add(data)
		f.Add(data[:len(data)/2])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var generated procv3.ProcessingRequest
		var got Request
		if _ = got.Decode(data); (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, &generated) != nil {
			return
		}
		data, _ = proto.Marshal(&generated)
		got = Request{}
		if err := got.Decode(data); err != nil || got.Phase == ResponseBody && !bytes.Equal(got.Body, generated.GetResponseBody().GetBody()) {
			t.Fatalf("%v was read as %+v: %v", &generated, got, err)
		}
	})
}

// generatedResponse is r in Envoy's own types.
func generatedResponse(r *Response) *procv3.ProcessingResponse {
	if r.MoreTime > 0 {
		return &procv3.ProcessingResponse{OverrideMessageTimeout: durationpb.New(r.MoreTime)}
	}
	mutation := &procv3.HeaderMutation{RemoveHeaders: r.Remove}
	for i, field := range r.Set {
		option := &corev3.HeaderValueOption{Header: &corev3.HeaderValue{Key: field.Name, RawValue: []byte(field.Value)}}
		if slices.IndexFunc(r.Set, func(f exchange.Field) bool { return f.Name == field.Name }) < i {
			option.Append = wrapperspb.Bool(true) //nolint:staticcheck // It is the one that ext_proc reads.
		}
		mutation.SetHeaders = append(mutation.SetHeaders, option)
	}
	var common *procv3.CommonResponse
	if r.Replaces || len(r.Set)+len(r.Remove) > 0 {
		common = &procv3.CommonResponse{HeaderMutation: mutation}
	}
	if r.Replaces {
		common.BodyMutation = &procv3.BodyMutation{Mutation: &procv3.BodyMutation_Body{Body: r.Body}}
	}
	if r.Replaces && r.Phase == ResponseHeaders {
		common.Status = procv3.CommonResponse_CONTINUE_AND_REPLACE
	}
	immediate := &procv3.ImmediateResponse{Status: &typev3.HttpStatus{Code: typev3.StatusCode(r.Status)}, Headers: mutation, Body: r.Body, Details: "geoproc"}

	msg := map[Phase]*procv3.ProcessingResponse{
		0:                {Response: &procv3.ProcessingResponse_ImmediateResponse{ImmediateResponse: immediate}},
		RequestHeaders:   {Response: &procv3.ProcessingResponse_RequestHeaders{RequestHeaders: &procv3.HeadersResponse{Response: common}}},
		ResponseHeaders:  {Response: &procv3.ProcessingResponse_ResponseHeaders{ResponseHeaders: &procv3.HeadersResponse{Response: common}}},
		RequestBody:      {Response: &procv3.ProcessingResponse_RequestBody{RequestBody: &procv3.BodyResponse{Response: common}}},
		ResponseBody:     {Response: &procv3.ProcessingResponse_ResponseBody{ResponseBody: &procv3.BodyResponse{Response: common}}},
		RequestTrailers:  {Response: &procv3.ProcessingResponse_RequestTrailers{RequestTrailers: &procv3.TrailersResponse{}}},
		ResponseTrailers: {Response: &procv3.ProcessingResponse_ResponseTrailers{ResponseTrailers: &procv3.TrailersResponse{}}},
	}[r.Phase]
	msg.ModeOverride = map[Phase]*modev3.ProcessingMode{
		RequestBody:     {RequestBodyMode: modev3.ProcessingMode_BUFFERED_PARTIAL, ResponseHeaderMode: modev3.ProcessingMode_SEND},
		ResponseHeaders: {ResponseHeaderMode: modev3.ProcessingMode_SEND},
		ResponseBody:    {ResponseBodyMode: modev3.ProcessingMode_BUFFERED_PARTIAL},
	}[r.Asks]
	if r.Metadata != nil {
		msg.DynamicMetadata = new(structpb.Struct)
		_ = proto.Unmarshal(r.Metadata, msg.DynamicMetadata)
	}
	return msg
}

func TestEncodeWritesWhatEnvoysTypesRead(t *testing.T) {
	mark, _ := structpb.NewStruct(map[string]any{wire.ReplyMark: true})
	metadata, _ := proto.Marshal(mark)
	rapid.Check(t, func(t *rapid.T) {
		r := Response{Phase: Phase(rapid.Int32Range(0, 6).Draw(t, "phase"))}
		if r.Phase <= ResponseBody {
			r.Set, r.Remove = anyHeader.Draw(t, "set"), rapid.SliceOfN(anyName, 0, 2).Draw(t, "remove")
			r.Asks = rapid.SampledFrom([]Phase{0, RequestBody, ResponseHeaders, ResponseBody}).Draw(t, "asks")
			r.Replaces = r.Phase != 0 && rapid.Bool().Draw(t, "replaces")
		}
		if r.Phase == 0 {
			r.Status, r.Metadata = rapid.IntRange(200, 599).Draw(t, "status"), metadata
		}
		if r.Phase == 0 || r.Replaces {
			r.Body = []byte(anyText.Draw(t, "body"))
		}
		if rapid.IntRange(0, 9).Draw(t, "only time") == 9 {
			r = Response{MoreTime: time.Duration(rapid.Int64Range(1, int64(time.Hour)).Draw(t, "time"))}
		}

		head, body := r.Encode(1000)
		var got procv3.ProcessingResponse
		if err := proto.Unmarshal(slices.Concat(head, body), &got); err != nil {
			t.Fatal(err)
		}
		if want := generatedResponse(&r); !proto.Equal(want, &got) {
			t.Fatal(cmp.Diff(want, &got, protocmp.Transform()))
		}
	})
}

// BenchmarkHit has the two messages of a HIT, beside Envoy's own types.
func BenchmarkHit(b *testing.B) {
	header := exchange.Header{{Name: "accept", Value: "*/*"}, {Name: "user-agent", Value: "bench"}, {Name: "x-request-id", Value: strings.Repeat("0", 36)}}
	request := generatedRequest(&Request{Phase: RequestHeaders, Path: "/v1/search?q=Vaduz", Header: header})
	request.Attributes = nil
	data, _ := proto.Marshal(request)
	reply := Response{Status: 200, Set: slices.Concat(header, header), Body: make([]byte, 600)}
	generated := generatedResponse(&reply)

	b.Run("procmsg", func(b *testing.B) {
		for b.Loop() {
			_ = new(Request).Decode(slices.Clone(data))
			reply.Encode(1000)
		}
	})
	b.Run("generated", func(b *testing.B) {
		for b.Loop() {
			_ = proto.Unmarshal(data, new(procv3.ProcessingRequest))
			_, _ = proto.Marshal(generated)
		}
	})
}
