//go:build providers

package providers

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/registry"
)

const esriService = "/arcgis/rest/services/World/GeocodeServer/"

// targets are what a hosted primary's caller asked, by the start of the reply's name.
var targets = map[string]map[geocode.Operation]string{
	"azure/":             {search: "/search/address/json?api-version=1.0&query=x", reverse: "/search/address/reverse/json?api-version=1.0&query=1,2"},
	"census/":            {search: "/geocoder/locations/onelineaddress?address=x&benchmark=4&format=json"},
	"census/geographies": {search: "/geocoder/geographies/address?street=x&zip=1&format=json", reverse: "/geocoder/geographies/coordinates?x=-74&y=43&format=json"},
	"esri/":              {search: esriService + "findAddressCandidates?f=json&singleLine=x", reverse: esriService + "reverseGeocode?f=json&location=1,2"},
	"geocodio/":          {search: "/v2/geocode?q=x", reverse: "/v2/reverse?q=1,2"},
	"geocodio/v1":        {search: "/v1.2/geocode?q=x"},
	"google/": {
		search: "/maps/api/geocode/json?address=x", reverse: "/maps/api/geocode/json?latlng=1,2",
		autocomplete: "/maps/api/place/autocomplete/json?input=x",
	},
	"here/":     {search: "/v1/geocode?q=x", reverse: "/v1/revgeocode?at=1,2", autocomplete: "/v1/autosuggest?q=x&at=1,2"},
	"mapbox/":   {search: "/search/geocode/v6/forward?q=x", reverse: "/search/geocode/v6/reverse?longitude=1&latitude=2"},
	"mapbox/v5": {search: "/geocoding/v5/mapbox.places/x.json", reverse: "/geocoding/v5/mapbox.places/1,2.json"},
	"opencage/": {search: "/geocode/v1/json?q=x", reverse: "/geocode/v1/json?q=1,2"},
}

// asPrimary holds the replies that mean something else from a primary, or that no backup is asked for.
var asPrimary = map[string]recording{
	"census/geographies_coordinates.json":    {reverse, 200, "1 region  43.00 -74.00"},
	"google/places_legacy_autocomplete.json": {autocomplete, 200, "5 locality"},
	"here/autosuggest_mixed.json":            {autocomplete, 200, "5 house  52.52 13.40"}, // one is a category

	"mapbox/v5_empty.json":               {search, 200, "0"},
	"mapbox/v5_forward_address.json":     {search, 200, "5 house US 37.78 -122.41 scored 0.875"},
	"mapbox/v5_forward_candidates.json":  {search, 200, "5 house GB 51.50 -0.13 scored 0.9667"},
	"mapbox/v5_reverse.json":             {reverse, 200, "3 house US 38.90 -77.04 scored 1"},
	"mapbox/v5_reverse_null_island.json": {reverse, 200, "1 house  0.00 0.00 scored 1"},
}

func TestRecordedRepliesOfAPrimary(t *testing.T) {
	all := maps.Clone(recorded)
	maps.Copy(all, asPrimary)
	starts := slices.Sorted(maps.Keys(targets))
	slices.Reverse(starts) // the longer first
	for name, tc := range all {
		spec := registry.Lookup(kindOf(name))
		if !spec.Hosted() {
			continue
		}
		t.Run(name, func(t *testing.T) {
			start := starts[slices.IndexFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })]
			path, query, _ := strings.Cut(targets[start][tc.op], "?")
			params, _ := url.ParseQuery(query)
			if got := judge(t, spec.Front, dialect.Item{Path: path, Params: params}, tc.status, readRecording(t, name)); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func judge(t *testing.T, front dialect.Front, asked dialect.Item, status int, body []byte) string {
	t.Helper()
	request, err := front.ReadRequest(asked.Path, asked.Params)
	if err != nil {
		return "unread"
	}
	result, failure := dialect.Classify(front, *request, status, body)
	if failure != nil {
		return summary(result, failure)
	}
	return summary(result, nil)
}

// batches says what each recorded batch was asked, and what each of its items means, in the caller's order.
var batches = map[string]struct {
	path string
	sent dialect.Payload
	want []string
}{
	"esri/batch_one.json": {esriService + "geocodeAddresses", esriRecords(1), []string{"1 house US 43.09 -90.13 scored 1"}},
	"esri/batch_out_of_order.json": {esriService + "geocodeAddresses", esriRecords(1, 2, 3, 4, 5, 7), []string{
		"1 house US 33.79 -84.38 scored 1", "1 house US 33.80 -84.39 scored 0.9938", "1 street US 33.80 -84.38 scored 0.9125",
		"1 house US 33.79 -84.40 scored 0.9952", "1 house US 33.79 -84.38 scored 1", "1 house US 33.80 -84.40 scored 1",
	}},
	// Its last location has no ResultID, so the batch is not taken apart.
	"esri/batch_unmatched.json": {esriService + "geocodeAddresses", esriRecords(1, 2, 3), nil},

	"geocodio/v1_batch_item_error.json": {
		"/v1.2/geocode",
		dialect.Payload{JSON: []byte(`["1 Infinite Loop Cupertino CA 95014", " , , "]`)},
		[]string{"1 house US 37.33 -122.03 scored 1", "rejected"},
	},
	"geocodio/v1_batch_keyed.json": {
		"/v1.2/geocode",
		dialect.Payload{JSON: []byte(`{"2": "1657 W Broad St, Richmond, VA", "1": "3101 patterson ave, richmond, va", "3": ""}`)},
		[]string{"2 house  37.55 -77.46 scored 1", "1 house  37.56 -77.48 scored 0.8", "unread"},
	},
	"geocodio/v2_batch.json": {
		"/v2/geocode",
		dialect.Payload{JSON: []byte(`["1109 N Highland St, Arlington, VA 22201", "12187 Darnestown Rd, Gaithersburg, MD 20878", "4961 Elm Street, Bethesda, MD"]`)},
		[]string{"1 house US 38.89 -77.09 scored 1", "1 house US 39.12 -77.25 scored 1", "1 house US 38.98 -77.10 scored 1"},
	},
}

func esriRecords(ids ...int) dialect.Payload {
	var records []string
	for _, id := range ids {
		records = append(records, fmt.Sprintf(`{"attributes":{"OBJECTID":%d,"SingleLine":"address %[1]d"}}`, id))
	}
	return dialect.Payload{Params: url.Values{"f": {"json"}, "addresses": {`{"records":[` + strings.Join(records, ",") + `]}`}}}
}

func TestRecordedRepliesToBatches(t *testing.T) {
	for name, tc := range batches {
		t.Run(name, func(t *testing.T) {
			front, body := registry.Lookup(kindOf(name)).Front, readRecording(t, name)
			batch, err := front.(dialect.Batcher).ReadBatch(tc.path, tc.sent)
			if err != nil {
				t.Fatal(err)
			}
			var every []int
			for i := range batch.Items() {
				every = append(every, i)
			}
			replies, err := batch.Split(every, body)
			var got []string
			for i, reply := range replies {
				got = append(got, judge(t, front, batch.Items()[i], reply.Status, reply.Body))
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("got %q and the error %v, want %q", got, err, tc.want)
			}
			if err != nil {
				return
			}
			_, joined, err := batch.Join(replies)
			// Geocodio's failed items have an empty list of results, but for one old fixture.
			emptyLists := cmpopts.IgnoreMapEntries(func(_ string, value any) bool { return cmp.Equal(value, []any{}) })
			if diff := cmp.Diff(unordered(body), unordered(joined), emptyLists); err != nil || diff != "" {
				t.Errorf("joined again, it differs: %v\n%s", err, diff)
			}
		})
	}
}

// unordered decodes a batch's reply, with Esri's locations under their ids.
func unordered(body []byte) (reply map[string]any) {
	_ = json.Unmarshal(body, &reply)
	for _, location := range gjson.GetBytes(body, "locations").Array() {
		reply[location.Get("attributes.ResultID").Raw] = location.Value()
		delete(reply, "locations")
	}
	return reply
}

// passedThrough are the replies to batches that geoproc leaves whole, and where they were POSTed.
var passedThrough = map[string]string{
	"azure/v2_geocode_batch.json": "/geocode:batch",
	"azure/v2_reverse_batch.json": "/reverseGeocode:batch",
	"census/batch_locations.csv":  "/geocoder/locations/addressbatch",
}

func TestRecordedRepliesThatAreNeverRead(t *testing.T) {
	for name, path := range passedThrough {
		if _, served := dialect.PathOf(registry.Lookup(kindOf(name)).Front, http.MethodPost, path); served {
			t.Errorf("%s is now handled, so %s needs an expectation", path, name)
		}
	}
}
