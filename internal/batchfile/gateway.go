package batchfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/registry"
	"github.com/geoproc/geoproc/internal/outbound"
	"github.com/geoproc/geoproc/internal/version"
	"github.com/geoproc/geoproc/internal/wire"
)

const (
	// MaxConcurrency is the most requests at a time.
	MaxConcurrency = 256

	callTimeout = time.Minute
)

// Target says where a gateway is, and how to ask it.
type Target struct {
	// URL's parameters replace the dialect's, and an empty one removes it.
	URL     string
	Dialect string
	Custom  dialect.Custom // the description, if the dialect takes one
	Key     string
	// Header replaces the usual ones, and an empty one removes it.
	Header  http.Header
	Retries int // of one row
}

// Gateway asks a gateway as its ordinary callers do, but at batch priority. It is safe for concurrent use.
type Gateway struct {
	target    Target
	base      *url.URL
	front     dialect.Front
	back      dialect.Back
	header    http.Header
	transport http.RoundTripper

	pause    pause
	answered atomic.Int64 // requests so far
}

// NewGateway checks target, and makes no call. Its errors hold neither the URL nor a credential.
func NewGateway(target Target) (*Gateway, error) {
	front, err := registry.NewFront(target.Dialect, target.Custom)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(target.URL)
	if err == nil {
		_, err = url.ParseQuery(base.RawQuery)
	}
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" || base.Fragment != "" {
		return nil, errors.New("the URL must be like http://127.0.0.1:8080 or https://host/prefix?country=LI")
	}
	spec := registry.Lookup(target.Dialect)
	g := &Gateway{target: target, base: base, front: front, back: spec.Back, transport: outbound.Transport{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: MaxConcurrency,
	}}}
	if own, ok := front.(dialect.Back); ok {
		g.back = own
	}

	// Accept is part of the key, and this is what curl, requests and fetch send.
	g.header = http.Header{"Accept": {"*/*"}, "User-Agent": {"geoctl/" + version.Version}}
	g.header.Set(wire.Priority, "batch")
	if spec.Key == dialect.NoKey && target.Key != "" {
		g.header.Set("X-Api-Key", target.Key)
	}
	maps.Copy(g.header, target.Header)
	for _, values := range append(slices.Collect(maps.Values(g.header)), []string{target.Key}) {
		if !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return nil, errors.New("the key and each header must be one line of text")
		}
	}
	return g, nil
}

// question is a search in the gateway's dialect.
type question struct {
	call  dialect.Call
	asked dialect.Request // as the gateway will read it
}

// write fails for an address that cannot be asked about.
func (g *Gateway) write(address string) (question, error) {
	q := question{asked: dialect.Request{Query: geocode.Query{Operation: geocode.Search, Text: address}}}
	if g.back.Refuses(q.asked) != "" {
		return q, fmt.Errorf("%s would not read this as an address", g.target.Dialect)
	}
	q.call = g.back.WriteCall(q.asked, g.target.Key)
	params := url.Values{}
	maps.Copy(params, q.call.Params)
	maps.Copy(params, g.base.Query())
	maps.DeleteFunc(params, isEmpty)
	q.call.Params = params

	asked, err := g.front.ReadRequest(q.call.Path, params)
	if input, ok := errors.AsType[*dialect.InputError](err); ok && !g.base.Query().Has(input.Param) {
		return q, errors.New("address " + input.Problem)
	} else if err == nil {
		q.asked = *asked
	}
	return q, nil
}

func isEmpty(_ string, values []string) bool { return strings.Join(values, "") == "" }

// ask makes one call, with any more headers.
func (g *Gateway) ask(ctx context.Context, q question, more http.Header) reply {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := g.request(ctx, q.call, more)
	if err != nil {
		return reply{failure: &dialect.Failure{Reason: geocode.ReasonRejected}}
	}
	response, err := g.transport.RoundTrip(request)
	if err != nil {
		return lost(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, dialect.MaxReplySize))
	if err != nil {
		return lost(err)
	}
	r := reply{header: response.Header}
	r.result, r.failure = dialect.Classify(g.front, q.asked, response.StatusCode, body)
	if r.failure == nil && len(r.result.Candidates) > 0 && r.result.Candidates[0].Point == nil {
		r.failure = &dialect.Failure{Reason: geocode.ReasonMalformed}
	}
	return r
}

func lost(err error) reply {
	if os.IsTimeout(err) {
		return reply{failure: &dialect.Failure{Reason: geocode.ReasonTimeout}}
	}
	return reply{failure: &dialect.Failure{Reason: geocode.ReasonNetwork}, cause: outbound.CauseOf(err)}
}

func (g *Gateway) request(ctx context.Context, call dialect.Call, more http.Header) (*http.Request, error) {
	method, header := http.MethodGet, http.Header{}
	if call.Body != nil {
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	// The URL may name the search's own path already.
	path := strings.TrimSuffix(strings.TrimRight(g.base.EscapedPath(), "/"), call.Path) + call.Path
	origin := url.URL{Scheme: g.base.Scheme, Host: g.base.Host}
	request, err := http.NewRequestWithContext(ctx, method, origin.String()+path, bytes.NewReader(call.Body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery, request.Header = call.Params.Encode(), header
	if user := g.base.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for _, fields := range []http.Header{call.Header, g.header, more} {
		maps.Copy(header, fields)
	}
	maps.DeleteFunc(header, isEmpty)
	request.Host = cmp.Or(header.Get("Host"), request.Host)
	return request, nil
}
