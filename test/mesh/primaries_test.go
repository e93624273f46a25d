//go:build mesh

package mesh

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/geoproc/geoproc/internal/standin"
	"github.com/geoproc/geoproc/test/internal/backups"
	"github.com/geoproc/geoproc/test/internal/rig"
)

// Names under localhost resolve to loopback without a query.
const (
	vendorHost, postingHost = "maps.vendor.localhost", "posting.outside.internal"
	geocodePath             = "/maps/api/geocode/json?key=" + backups.Key + "&address="

	outsideConfig = `
listen: $listen
admin: $admin
tier: {host: $tierHost}
primaries:
  - {name: vendor, dialect: google, host: maps.vendor.localhost, url: "https://maps.vendor.localhost:$vendorPort",
     circuit_breaker: false, backoff: {per_try: 3s, timeout: 3s}, dedup: {ttl: 1h, ignore_cache_control: true, in_envoy: true}}
  - {name: own, host: $host, circuit_breaker: false}
  - {name: posting, host: posting.outside.internal, url: "https://localhost:$postingPort", dialect: custom, base_path: /geo, fallbacks: [],
     backoff: {retries: 2}, dedup: {idempotent_posts: [/jobs]},
     custom: {search: {method: POST, path: /find, body: {q: /text}, reply: {results: /results, lon: /lon, lat: /lat}}}}
  - {name: misnamed, host: misnamed.outside.internal, url: "https://other.localhost:$vendorPort", fallbacks: []}
  - {name: untrusted, host: untrusted.outside.internal, url: "https://localhost:$untrustedPort", fallbacks: []}
` + directBackup + patientBackoff + baseMesh + primaryPods + "  ca_bundle: team-ca\n"
)

// outside is a scene with one primary in the mesh, and others behind TLS.
type outside struct {
	*pod
	plainPort                  string // in place of 80
	ca                         *rig.CA
	vendor, posting, untrusted *standin.Geocoder
}

// startOutside applies the team's own documents first.
func startOutside(s *scene, documents ...string) *outside {
	t := s.t
	t.Helper()
	o := &outside{
		plainPort: port(rig.Addr(t)), ca: rig.NewCA(t),
		vendor: rig.Geocoder(t, backups.Google), posting: rig.Primary(t), untrusted: rig.Primary(t),
	}
	s.vars["vendorPort"], s.vars["postingPort"] = o.ca.Serve(o.vendor, "*.vendor.localhost"), o.ca.Serve(o.posting, "localhost")
	s.vars["untrustedPort"] = rig.NewCA(t).Serve(o.untrusted, "localhost")
	s.put(append(documents, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: team-ca, namespace: $namespace}, data: {ca.crt: %q}}`, o.ca.PEM),
		// With no traffic capture the proxy must listen itself, and port 80 takes privileges.
		`{apiVersion: networking.istio.io/v1alpha3, kind: EnvoyFilter, metadata: {name: port, namespace: $namespace}, spec: {configPatches: [{applyTo: LISTENER,
  match: {listener: {portNumber: 80}}, patch: {operation: MERGE, value: {address: {socket_address: {port_value: `+o.plainPort+`}}}}}]}}`)...)
	s.install(outsideConfig)
	o.pod = s.startCaller()
	return o
}

func (o *outside) send(method, host, target, body string, headers ...string) rig.Reply {
	return rig.Send(o.t.Context(), o.t, method, "http://"+o.ip+":"+o.plainPort+target, body, append(headers, "Host: "+host)...)
}

// wantOwnHTTPS calls the vendor as an app or geoproc would by itself.
func (o *outside) wantOwnHTTPS() {
	o.t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(o.ca.PEM))
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: vendorHost},
	}}
	reply, err := client.Get("https://" + o.ip + ":" + o.vars["vendorPort"] + geocodePath + "Vaduz")
	check(o.t, err)
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); !strings.Contains(string(body), "Vaduz") || reply.Header.Get("x-cache") != "" {
		o.t.Errorf("want the vendor's own answer, got %v %s", reply.Header, body)
	}
}

func testOutside(t *testing.T, c *cluster) {
	o := startOutside(newScene(t, c, "outside"))
	o.wantClusterVerified()
	o.wantAccepted(o.render())

	const signed = geocodePath + "St%c3%A4dtle+1%2c%20a//b|c&&signature=a-_b="
	o.send("GET", vendorHost, signed, "").Want(200, "x-cache: MISS", "x-geocode-provider: primary")
	o.send("GET", vendorHost+":80", signed, "").Want(200, "x-cache: HIT")
	if calls := o.vendor.Calls(); len(calls) != 1 || calls[0].URL.RequestURI() != signed || calls[0].Host != vendorHost+":"+o.vars["vendorPort"] {
		t.Errorf("the vendor got %v, want %s", calls, signed)
	}
	o.wantOwnHTTPS()
	o.wantTheMainJob()

	o.vendor.Set(standin.Status(503))
	o.send("GET", vendorHost, geocodePath+"Schaan", "").Want(200, "x-geocode-provider: nominatim")
	rig.WantCalls(t, o.vendor, 2+4)
	o.send("GET", vendorHost, "/maps/api/directions/json", "").Want(503, "x-cache:")
	o.vendor.Set(standin.Delay(3500*time.Millisecond, standin.Status(200)))
	o.send("GET", vendorHost, "/maps/api/directions/json", "").Want(200, "x-cache:")
	o.send("GET", vendorHost, geocodePath+"Triesen", "").Want(200, "x-geocode-fallback-reason: timeout")
	rig.WantCalls(t, o.vendor, 2+4+3)

	// geoproc makes the first of these calls itself, and trusts the team's CA too.
	o.posting.Set(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // or the connection may be reset
		standin.Mesh(w, r)
	})
	for range 2 {
		o.send("POST", postingHost, "/jobs", strings.Repeat("x", 2<<20), "Idempotency-Key: k").Want(200)
	}
	o.posting.Set(standin.Status(503))
	o.send("POST", postingHost, "/geo/find", `{"text": "Vaduz"}`, "Content-Type: application/json").Want(503)
	o.send("POST", postingHost, "/jobs", "{}").Want(503)
	rig.WantCalls(t, o.posting, 1+3+1)

	for host, failure := range map[string]string{"misnamed": "fail_verify_san", "untrusted": "fail_verify_error"} {
		o.send("GET", host+".outside.internal", rig.Search("Vaduz"), "").Want(503)
		if stats := rig.Get(t, o.admin+"/stats?usedonly&filter="+host+".*ssl."+failure).Body; stats == "" {
			t.Errorf("want Envoy to count a %s for %s", failure, host)
		}
	}
	rig.WantCalls(t, o.vendor, 2+4+3)
	rig.WantCalls(t, o.untrusted, 0)

	o.vendor.Set(standin.Header("Retry-After", "30", standin.Status(429)))
	o.send("GET", vendorHost, geocodePath+"Balzers", "").Want(200, "x-geocode-fallback-reason: rate_limited")
	rig.WantCalls(t, o.vendor, 2+4+3+1)
}

// testOutsideDrift also has an older ServiceEntry for the vendor, which Istio heeds in place of geoproc's.
func testOutsideDrift(t *testing.T, c *cluster) {
	o := startOutside(newScene(t, c, "rival"), `{apiVersion: networking.istio.io/v1, kind: ServiceEntry, metadata: {name: a-vendor, namespace: $namespace},
  spec: {hosts: [maps.vendor.localhost], resolution: DNS, ports: [{name: tls, protocol: TLS, number: $vendorPort}]}}`)
	o.send("GET", vendorHost, geocodePath+"Vaduz", "").Want(200, "x-cache: MISS")
	o.wantOwnHTTPS()

	const rule, service = "destinationrule/geoproc-primary-vendor", "virtualservice/geoproc-primary-vendor"
	o.wantEachCaught(o.pod, []drift{
		{
			name: "keys leave in plain text", kubectl: edit(rule, "remove", "/spec/trafficPolicy/tls", "null"),
			dump:      []string{"vendor: primary's CAs /etc/geoproc-ca/ca.crt none", "vendor: primary's certificate must name maps.vendor.localhost none"},
			inCluster: []string{"vendor: DestinationRule rival/geoproc-primary-vendor spec.trafficPolicy.tls.mode SIMPLE absent"},
		},
		{
			name: "other APIs get the timeout", kubectl: edit(service, "remove", "/spec/http/0/match/0/uri", "null"),
			dump: []string{"vendor: route also takes none GET /"}, inCluster: []string{"vendor: VirtualService"},
		},
		{
			name: "a job is retried", kubectl: edit("virtualservice/geoproc-primary-posting", "remove", "/spec/http/0/retries", "null"),
			dump: []string{"posting: batch route retries 0 2", "Drift in 1 of"}, inCluster: []string{"posting: VirtualService"},
		},
		{
			name:    "a route names no primary",
			kubectl: edit("envoyfilter/geoproc-caller", "remove", "/spec/configPatches/3/patch/value/typed_per_filter_config/geoproc.ext_proc/overrides/grpc_initial_metadata/0", "null"),
			dump:    []string{"own: route names the primary own none", "Drift in 1 of"}, inCluster: []string{"x-geoproc-primary absent"},
		},
	})
}
