//go:build nominatim

package nominatim

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/registry"
	"github.com/geoproc/geoproc/test/internal/rig"
)

// places returns the OSM ids of a few imported places of each kind.
func places(t *testing.T) []string {
	t.Helper()
	text, err := os.ReadFile(os.Getenv("GEOPROC_PLACES"))
	if err != nil || len(text) == 0 {
		t.Fatalf("no places (%v): run make test-nominatim", err)
	}
	return strings.Fields(string(text))
}

// What a dialect has no member for.
const (
	noTag      = 1 << iota // only a sort of place
	noNature               // a river is a point of interest
	noLandmark             // nor that
	noNumber               // of a landmark's house, apart from its street
	noCountry
)

// callers are a search in each format.
var callers = []struct {
	dialect, target string
	lacks           int
}{
	{"mesh", "/v1/search?q=a", noTag | noLandmark},
	{"nominatim", "/search?q=a&format=json&addressdetails=1", 0},
	{"nominatim", "/search?q=a&format=geojson&addressdetails=1", 0},
	{"nominatim", "/search?q=a&format=geocodejson&addressdetails=1", 0},
	{"photon", "/api?q=a", 0},
	{"pelias", "/v1/search?text=a", noTag | noNature},
	{"google", "/maps/api/geocode/json?address=a", noTag},
	{"here", "/v1/geocode?q=a", noTag | noNature},
	{"mapbox", "/search/geocode/v6/forward?q=a", noTag | noNature},
	{"mapbox", "/geocoding/v5/mapbox.places/a.json", noTag | noNature | noNumber},
	{"esri", "/arcgis/rest/services/World/GeocodeServer/findAddressCandidates?f=json&singleLine=a&outFields=*", noTag | noNature},
	{"opencage", "/geocode/v1/json?q=a", noTag},
	{"azure", "/search/address/json?api-version=1.0&query=a", noTag | noNature},
	{"geocodio", "/v2/geocode?q=a", noTag | noLandmark},
	{"census", "/geocoder/locations/onelineaddress?address=a", noTag | noLandmark | noCountry},
}

func TestRealPlacesSurviveEveryDialect(t *testing.T) {
	t.Parallel()
	var all []gjson.Result
	for ids := range slices.Chunk(places(t), 50) {
		all = append(all, direct(t, "/lookup?osm_ids="+strings.Join(ids, ","))...)
	}
	tags := map[string]bool{}
	for _, place := range all {
		tags[place.Get("[category,type]").Raw] = true
		for _, caller := range callers {
			got := translated(t, caller.dialect, caller.target, place)
			if lost := lostOf(place, got, caller.lacks); lost != "" {
				t.Errorf("%s %s lost the %s of %s: %s", caller.dialect, caller.target, lost, place.Get("[category,type,place_rank,display_name]"), got.Raw)
			}
		}
	}
	t.Logf("%d places of %d kinds, in %d formats", len(all), len(tags), len(callers))
	if len(tags) < 3 {
		t.Error("too few kinds for this to show anything")
	}
}

// translated writes one of Nominatim's places for a caller, and reads that back.
func translated(t *testing.T, name, target string, place gjson.Result) geocode.Candidate {
	t.Helper()
	front := registry.Lookup(name).Front
	path, query, _ := strings.Cut(target, "?")
	params, _ := url.ParseQuery(query)
	req, err := front.ReadRequest(path, params)
	if err != nil {
		t.Fatal(err)
	}
	found, err := dialect.ReadAnswer(registry.Lookup("nominatim").Back, *req, 200, []byte("["+place.Raw+"]"))
	if err != nil {
		t.Fatal(err)
	}
	reply, err := dialect.Render(front, *req, dialect.Answer{Result: found, Provider: "nominatim"})
	got, failure := dialect.Classify(front, *req, 200, reply.Body)
	if err != nil || failure != nil || len(got.Candidates) != 1 {
		t.Fatalf("%s: %s became %s: %v, %v", target, place.Raw, reply.Body, err, failure)
	}
	return got.Candidates[0]
}

// lostOf names the first thing that Nominatim said of a place, and that got does not.
func lostOf(place gjson.Result, got geocode.Candidate, lacks int) string {
	name, want, a := place.Get("name").Str, place.Get("address"), got.Address
	street := dialect.Join(" ", want.Get("house_number").Str, want.Get("road").Str)
	switch {
	case *got.Point != geocode.Point{Lon: place.Get("lon").Float(), Lat: place.Get("lat").Float()}:
		return "point"
	case got.Name != name && (got.Name != "" || got.Kind != "" && lacks&noLandmark == 0 || !strings.HasPrefix(got.Label, name)):
		return "name"
	case lacks&noTag == 0 && got.Tag != place.Get("category").Str+"="+place.Get("type").Str:
		return "tag"
	case !sortFits(place, got, lacks):
		return "kind"
	case lacks&noCountry != 0: // nor has it a house number, but in the label
		return lostIf(a.PostalCode != want.Get("postcode").Str || !strings.HasSuffix(street, a.Street), "address")
	case want.Get("road").Exists() && dialect.Join(" ", a.HouseNumber, a.Street) != street,
		lacks&noNumber == 0 && a.HouseNumber != want.Get("house_number").Str:
		return "street"
	}
	town := cmp.Or(want.Get("city").Str, want.Get("town").Str, want.Get("village").Str)
	return lostIf(town != "" && a.City != town || a.PostalCode != want.Get("postcode").Str || !strings.EqualFold(a.CountryCode, want.Get("country_code").Str), "address")
}

func lostIf(lost bool, what string) string {
	if lost {
		return what
	}
	return ""
}

// sortFits holds a place to the sort that its tag plainly is, and keeps any other from passing for a town.
func sortFits(place gjson.Result, got geocode.Candidate, lacks int) bool {
	key, value, sort := place.Get("category").Str, place.Get("type").Str, dialect.SortOf(got)
	switch nature := key == "waterway" || key == "natural"; {
	case lacks&noCountry != 0:
		return true
	case key == "place" && (value == "town" || value == "village"):
		return sort == dialect.Locality
	case key == "highway" && value == "residential":
		return sort == dialect.Street
	case key == "place" && value == "house", place.Get("name").Str == "" && place.Get("address.house_number").Exists():
		return sort == dialect.House
	case key == "place", key == "boundary", lacks&noLandmark != 0:
		return true
	case nature && lacks&noNature == 0:
		return sort == dialect.Natural
	case nature, key == "shop", key == "amenity", key == "tourism":
		return sort == dialect.Venue
	}
	return sort != dialect.Locality
}

// perServer is what differs between two servers with the same data.
var perServer = regexp.MustCompile(`timestamp="[^"]*"|more_url="[^?"]*|place_id="\d+"|"place_id":\d+,`)

func TestABackupsPlaceIDMeansNothingToAnotherNominatim(t *testing.T) {
	t.Parallel()
	address, place := firstFound(t)
	search := "/search?q=" + url.QueryEscape(address)
	id := deadPrimary(t, "nominatim").Get(search).Want(200).JSON("0.place_id").Raw
	rig.Get(t, nominatimURL+search+"&exclude_place_ids="+id).Want(200).WantJSON("0.place_id", place.Get("place_id").Value())
	rig.Get(t, nominatimURL+"/details?format=json&place_id="+id).Want(404)
}

func TestANominatimCallerGetsEveryFormatAndItsLookups(t *testing.T) {
	t.Parallel()
	node := deadPrimary(t, "nominatim")
	address, place := firstFound(t)
	search, lookup := "/search?q="+url.QueryEscape(address), "/lookup?osm_ids="+strings.Join(places(t)[:3], ",")
	for _, target := range []string{
		search + "&format=xml", search + "&format=xml&format=json&json_callback=My.f", "/reverse?lat=" + place.Get("lat").Str + "&lon=" + place.Get("lon").Str,
		lookup, lookup + "&format=json",
	} {
		want := rig.Get(t, nominatimURL+target).Want(200)
		got := node.Get(target).Want(200, "x-geocode-provider: nominatim", "content-type: "+want.Header.Get("content-type"))
		if perServer.ReplaceAllString(got.Body, "") != perServer.ReplaceAllString(want.Body, "") {
			t.Errorf("%s: Nominatim says %s, but geoproc %s", target, want.Body, got.Body)
		}
	}
}
