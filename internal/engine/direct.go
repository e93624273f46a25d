package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/outbound"
)

// hopByHop lists the headers that describe one connection, and do not cross geoproc.
var hopByHop = []string{
	"connection", "expect", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade", "content-length",
}

// newAppTransport uses no proxy and, being no client, follows no redirect.
func newAppTransport() http.RoundTripper {
	return outbound.Transport{Transport: &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: 30 * time.Second, DisableCompression: true}}
}

// newPrimaryTransport keeps no connection: when a kept one closes, Go may send the request again.
func newPrimaryTransport() http.RoundTripper {
	return &http.Transport{
		DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext, TLSHandshakeTimeout: 5 * time.Second,
		DisableKeepAlives: true, DisableCompression: true,
	}
}

// direct sends a caller's request to the primary in the proxy's place, so that the call can outlive the caller.
type direct struct {
	transport http.RoundTripper
	maxReply  int // bytes
}

// call ends as the proxy's own would have. A request without a Host gets the URL's.
func (d direct) call(ctx context.Context, to *url.URL, req exchange.Request) exchange.Upstream {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	up := exchange.Upstream{Tries: 1}
	switch reply, err := d.roundTrip(ctx, to, &req); {
	case errors.Is(err, errNoRoom):
		up.Status, up.Header = reply.Status, reply.Header
	case errors.Is(err, context.DeadlineExceeded):
		up.Status, up.Source = http.StatusGatewayTimeout, exchange.FromTimeout
	case err != nil:
		up.Status, up.Source, up.Cause = http.StatusServiceUnavailable, exchange.FromNetwork, string(outbound.CauseOf(err))
	default:
		up.Reply, up.Complete = reply, len(reply.Body) <= d.maxReply
	}
	up.Unsent = !connected.Load()
	return up
}

// blame gives the request's last call the cause of its failure, which no log of the proxy has.
func (v *visit) blame(up *exchange.Upstream) { v.report.Calls[len(v.report.Calls)-1].Cause = up.Cause }

// relayed answers with a reply that geoproc fetched itself. As in the proxy, its labels replace the primary's.
func relayed(reply exchange.Reply, labels exchange.Header) exchange.Decision {
	for _, label := range labels {
		reply.Header = reply.Header.Without(label.Name)
	}
	reply.Header = slices.Concat(reply.Header, labels)
	return exchange.Decision{Reply: &reply}
}

// keepPath has a request go out with just this path. Go would escape anew all of one
// that holds a character such as |, which breaks a signature and turns %2F into a slash.
func keepPath(req *http.Request, path string) {
	switch {
	case req.URL.EscapedPath() == path:
	case strings.HasPrefix(path, "//"): // Go can send this only as a whole URL
		req.URL.Opaque = "//" + cmp.Or(req.Host, req.URL.Host) + path
	default:
		req.URL.Opaque = path
	}
}

// roundTrip's errors hold the address: never show them.
func (d direct) roundTrip(ctx context.Context, to *url.URL, sent *exchange.Request) (exchange.Reply, error) {
	// The target begins with one of the route's own paths, so it cannot change the host.
	req, err := http.NewRequestWithContext(ctx, sent.Method, strings.TrimSuffix(to.String(), "/")+sent.Target, bytes.NewReader(sent.Body))
	if err != nil {
		return exchange.Reply{}, err
	}
	req.Host = sent.Host
	path, _, _ := strings.Cut(sent.Target, "?")
	keepPath(req, strings.TrimSuffix(to.EscapedPath(), "/")+path)
	req.Header.Set("User-Agent", sent.Header.Get("user-agent")) // even if empty, or Go adds its own
	for _, field := range sent.Header {
		if field.Name != "user-agent" && !slices.Contains(hopByHop, field.Name) {
			req.Header.Add(field.Name, field.Value)
		}
	}
	req.Header.Set("Accept-Encoding", "identity")

	resp, err := d.transport.RoundTrip(req)
	if err != nil {
		return exchange.Reply{}, err
	}
	defer resp.Body.Close()
	reply := exchange.Reply{Status: resp.StatusCode}
	// The content type comes first, in case Envoy refuses a later header.
	if contentType := resp.Header.Get("Content-Type"); contentType != "" {
		reply.Header = reply.Header.With("content-type", contentType)
	}
	for name, values := range resp.Header {
		if name = strings.ToLower(name); name != "content-type" && !slices.Contains(hopByHop, name) {
			for _, value := range values {
				reply.Header = reply.Header.With(name, value)
			}
		}
	}
	reply.Body, err = io.ReadAll(io.LimitReader(resp.Body, int64(d.maxReply)+1))
	return reply, err
}
