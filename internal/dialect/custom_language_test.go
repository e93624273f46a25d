package dialect_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/dialecttest"
	"github.com/geoproc/geoproc/internal/dialect/registry"
)

// Descriptions, each of a kind of API.
const (
	plainReply = `reply: {results: /hits, lon: /x, lat: /y, label: /name}`
	onePath    = `{search: {path: /geo, params: {q: address, key: k}, reply: {results: /hits, lon: /x, lat: /y, not_found_status: [404],
			status: {at: /status, ok: [OK], no_results: [NONE], rate_limited: [SPENT], server_error: [OOPS]}}},
		reverse: {path: /geo, params: {point: at, key: k}}}`
	inPath = `{search: {path: "/places/{q}.json", ` + plainReply + `}, reverse: {path: "/places/{q}.json", point_order: "lon,lat"},
		autocomplete: {path: /places/suggest.json, params: {q: q}}, resolve: {path: "/id/{q}"}}`
	postsJSON = `{search: {method: POST, path: /find, params: {lang: l}, ` + plainReply + `,
			body: {q: /address/text, country: /countries/0, limit: /max, key: /auth, filters: [/kinds]}},
		reverse: {method: POST, path: /at, body: {lon: /at/0, lat: /at/1}}}`
	postsForm = `{search: {method: POST, path: /find, body: {street: s, city: c, bbox: in}, ` + plainReply + `}}`
	starred   = `{search: {path: "/a*", params: {q: q}, ` + plainReply + `}, reverse: {path: /ab, params: {lat: y, lon: x}}}`
)

func described(t testing.TB, text string) (dialect.Front, dialect.Back) {
	t.Helper()
	var custom dialect.Custom
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&custom); err != nil {
		t.Fatal(err)
	}
	front, frontErr := registry.NewFront(dialect.CustomName, custom)
	back, backErr := registry.NewBack(dialect.CustomName, custom)
	if err := errors.Join(frontErr, backErr); err != nil {
		t.Fatal(err)
	}
	return front, back
}

func readTarget(front dialect.Front, target string) (dialect.Request, error) {
	path, query, _ := strings.Cut(target, "?")
	params, _ := url.ParseQuery(query)
	return dialecttest.OrEmpty(front.ReadRequest(path, params))
}

func TestAnUnknownIDGetsTheDescribedStatus(t *testing.T) {
	described := dialecttest.Custom
	described.Search.Reply.NotFoundStatus = []int{204, 404}
	front, err := described.Front(dialect.CustomName)
	if err != nil {
		t.Fatal(err)
	}
	req := dialecttest.Read(t, "custom /place?ref=spare:1")
	for want, result := range map[int]geocode.Result{404: {}, 200: dialecttest.Only(dialecttest.Mill())} {
		if reply, err := dialect.Render(front, req, dialect.Answer{Result: result}); reply.Status != want || err != nil {
			t.Errorf("got %d, %v, want %d", reply.Status, err, want)
		}
	}
}

func TestCustomRequests(t *testing.T) {
	const unreadable = "request not understood"
	for _, c := range []struct{ description, target, want string }{
		{onePath, "/geo?address=Mill&k=1", "search address=mill&k=1"},
		{onePath, "/geo?at=52.250,+-1.5", "reverse {-1.5 52.25} at=52.25,-1.5"},
		{onePath, "/geo?at=NaN,0", "at must be between -90 and 90"},
		{onePath, "/geo?at=1,2,3", unreadable},
		{onePath, "/geo?at=1,2&address=Mill", unreadable},
		{onePath, "/geo", unreadable},
		{inPath, "/places/Mill%20%20Lane+7%2F1.json", "search {q}=mill lane+7/1"},
		{inPath, "/places/-1.50,52.25.json", "reverse {-1.5 52.25} {q}=-1.5,52.25"},
		{inPath, "/places/221,300.json", unreadable},
		{inPath, "/places/suggest.json?q=Mi", "autocomplete q=mi"},
		{inPath, "/id/AbC", "resolve {q}=AbC"},
		{inPath, "/places/a/b.json", unreadable},
		{inPath, "/places/%zz.json", unreadable},
		{inPath, "/places/.json", unreadable},
		{inPath, "/places/a.json?{q}=b", unreadable},
		{postsJSON, "/find?/address/text=Mill&/countries/0=GB&/auth=1", "search /address/text=mill&/auth=1&/countries/0=GB"},
		{postsJSON, "/find?/address/text=Mill&/countries/0=GB&/countries/1=IE", "search native /address/text=mill&/countries/0=GB&/countries/1=IE"},
		{postsJSON, "/find?/address/text=Mill&/kinds/0=pub", "search native /address/text=mill&/kinds/0=pub"},
		{postsJSON, "/at?/at/0=-1.5&/at/1=52.25", "reverse {-1.5 52.25} /at/0=-1.5&/at/1=52.25"},
		{postsForm, "/find?s=Mill&c=Town", "search c=town&s=mill"},
		{starred, "/a*?q=Mill", "search q=mill"},
		{starred, "/ac?q=Mill", unreadable},
	} {
		front, _ := described(t, c.description)
		req, err := readTarget(front, c.target)
		got := fmt.Sprint(err)
		if err == nil {
			canonical, _ := url.QueryUnescape(req.Canonical.Encode())
			point := map[bool]string{true: fmt.Sprint(req.Query.Point)}[req.Query.Operation == geocode.Reverse]
			got = dialect.Join(" ", string(req.Query.Operation), point, map[bool]string{true: "native"}[req.NativeOnly], canonical)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.target, got, c.want)
		}
	}
}

func TestCustomPathsComeNarrowestFirst(t *testing.T) {
	for description, want := range map[string]string{
		onePath:   "[{GET /geo false}]",
		inPath:    "[{GET /places/suggest.json false} {GET /places/*.json false} {GET /id/* false}]",
		postsJSON: "[{POST /find false} {POST /at false}]",
		starred:   "[{GET /ab false} {GET /a* false}]",
	} {
		if front, _ := described(t, description); fmt.Sprint(front.Paths()) != want {
			t.Errorf("got %v, want %s", front.Paths(), want)
		}
	}
}

func TestCustomCalls(t *testing.T) {
	const (
		form   = "Content-Type=application/x-www-form-urlencoded"
		bearer = "Authorization=Bearer KEY"
		cannot = "unsupported_parameter"
	)
	for _, c := range []struct{ description, request, want string }{
		{onePath, "mesh /v1/search?q=Mill&limit=2&lang=de&crs=EPSG:3857", "/geo address=Mill&k=KEY"},
		{onePath, "mesh /v1/search?street=Mill+Lane&city=Town", "/geo address=Mill Lane, Town&k=KEY"},
		{onePath, "nominatim /search?city=Town&country=Wales", "/geo address=Town, Wales&k=KEY"},
		{onePath, dialecttest.Reverse, "/geo at=52.25,-1.5&k=KEY"},
		{onePath, dialecttest.Reverse + "&country=GB", cannot},
		{onePath, dialecttest.Search + "&country=GB", cannot},
		{onePath, dialecttest.Search + "&bbox=1,2,3,4", cannot},
		{onePath, dialecttest.Autocomplete, "unsupported_operation"},
		// The primary is another custom dialect, with a name in common.
		{onePath, "custom /find?address=Mill&k=theirs&token=theirs", "/geo address=Mill&k=KEY"},
		{onePath, "custom /find?address=Mill&kind=pub", cannot},
		{inPath, "mesh /v1/search?q=a/b+c%3F%23", "/places/a%2Fb%20c%3F%23.json " + bearer},
		{inPath, dialecttest.Reverse, "/places/-1.5,52.25.json " + bearer},
		{inPath, "mesh /v1/search?q=52.25,-1.5", cannot},
		{inPath, "mesh /v1/resolve?id=..", cannot},
		{postsJSON, `mesh /v1/search?q=Mill+"7"&country=GB&limit=2&lang=de`, `/find l=de {"address":{"text":"Mill \"7\""},"auth":"KEY","countries":["GB"],"max":2}`},
		{postsJSON, dialecttest.Search + "&country=GB,IE", cannot},
		{postsJSON, dialecttest.Reverse, "/at " + bearer + ` {"at":[-1.5,52.25]}`},
		{postsForm, "mesh /v1/search?street=Mill+%26+Co&city=Town&bbox=1,2,3,4", "/find " + bearer + "&" + form + " c=Town&in=1%2C2%2C3%2C4&s=Mill+%26+Co"},
		{postsForm, "mesh /v1/search?city=Town&state=Kent", cannot},
		{postsForm, dialecttest.Search, cannot},
	} {
		_, back := described(t, c.description)
		if got := dialecttest.CallTo(back, dialecttest.Read(t, c.request)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.request, got, c.want)
		}
	}
}

func TestACustomBackupAnswersInDegrees(t *testing.T) {
	const request = "custom /find?address=a&srs=EPSG:3857"
	dialecttest.WantCalls(t, "custom", map[string]string{request: "/find address=a Authorization=Bearer KEY"})
	dialecttest.WantAnswers(t, "custom", []dialecttest.Reply{
		{Request: request, Status: 200, Body: dialecttest.Sample(t, ".", geocode.Search), Want: "house {-1.5 52.25}"},
	})
}

func TestCustomStatuses(t *testing.T) {
	front, _ := described(t, onePath)
	req, _ := readTarget(front, "/geo?at=1,2")
	for _, c := range []struct {
		status      int
		value, want string
	}{
		{200, `"OK"`, "1 found"},
		{200, `null`, "1 found"},
		{200, `"NONE"`, "0 found"},
		{200, `"SPENT"`, "rate_limited"},
		{200, `"OOPS"`, "server_error"},
		{200, `"DENIED"`, "rejected"},
		{400, `"NONE"`, "0 found"},
		{400, `"OOPS"`, "server_error"},
		{400, `"OK"`, "rejected"},
		{403, `"SPENT"`, "rate_limited"},
		{403, `"DENIED"`, "denied"},
		{404, `<html>`, "0 found"},
		{404, `"DENIED"`, "rejected"},
		{503, `"NONE"`, "server_error"},
	} {
		result, failure := dialect.Classify(front, req, c.status, []byte(`{"status":`+c.value+`,"hits":[{"x":1,"y":2}]}`))
		got := fmt.Sprint(len(result.Candidates), " found")
		if failure != nil {
			got = string(failure.Reason)
		}
		if got != c.want {
			t.Errorf("%d %s: got %s, want %s", c.status, c.value, got, c.want)
		}
	}
}

func TestABackupsAnswerCarriesTheStatus(t *testing.T) {
	for keys, want := range map[string]string{
		"status: {at: /s, ok: [OK, FINE], no_results: [NONE]}":                `"OK" "NONE"`,
		"status: {at: /s, ok: [200]}":                                         `200 200`,
		"status: {at: /s, ok: [true], no_results: [false]}":                   `true false`,
		`status: {at: /s, ok: [1], no_results: [0]}, template: '{"s": "1"}' `: `"1" "0"`,
	} {
		front, _ := described(t, "search: {path: /, params: {q: q}, reply: {results: /hits, lon: /x, lat: /y, "+keys+"}}")
		req, _ := readTarget(front, "/?q=a")
		var got []string
		for _, result := range []geocode.Result{dialecttest.Only(dialecttest.Mill()), {}} {
			_, body, _ := front.WriteReply(req, dialect.Answer{Result: result})
			if read, failure := dialect.Classify(front, req, 200, body); failure != nil || len(read.Candidates) != len(result.Candidates) {
				t.Errorf("%s reads as %+v, %v", body, read, failure)
			}
			got = append(got, gjson.GetBytes(body, "s").Raw)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}

// FuzzCustomCalls checks that any text stays text: it reaches a described backup whole, or not at all.
func FuzzCustomCalls(f *testing.F) {
	for _, text := range []string{"Mill", "a/b;c?d#e%2F+", "../x", "1,2", `"}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		req, err := dialecttest.TryRead(t, "mesh /v1/search?q="+url.QueryEscape(text))
		for _, description := range []string{onePath, inPath, postsJSON} {
			front, back := described(t, description)
			_, _ = readTarget(front, "/places/"+text) // must not panic
			if err != nil || back.Refuses(req) != "" {
				continue
			}
			call := back.WriteCall(req, "")
			if call.Body != nil {
				call.Params.Set("/address/text", gjson.GetBytes(call.Body, "address.text").Str)
			}
			if got, err := front.ReadRequest(call.Path, call.Params); err != nil || got.Query.Operation != geocode.Search || got.Query.Text != text {
				t.Errorf("%+v reads as %+v, %v", call, got, err)
			}
		}
	})
}
