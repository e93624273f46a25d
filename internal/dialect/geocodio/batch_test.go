package geocodio_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/geocodio"
	"github.com/geoproc/geoproc/internal/dialect/internal/dialecttest"
)

func readBatch(target, body string) (dialect.Batch, error) {
	path, query, _ := strings.Cut(target, "?")
	params, _ := url.ParseQuery(query)
	return geocodio.Spec.Front.(dialect.Batcher).ReadBatch(path, dialect.Payload{Params: params, JSON: []byte(body)})
}

func TestAnItemIsTheSingleRequest(t *testing.T) {
	for _, c := range []struct{ target, body, single string }{
		{"/v2/geocode?api_key=k&limit=1", `["7 MILL Lane"]`, "/v2/geocode?api_key=k&limit=1&q=7+mill+lane"},
		{"/v1.9/geocode", `{"id":{"city":"Town","postal_code":20002,"state":null}}`, "/v1.9/geocode?city=Town&postal_code=20002"},
		{"/v2/reverse?fields=cd", `["38.90, -77"]`, "/v2/reverse?fields=cd&q=38.9,-77"},
	} {
		batch, err := readBatch(c.target, c.body)
		if err != nil {
			t.Fatal(err)
		}
		item, want := batch.Items()[0], dialecttest.Read(t, "geocodio "+c.single)
		if got, err := dialecttest.OrEmpty(geocodio.Spec.Front.ReadRequest(item.Path, item.Params)); err != nil || got.Path != want.Path || got.Canonical.Encode() != want.Canonical.Encode() {
			t.Errorf("%s: got %v, %v, want %v", c.body, got.Canonical, err, want.Canonical)
		}
	}
}

func TestWhatIsLeftWhole(t *testing.T) {
	many := func(n int) string { return `[` + strings.Repeat(`"a",`, n-1) + `"a"]` }
	for _, c := range []struct {
		query, body string
		read        bool
	}{
		{"", many(10_000), true},
		{"", many(10_001), false},
		{"fields=cd", many(5_000), true},
		{"fields=cd,timezone", many(5_000), false},
		{"", `["a",""]`, true},
		{"", `[]`, false},
		{"", `"a"`, false},
		{"", ``, false},
		{"", `["a",1]`, false},
		{"", `{"k":"a","k":"b"}`, false},
		{"", `[{"city":"a","api_key":"other"}]`, false},
		{"", `[{"city":["a"]}]`, false},
		{"format=simple", `["a"]`, false},
		{"country=Canada", `["a"]`, false},
	} {
		if _, err := readBatch("/v2/geocode?"+c.query, c.body); (err == nil) != c.read {
			t.Errorf("%s %.40s: %v", c.query, c.body, err)
		}
	}
}

func TestABatchIsSentInPartAndAnsweredWhole(t *testing.T) {
	const (
		stored = `{"results":[{"accuracy":1}]}`
		fresh  = `{"results":[]}`
		failed = `{"error":"Could not parse address","results":[]}`
	)
	for _, c := range []struct{ body, sent, answered, joined string }{
		{`["a",{"city":"b"},""]`, `[{"city":"b"},""]`, `{"results":[%s,%s]}`, `{"results":[%s,%s,%s]}`},
		{
			`{"z":"a","\"":{"city":"b"},"10":""}`, `{"\"":{"city":"b"},"10":""}`,
			`{"results":{"10":%[2]s,"\"":%[1]s}}`, `{"results":{"z":%s,"\"":%s,"10":%s}}`,
		},
	} {
		batch, err := readBatch("/v2/geocode?api_key=k", c.body)
		if err != nil {
			t.Fatal(err)
		}
		if sent := batch.Subset([]int{1, 2}); string(sent.JSON) != c.sent || sent.Params.Encode() != "api_key=k" {
			t.Errorf("sent %s %s", sent.Params, sent.JSON)
		}
		replies, err := batch.Split([]int{1, 2}, fmt.Appendf(nil, c.answered, `{"response":`+fresh+`}`, `{"response":{"error":"Could not parse address"}}`))
		if err != nil || replies[0].Status != 200 || replies[1].Status != 422 {
			t.Fatalf("split into %v, %v", replies, err)
		}
		_, got, err := batch.Join(slices.Insert(replies, 0, dialect.ItemReply{Status: 200, Body: []byte(stored)}))
		want := fmt.Sprintf(c.joined, `{"query":"a","response":`+stored+`}`, `{"query":{"city":"b"},"response":`+fresh+`}`, `{"query":"","response":`+failed+`}`)
		if err != nil || string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
		for _, broken := range []string{`{"error":"no"}`, `{"results":[{"response":{}}]}`, `{"results":[{},{}]}`, `{"results":{"10":{"response":{}},"y":{"response":{}}}}`} {
			if _, err := batch.Split([]int{1, 2}, []byte(broken)); err == nil {
				t.Errorf("%s was split", broken)
			}
		}
	}
}

func TestAnItemsOwnErrorIsKeptWhole(t *testing.T) {
	const reply = `{"results":[{"query":"a","response":{"input":{},"error":"No city.","reference":"docs","results":[]}}]}`
	batch, err := readBatch("/v2/geocode", `["a"]`)
	if err != nil {
		t.Fatal(err)
	}
	replies, _ := batch.Split([]int{0}, []byte(reply))
	if _, got, err := batch.Join(replies); string(got) != reply {
		t.Errorf("got %s, %v", got, err)
	}
}

// FuzzBatch checks that whatever is read as a batch is answered in JSON, item for item.
func FuzzBatch(f *testing.F) {
	f.Add(`["a",{"city":"b"}]`, `{"results":[{"response":{"results":[]}},{"response":{"error":"no"}}]}`)
	f.Add(`{"":"a"}`, `<html>`)
	f.Fuzz(func(t *testing.T, body, reply string) {
		if !dialect.IsJSON([]byte(body)) {
			return
		}
		batch, err := readBatch("/v2/geocode", body)
		if err != nil {
			return
		}
		indices := make([]int, len(batch.Items()))
		replies, err := batch.Split(indices, []byte(reply))
		if err != nil {
			replies = slices.Repeat([]dialect.ItemReply{{Status: 200, Body: []byte(reply)}}, len(indices))
		}
		_, joined, err := batch.Join(replies)
		var count int
		for range gjson.GetBytes(joined, "results").ForEach {
			count++
		}
		if err != nil || !json.Valid(joined) || !json.Valid(batch.Subset(indices).JSON) || count != len(indices) {
			t.Errorf("%d items became %s, %v", len(indices), joined, err)
		}
	})
}
