package test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/geoproc/geoproc/internal/redistest"
	"github.com/geoproc/geoproc/internal/standin"
	"github.com/geoproc/geoproc/test/internal/rig"
)

// giveUpOn leaves a request that has reached the primary.
func giveUpOn(t *testing.T, node *rig.Node, target string) {
	t.Helper()
	calls := node.Primary.Count()
	ctx, leave := context.WithCancel(t.Context())
	left := rig.Go(1, func(int) rig.Reply { return node.GetContext(ctx, target) })
	rig.Eventually(t, "the call", func() bool { return node.Primary.Count() > calls })
	time.Sleep(time.Second) // geopy's patience
	leave()
	left()
}

// startOutlasting returns a node that makes first tries itself, since a caller gave up on target. Its primary has had that one call.
func startOutlasting(t *testing.T, options rig.Options, dialect, target string) *rig.Node {
	t.Helper()
	options.Primary = rig.Geocoder(t, standin.Hang)
	options.Config += fmt.Sprintf("primary: {host: vendor.test, url: %q, price: 5, dialect: %s}\n", options.Primary.URL, dialect)
	node := rig.Start(t, options)
	giveUpOn(t, node, target)
	rig.Eventually(t, "geoproc to hear of it", func() bool { return node.Metric("geoproc_requests_total") == 1 })
	return node
}

const patientBackoff = "backoff: {base: 2ms, timeout: 30s}\ndeadline: 45s\n"

func TestSlowOutsidePrimaryIsPaidOnce(t *testing.T) {
	t.Parallel()
	primary := rig.Primary(t)
	node := rig.Start(t, rig.Options{Primary: primary, Config: fmt.Sprintf(
		"primary: {host: vendor.test, url: %q, budget: {max_requests: 12}}\nbackoff: {base: 2ms, timeout: 30s}\ndeadline: 45s\n", primary.URL)})

	// The first caller to give up loses the call. The next one's outlasts it.
	release := make(chan struct{})
	primary.Set(standin.Hold(release, standin.Mesh))
	giveUpOn(t, node, rig.Search("first"))
	rig.Eventually(t, "geoproc to hear of it", func() bool { return node.Metric("geoproc_requests_total") == 1 })
	giveUpOn(t, node, rig.Search("second"))
	close(release)
	node.Get(rig.Search("second")).Want(200, "x-cache: HIT", "x-geocode-provider: primary").WantJSON("results.0.label", "second")
	rig.WantCalls(t, primary, 2)

	node.Get("/v1/search?q=A+%20b&odd=1", "User-Agent: mine").Want(200, "x-cache: MISS", "content-type: application/json").WantJSON("results.0.label", "A  b")
	if call := primary.Calls()[2]; call.URL.RawQuery != "q=A+%20b&odd=1" || "http://"+call.Host != primary.URL || call.Header.Get("User-Agent") != "mine" {
		t.Errorf("the primary got %+v, want the request as it was sent", call)
	}

	// Envoy makes the tries that are left.
	primary.Set(standin.Status(503))
	node.Get(rig.Search("failing")).Want(503).WantBody(standin.StatusBody(503))
	rig.WantCalls(t, primary, 3+4)
	primary.Set(standin.Mesh)

	// The budget holds four for the try that nobody counted, and each of the others.
	for _, address := range []string{"a", "b"} {
		node.Get(rig.Search(address)).Want(200)
	}
	node.Get(rig.Search("c")).Want(429, "x-geocode-fallback-reason: budget_exhausted")
}

func TestOwnCallKeepsThePathByteForByte(t *testing.T) {
	t.Parallel()
	const places = "/geocoding/v5/mapbox.places/"
	node := startOutlasting(t, rig.Options{Config: patientBackoff + "dedup: {ttl: 1h}\n"}, "mapbox", places+"first.json?access_token=t")
	got := make(chan string, 8)
	node.Primary.Set(func(w http.ResponseWriter, r *http.Request) {
		got <- r.RequestURI
		standin.JSON(200, `{"type": "FeatureCollection", "features": []}`)(w, r)
	})
	for _, path := range []string{places + "1%2F2|b.json", places + "St%c3%a4dtle^1.json", "/" + places + "a%2Fb|c.json"} {
		target := path + "?access_token=t&x=a|b"
		// Go's client would spell these anew.
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(node.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: vendor.test\r\nConnection: close\r\n\r\n", target)
		reply, _ := io.ReadAll(conn)
		_ = conn.Close()
		if len(got) != 1 {
			t.Fatalf("%s made %d calls, and got %s", target, len(got), reply)
		}
		if sent := strings.TrimPrefix(<-got, node.Primary.URL); sent != target {
			t.Errorf("the primary got %s for %s", sent, target)
		}
	}
}

func TestOwnCallsAnswerInAnotherFormatIsPaidOnce(t *testing.T) {
	t.Parallel()
	node := startOutlasting(t, rig.Options{Config: patientBackoff}, "nominatim", "/search?format=jsonv2&q=first")
	const xml = `<searchresults><place lat="47.1" lon="9.5"/></searchresults>`
	node.Primary.Set(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, xml) })
	node.Get("/search?format=xml&q=Vaduz").Want(200, "x-cache: MISS").WantBody(xml)
	rig.WantCalls(t, node.Primary, 2)
}

func TestOwnCallBeginsAHoldOffThoughItsCallerLeft(t *testing.T) {
	t.Parallel()
	node := startOutlasting(t, rig.Options{Config: patientBackoff, Redis: redistest.Start(t).URL()}, "mesh", rig.Search("first"))
	release := make(chan struct{})
	node.Primary.Set(standin.Hold(release, standin.Header("Retry-After", "30", standin.Status(429))))
	giveUpOn(t, node, rig.Search("second"))
	time.Sleep(500 * time.Millisecond) // nothing shows when geoproc has heard of it
	close(release)
	rig.Eventually(t, "the call to end", func() bool { return node.Metric("geoproc_requests_total") == 2 })
	node.Get(rig.Search("third")).Want(503, "x-geocode-attempts: ~circuit_open")
	rig.WantCalls(t, node.Primary, 2)
}

func TestOwnCallsTimeoutTellsOfTheBackups(t *testing.T) {
	t.Parallel()
	node := startOutlasting(t, rig.Options{
		Config: "backoff: {timeout: 3s}\ndeadline: 45s\n" + unpacedNominatim, Nominatim: rig.Geocoder(t, standin.Status(500)),
	}, "mesh", rig.Search("first"))
	node.Get(rig.Search("second")).Want(504, "x-geocode-attempts: ~nominatim;outcome=error").WantJSON("attempts.1.provider", "nominatim")
	rig.WantCalls(t, node.Primary, 2)
	rig.WantCalls(t, node.Nominatim, 1)
}

func TestEnvoysTriesFollowAnOwnCallAsTheyWouldItsOwn(t *testing.T) {
	t.Parallel()
	t.Run("after a short Retry-After", func(t *testing.T) {
		t.Parallel()
		node := startOutlasting(t, rig.Options{Config: patientBackoff}, "mesh", rig.Search("first"))
		node.Primary.Set(failingEach(1, standin.Header("Retry-After", "1", standin.Status(429))))
		node.Get(rig.Search("second")).Want(200)
		if calls := node.Primary.Calls(); len(calls) != 3 || calls[2].Time.Sub(calls[1].Time) < time.Second {
			t.Errorf("want a second between two tries, got %+v", calls[1:])
		}
	})
	t.Run("within one timeout", func(t *testing.T) {
		t.Parallel()
		node := startOutlasting(t, rig.Options{Config: "backoff: {base: 2ms, timeout: 4s}\ndeadline: 45s\n"}, "mesh", rig.Search("first"))
		node.Primary.Set(standin.Delay(3*time.Second, standin.Status(503)))
		if reply := node.Get(rig.Search("second")).Want(504); reply.Took > 6*time.Second {
			t.Errorf("the tries took %v", reply.Took)
		}
		rig.WantCalls(t, node.Primary, 1+2)
	})
}
