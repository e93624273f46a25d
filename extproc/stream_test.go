package extproc

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/registry"
	"github.com/geoproc/geoproc/internal/engine"
	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/fallback"
	"github.com/geoproc/geoproc/internal/procmsg"
	"github.com/geoproc/geoproc/internal/store"
	"github.com/geoproc/geoproc/internal/wire"
	"github.com/geoproc/geoproc/policy"
)

// The messages here are built by hand, to reach orders that no Envoy sends.
// What Envoy does send is tested in test/.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// echoBackup finds every address but "panic".
type echoBackup struct{}

func (echoBackup) Refuses(dialect.Request) geocode.Reason { return "" }

func (echoBackup) Ask(_ context.Context, req dialect.Request, _ http.Header) (geocode.Result, http.Header, error) {
	if strings.HasPrefix(req.Query.Text, "panic") {
		panic(req.Query.Text)
	}
	return geocode.Result{Candidates: []geocode.Candidate{{Label: req.Query.Text, Point: &geocode.Point{}}}}, nil, nil
}

func newServer(t testing.TB, log io.Writer) *server {
	t.Helper()
	front, err := registry.NewFront(registry.Default, dialect.Custom{})
	if err != nil {
		t.Fatal(err)
	}
	op := engine.Operation{Deadline: policy.DefaultDeadline, FallbackOn: policy.Triggers()}
	return &server{rooms: newRooms(), log: slog.New(slog.NewTextHandler(log, nil)), engine: engine.New(engine.Settings{
		Mode: engine.Enforce,
		Routes: []engine.Route{{
			Dialect: front, Countries: []string{"LI"}, Backoff: policy.DefaultBackoff(), Dedup: engine.Dedup{TTL: time.Hour, WeakTTL: time.Hour},
			Operations: map[geocode.Operation]engine.Operation{geocode.Search: op, geocode.Reverse: op, geocode.Autocomplete: op, geocode.Resolve: op},
		}},
		MaxWaiting: 10,
		Backups:    []fallback.Backup{{Name: "backup", Geocoder: echoBackup{}, Timeout: time.Second, CacheTTL: time.Hour}},
		Tier:       engine.Tier{Host: "tier.test"},
	}, store.NewMemory(8<<20), nil)}
}

// scripted plays Envoy, which sends the next message once it has the reply to the last.
type scripted struct {
	procv3.ExternalProcessor_ProcessServer
	ctx     context.Context
	script  []*procv3.ProcessingRequest
	next    chan *procv3.ProcessingRequest
	replies []*procv3.ProcessingResponse // less the timeout overrides
	last    *procv3.ProcessingResponse
}

func (s *scripted) Context() context.Context { return s.ctx }

func (s *scripted) RecvMsg(into any) error {
	select {
	case msg := <-s.next:
		if msg != nil {
			data, _ := proto.Marshal(msg)
			return into.(*procmsg.Request).Decode(data)
		}
	case <-s.ctx.Done():
	}
	return io.EOF
}

func (s *scripted) SendMsg(sent any) error {
	s.last = new(procv3.ProcessingResponse)
	head, body := sent.(*procmsg.Response).Encode(1)
	if err := proto.Unmarshal(append(head, body...), s.last); err != nil {
		panic(err)
	}
	if s.last.GetOverrideMessageTimeout() == nil {
		s.replies = append(s.replies, s.last)
		s.offer()
	}
	return nil
}

func (s *scripted) offer() {
	if len(s.replies) < len(s.script) {
		s.next <- s.script[len(s.replies)]
	} else {
		s.next <- nil
	}
}

func play(srv *server, script ...*procv3.ProcessingRequest) (*scripted, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s := &scripted{ctx: ctx, script: script, next: make(chan *procv3.ProcessingRequest, 1)}
	s.offer()
	return s, srv.Process(s)
}

func headers(end bool, pairs ...string) *procv3.HttpHeaders {
	m := &corev3.HeaderMap{}
	for pair := range slices.Chunk(pairs, 2) {
		m.Headers = append(m.Headers, &corev3.HeaderValue{Key: pair[0], RawValue: []byte(pair[1])})
	}
	return &procv3.HttpHeaders{Headers: m, EndOfStream: end}
}

func request(target string, pairs ...string) *procv3.ProcessingRequest {
	return &procv3.ProcessingRequest{Request: &procv3.ProcessingRequest_RequestHeaders{
		RequestHeaders: headers(true, append([]string{":method", "GET", ":path", target}, pairs...)...),
	}}
}

func response(status string, pairs ...string) *procv3.ProcessingRequest {
	return &procv3.ProcessingRequest{Request: &procv3.ProcessingRequest_ResponseHeaders{
		ResponseHeaders: headers(false, append([]string{":status", status}, pairs...)...),
	}}
}

func responseBody(body string, end bool) *procv3.ProcessingRequest {
	return &procv3.ProcessingRequest{Request: &procv3.ProcessingRequest_ResponseBody{
		ResponseBody: &procv3.HttpBody{Body: []byte(body), EndOfStream: end},
	}}
}

const goodBody = `{"lon": 1, "lat": 2}`

// kind is the name of the field that a message's oneof holds.
func kind(m proto.Message) string {
	r := m.ProtoReflect()
	if field := r.WhichOneof(r.Descriptor().Oneofs().Get(0)); field != nil {
		return string(field.Name())
	}
	return ""
}

// checkOrder plays the messages that order picks, twice, so that the second stream meets what the first left.
func checkOrder(t *testing.T, order []byte, target, header, body string) {
	t.Helper()
	kinds := []*procv3.ProcessingRequest{
		request(target, "accept-language", header, "cache-control", header, wire.DeadlineMS, header),
		{Request: &procv3.ProcessingRequest_RequestBody{}},
		{Request: &procv3.ProcessingRequest_RequestTrailers{}},
		response("200", "cache-control", header, "content-length", header),
		response("503", "retry-after", header),
		responseBody(body, true),
		{Request: &procv3.ProcessingRequest_ResponseTrailers{}},
		responseBody(body, false),
	}
	var script []*procv3.ProcessingRequest
	for _, pick := range order {
		script = append(script, kinds[int(pick)%len(kinds)])
	}

	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		srv, start := newServer(t, &log), time.Now()
		for range 2 {
			s, err := play(srv, script...)
			if err != nil || len(script) > 0 && len(s.replies) == 0 {
				t.Fatalf("order %v: %d replies, %v\n%s", order, len(s.replies), err, &log)
			}
			for i, reply := range s.replies {
				if immediate := reply.GetImmediateResponse() != nil; immediate && reply != s.last {
					t.Fatalf("order %v: something followed an immediate response", order)
				} else if !immediate && kind(reply) != kind(script[i]) {
					t.Fatalf("order %v: %s was answered with %s", order, kind(script[i]), kind(reply))
				}
			}
		}
		if waited := time.Since(start); waited > 0 {
			t.Fatalf("order %v: the first stream left something that the second waited %v for", order, waited)
		}
	})
}

func TestEveryOrderOfMessages(t *testing.T) {
	for n := range 8 * 8 * 8 * 8 {
		checkOrder(t, []byte{byte(n % 8), byte(n / 8 % 8), byte(n / 64 % 8), byte(n / 512)}, "/v1/search?q=x", "", goodBody)
	}
}

func FuzzStream(f *testing.F) {
	f.Add([]byte{0, 3, 5}, "/v1/search?q=x&limit=1", "max-age=5", goodBody)
	f.Add([]byte{0, 4}, "/v1/reverse?lat=1&lon=2&crs=EPSG:3857", "30", "")
	f.Add([]byte{0, 1, 3, 7, 6}, "/v1/autocomplete?q=x&country=CH", "de-CH, en;q=0.5", `{"results": []}`)
	f.Add([]byte{0}, "/v1/resolve?id=backup:1", "no-cache", "")
	f.Fuzz(func(t *testing.T, order []byte, target, header, body string) {
		if !strings.Contains(target, "anic") {
			checkOrder(t, order, target, header, body)
		}
	})
}

func TestBodyFollowedByTrailers(t *testing.T) {
	for _, c := range []struct {
		name, length, body string
		stored             bool
	}{
		{"of the stated length", strconv.Itoa(len(goodBody)), goodBody, true},
		{"short of the stated length", "999", goodBody, false},
		{"that closes", "", goodBody, true},
		{"that is cut", "", goodBody[:9], false},
		{"that could go on", "", "12", false},
	} {
		srv := newServer(t, io.Discard)
		_, _ = play(srv, request("/v1/search?q=x"), response("200", "content-length", c.length), responseBody(c.body, false))
		if s, _ := play(srv, request("/v1/search?q=x")); (s.last.GetImmediateResponse() != nil) != c.stored {
			t.Errorf("a body %s: the repeat got %v", c.name, s.last)
		}
	}
}

func TestSourceOfAResponse(t *testing.T) {
	const urx, rl = 0x8000, 0x800
	for _, c := range []struct {
		status, details string
		flags           int
		want            exchange.Source
	}{
		{"503", "via_upstream", urx, exchange.FromUpstream},
		{"200", "via_upstream", urx | flagUO | flagUT, exchange.FromUpstream},
		{"504", "response_timeout", flagUT | flagUF, exchange.FromTimeout},
		{"503", "", urx | flagUF, exchange.FromNetwork},
		{"503", "no_healthy_upstream", flagUH, exchange.FromNetwork},
		{"502", "upstream_reset_before_response_started{protocol_error}", flagUPE, exchange.FromNetwork},
		{"429", "local_rate_limited", rl, exchange.FromFilter},
		{"503", "direct_response", 0, exchange.FromFilter},
		{"503", "", 0, exchange.FromUpstream}, // a filter that asks for no attributes
	} {
		msg := &procmsg.Request{Status: c.status, Attributes: procmsg.Attributes{Flags: int64(c.flags), Details: c.details}}
		if got := readUpstream(msg).Source; got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestPanicEndsOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		srv, start := newServer(t, &log), time.Now()
		const target = "/v1/search?q=panic+at+Secret+Street"

		_, inFinish := play(srv, request(target), response("503"))
		_, inBegin := play(srv, request(target+"&country=CH"))
		_, inCheck := srv.Check(t.Context(), &authv3.CheckRequest{Attributes: &authv3.AttributeContext{Request: &authv3.AttributeContext_Request{
			Http: &authv3.AttributeContext_HttpRequest{Method: "GET", Path: target + "&country=CH"},
		}}})
		for _, err := range []error{inFinish, inBegin, inCheck} {
			if status.Code(err) != codes.Internal {
				t.Errorf("got %v, want an internal error", err)
			}
		}
		if strings.Count(log.String(), "level=ERROR") != 3 || strings.Contains(log.String(), "Secret") {
			t.Errorf("want three errors without the address, got:\n%s", &log)
		}
		if s, err := play(srv, request(target), response("200"), responseBody(goodBody, true)); err != nil || len(s.replies) != 3 || time.Since(start) > 0 {
			t.Errorf("afterwards: %v, %d replies, a wait of %v", err, len(s.replies), time.Since(start))
		}
	})
}
