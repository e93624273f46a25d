package dialect_test

import (
	"net/url"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/dialecttest"
)

func TestAPrimarysReplyIsJudgedByItsStatusFirst(t *testing.T) {
	const found = `{"lon":1,"lat":2}`
	var replies []dialecttest.Reply
	for status, want := range map[int]string{
		200: "{1 2}", 204: "malformed 204", 302: "malformed 302", 400: "rejected 400", 401: "denied 401 lasting",
		402: "rejected 402", 404: "rejected 404", 408: "timeout 408", 429: "rate_limited 429", 503: "server_error 503",
	} {
		replies = append(replies,
			dialecttest.Reply{Request: dialecttest.Search, Status: status, Body: found, Want: want},
			dialecttest.Reply{Request: dialecttest.Resolve, Status: status, Body: found, Want: want})
	}
	dialecttest.WantReplies(t, replies)
}

func TestOnlyTheMeshDialectsJSONOfAnotherShapeMayBeStored(t *testing.T) {
	dialecttest.WantReplies(t, []dialecttest.Reply{
		{Request: dialecttest.Search, Status: 200, Body: `{"hits":[]}`, Want: "unrecognised malformed 0"},
		{Request: dialecttest.Search, Status: 200, Body: `{"error":"the database is away"}`, Want: "malformed 0"},
		{Request: "photon /api?q=a", Status: 200, Body: `{"hits":[]}`, Want: "malformed 0"},
		{Request: dialecttest.Search, Status: 200, Body: `{"lon":1,"lat":2`, Want: "malformed 0"},
		{Request: dialecttest.Search, Status: 200, Body: `<html>`, Want: "malformed 0"},
		{Request: dialecttest.Search, Status: 200, Want: "malformed 0"},
		{Request: dialecttest.Search, Status: 500, Body: `{"hits":[]}`, Want: "server_error 500"},
	})
}

func TestAFormatThatWasAskedForIsNoFailure(t *testing.T) {
	for _, c := range []struct {
		request, body string
		want          bool
	}{
		{"nominatim /reverse?lat=1&lon=2", "<reversegeocode/>", true},
		{"nominatim /search?q=a&json_callback=f", "f([])", true},
		{"geocodio /v2/geocode?q=a&format=simple", `{"lat":1,"lng":2}`, true},
		{"nominatim /search?q=a&format=xml", `{"error":{"code":500}}`, false},
		{"nominatim /search?q=a&format=xml", "", false},
		{"nominatim /search?q=a&format=json", "<searchresults/>", false},
		{dialecttest.Search + "&crs=EPSG:9999", "<html>", false},
	} {
		req := dialecttest.Read(t, c.request)
		result, failure := dialect.Classify(dialecttest.Front(t, req.Dialect), req, 200, []byte(c.body))
		if (failure == nil) != c.want || dialect.Unread(result) != c.want || (len(result.Candidates) > 0) != c.want {
			t.Errorf("%s, %s: got %+v, %v", c.request, c.body, result, failure)
		}
	}
}

// overQuota is a described geocoder with an oddity.
type overQuota struct{ dialect.Front }

func (overQuota) Fault(_ dialect.Request, status int, body []byte) geocode.Reason {
	switch {
	case gjson.GetBytes(body, "status").Str == "SPENT":
		return geocode.ReasonRateLimited
	case status == 422:
		return dialect.NotFound
	}
	return ""
}

func TestAPrimarysOwnFaultsOutrankItsStatus(t *testing.T) {
	described, err := dialecttest.Custom.Front("odd")
	if err != nil {
		t.Fatal(err)
	}
	primary := overQuota{described}
	req, err := primary.ReadRequest("/find", url.Values{"address": {"Mill"}})
	if err != nil || req.Dialect != "odd" || primary.Name() != "odd" {
		t.Fatalf("%s read %+v, %v", primary.Name(), req, err)
	}
	const spent = `{"status":"SPENT","data":{"matches":[]}}`
	for body, want := range map[string]geocode.Reason{spent: geocode.ReasonRateLimited, spent[:20]: geocode.ReasonMalformed} {
		if _, failure := dialect.Classify(primary, *req, 200, []byte(body)); failure == nil || *failure != (dialect.Failure{Reason: want}) {
			t.Errorf("%s: got %#v, want %s", body, failure, want)
		}
	}
	if result, failure := dialect.Classify(primary, *req, 422, nil); failure != nil || result.Candidates != nil {
		t.Errorf("a miss gave %+v, %v", result, failure)
	}
}
