package extproc

import (
	"cmp"
	"context"
	"strings"
	"unsafe"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/wire"
)

// Check serves ext_authz, which never shows the response. It authorises nothing:
// a "denial" is how that protocol lets geoproc answer a request itself.
func (s *server) Check(ctx context.Context, check *authv3.CheckRequest) (_ *authv3.CheckResponse, err error) {
	defer s.survive(&err)
	req := readCheck(check.GetAttributes())
	req.Peer = readPeer(ctx, check.GetAttributes().GetMetadataContext())
	route := func(key string) string {
		return cmp.Or(check.GetAttributes().GetContextExtensions()[key], stated(ctx, key))
	}
	req.Route, req.Role, req.RequestOnly = route(wire.PrimaryKey), route(wire.RoleKey), true
	d := s.engine.Begin(ctx, req)

	if d.Reply != nil {
		return &authv3.CheckResponse{
			Status:          status.New(codes.PermissionDenied, "answered by geoproc").Proto(),
			DynamicMetadata: replyMark,
			HttpResponse: &authv3.CheckResponse_DeniedResponse{DeniedResponse: &authv3.DeniedHttpResponse{
				Status:  &typev3.HttpStatus{Code: typev3.StatusCode(d.Reply.Status)}, //nolint:gosec // Three digits fit.
				Headers: textHeaders(d.Reply.Header),
				Body:    unsafe.String(unsafe.SliceData(d.Reply.Body), len(d.Reply.Body)), //nolint:gosec // Duplicates share it, and none changes it.
			}},
		}, nil
	}
	return &authv3.CheckResponse{
		Status: status.New(codes.OK, "").Proto(),
		HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: &authv3.OkHttpResponse{
			Headers:              textHeaders(d.Set),
			HeadersToRemove:      d.Remove,
			ResponseHeadersToAdd: textHeaders(d.Labels),
		}},
	}, nil
}

func readCheck(attributes *authv3.AttributeContext) exchange.Request {
	http := attributes.GetRequest().GetHttp()
	// Envoy fills one of the two, by the filter's encode_raw_headers.
	var header exchange.Header
	add := func(name, value string) {
		if !strings.HasPrefix(name, ":") {
			header = header.With(name, value)
		}
	}
	for _, field := range http.GetHeaderMap().GetHeaders() {
		add(field.GetKey(), cmp.Or(string(field.GetRawValue()), field.GetValue()))
	}
	for name, value := range http.GetHeaders() {
		add(name, value)
	}
	length := header.Get("content-length")
	return exchange.Request{
		Method:  http.GetMethod(),
		Host:    http.GetHost(),
		Target:  http.GetPath(),
		Header:  header,
		HasBody: length != "" && length != "0" || header.Get("transfer-encoding") != "",
	}
}

// textHeaders sets each header. Unlike ext_proc, ext_authz reads value, which must be UTF-8.
func textHeaders(header exchange.Header) []*corev3.HeaderValueOption {
	options := make([]*corev3.HeaderValueOption, len(header))
	for i, field := range header {
		options[i] = &corev3.HeaderValueOption{
			Header:       &corev3.HeaderValue{Key: field.Name, Value: strings.ToValidUTF8(field.Value, "")},
			AppendAction: corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD,
		}
	}
	return options
}
