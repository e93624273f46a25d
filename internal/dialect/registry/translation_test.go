package registry_test

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/dialecttest"
)

const (
	skipped  = "unsupported_parameter"
	esriFind = "esri /arcgis/rest/services/World/GeocodeServer/findAddressCandidates?f=json&"
)

// asks is a request, a backup, and a part of the call that it gets.
type asks struct{ request, backup, want string }

func wantAsked(t *testing.T, cases []asks) {
	t.Helper()
	for _, c := range cases {
		if got := dialecttest.CallTo(dialecttest.Back(t, c.backup), dialecttest.Read(t, c.request)); !strings.Contains(got+"$", c.want) {
			t.Errorf("%.100s: %s gets %s, want %s", c.request, c.backup, got, c.want)
		}
	}
}

func TestWhatAPrimaryReadsReachesTheBackups(t *testing.T) {
	wantAsked(t, []asks{
		{"pelias /v1/reverse?point.lat=47&point.lon=369.5221", "nominatim", "lat=47&lon=9.5221$"},
		{"pelias /v1/reverse?point.lat=47&point.lon=369.5221", "pelias", "point.lon=9.5221$"},
		{"pelias /v1/reverse?point.lat=100&point.lon=10", "photon", "lat=80&lon=-170$"},
		{"nominatim /reverse?lat=47&lon=-350.5", "google", "latlng=47,9.5$"},
		{"nominatim /reverse?lat=95&lon=9", "google", skipped},
		{"mapbox /geocoding/v5/mapbox.places/190,1.json", "photon", "lat=1&lon=-170$"},
		{"custom /find?address=a&in=-200,0,200,10", "photon", skipped},
		{"pelias /v1/search?text=" + strings.Repeat("a", 2000), "photon", "aaa$"},
		{"pelias /v1/search/?text=a&size=5.0&boundary.country=GBR,", "photon", "countrycode=GB&limit=5&q=a$"},
		{"pelias /v1/search?text=a&size=many", "photon", "/api q=a$"},
		{"nominatim /search?q=a&limit=0", "photon", "limit=1&"},
		{"photon /api?q=a&limit=-1", "nominatim", "limit=1&"},
		{"nominatim /search?q=a&q=b&format=xml&format=json", "nominatim", "format=json&q=b$"},
		{"photon /api?q=a&q=b", "nominatim", "q=a$"},
		{"mesh /v1/search?q=a&q=a&limit=2&limit=2", "photon", "limit=2&q=a$"},
		{"google /maps/api/geocode/json?address=a&language=de&language=de", "google", "language=de$"},
		{"photon /api?include=osm.amenity.pub", "photon", "/api include=osm.amenity.pub$"},
		{"photon /structured?countrycode=LI", "pelias", "country=LI$"},
		{"pelias /v1/search/structured?venue=a", "pelias", "venue=a$"},
		{"opencage /geocode/v1/json?q=a&roadinfo=0&min_confidence=0", "photon", "q=a$"},
		{"google /maps/api/geocode/json?address=a&components=country:GB|&latlng=&place_id=", "photon", "countrycode=GB&q=a$"},
		{"google /maps/api/geocode/json?address=a&components=country:GB|country:IE", "google", "components=country:GB|country:IE&"},
		{"google /maps/api/geocode/json?address=a&components=country:GB|country:IE", "photon", skipped},
		{"here /v1/geocode?qq=street=a%3B+city=b%3B", "photon", "city=b&street=a$"},
		{esriFind + `singleLine=a&searchExtent={"xmin":0,"ymin":0,"xmax":111320,"ymax":111326,"spatialReference":{"wkid":102100}}`, "photon", "bbox=0,0,1.0000"},
		{esriFind + `singleLine=a&searchExtent={"xmin":0,"ymin":0,"xmax":111320,"ymax":111326,"spatialReference":{"wkid":32632}}`, "photon", skipped},
		{openCageXML, "opencage", "/geocode/v1/xml key=KEY&q=a$"},
		{"opencage /geocode/v1/geojson?q=1,2", "opencage", "/geocode/v1/geojson key=KEY&q=1,2$"},
		{"azure /search/address/structured/xml?api-version=1&municipality=a", "azure", "/search/address/structured/xml "},
		{suggestXML, "google", skipped},
		{esriFind + "category=Food&location=1,2", "esri", "category=Food"},
	})
}

func TestOnlyRequestsThatThePrimaryReadsAlikeShareAKey(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		share bool
	}{
		{"nominatim /search?q=a&format=json&format=json", "nominatim /search?q=a&format=json", true},
		{"nominatim /search?q=b&q=A", "nominatim /search?q=a", true},
		{"photon /api?q=A&q=b", "photon /api?q=a", true},
		{"here /v1/geocode?qq=city=a%3Bstreet=b", "here /v1/geocode?qq=street=b%3Bcity=a", true},
		{"here /v1/geocode?qq=city=a%3Bcity=b", "here /v1/geocode?qq=city=b%3Bcity=a", false},
		{"mesh /v1/search?q=a&q=a", "mesh /v1/search?q=a", false},
		{"nominatim /reverse?lat=47&lon=369.5", "nominatim /reverse?lat=47&lon=9.5", false},
	} {
		a, b := dialecttest.Read(t, c.a), dialecttest.Read(t, c.b)
		if got := a.Canonical.Encode() == b.Canonical.Encode(); got != c.share {
			t.Errorf("%v and %v share a key: %t", a.Canonical, b.Canonical, got)
		}
	}
}

func TestLanguagesKeepTheirOrderInEachBackupsCodes(t *testing.T) {
	const weighted, in = "mesh /v1/search?q=a&lang=zh%3Bq=0.2,*,en%3Bq=0,not+one,ru-RU%3Bq=0.9", "mesh /v1/search?q=a&lang="
	wantAsked(t, []asks{
		{weighted, "nominatim", "accept-language=ru-RU;q=0.9,zh;q=0.2&"},
		{weighted, "photon", "Accept-Language=ru;q=0.9,zh;q=0.2$"},
		{weighted, "pelias", "lang=ru-RU&"},
		{weighted, "google", "language=ru-RU$"},
		{weighted, "here", "lang=ru-RU,zh&"},
		{weighted, "mapbox", "language=ru-RU,zh&"},
		{weighted, "esri", "langCode=ru-RU&"},
		{weighted, "opencage", "language=ru-RU&"},
		{in + "ja,zh-Hant-TW", "azure", "language=zh-HanT-TW&"},
		{in + "tl", "nominatim", "accept-language=tl&"},
		{in + "fil-PH", "pelias", "lang=tl&"},
		{in + "tl", "google", "language=fil$"},
		{in + "gsw,de", "pelias", "lang=de&"},
		{in + "iw,pt_BR,es-419", "nominatim", "accept-language=he,pt-BR,es&"},
	})
}

func TestCountriesAreAskedForAsEachBackupFilesThem(t *testing.T) {
	const ponce, prizren = "mesh /v1/search?q=Ponce&country=PR", "mesh /v1/search?q=Prizren&country=XK"
	wantAsked(t, []asks{
		{ponce, "nominatim", "bounded=1&countrycodes=pr,us&format=jsonv2&q=Ponce&viewbox=-68.2,17.6,-65.15,18.8$"},
		{ponce, "photon", "countrycode=PR&countrycode=US&"},
		{ponce, "pelias", "boundary.country=PRI&"},
		{ponce, "geocodio", "country=USA&"},
		{ponce, "census", "address=Ponce&"},
		{"pelias /v1/search/structured?locality=Cayenne&country=French+Guiana", "photon", "city=Cayenne&countrycode=FR$"},
		{"pelias /v1/search/structured?locality=Cayenne&country=GF", "nominatim", "city=Cayenne&countrycodes=gf,fr&"},
		{prizren, "nominatim", "countrycodes=xk&"},
		{prizren, "pelias", skipped},
		{prizren, "here", skipped},
		{"pelias /v1/search?text=a&boundary.country=XKX", "photon", "countrycode=XK&"},
		{"nominatim /search?city=Vaduz&country=Liechtenstein", "photon", "city=Vaduz&countrycode=LI$"},
		{"nominatim /search?city=Wien&country=Österreich", "photon", "countrycode=AT$"},
		{"nominatim /search?city=Wien&country=AT&countrycodes=de", "photon", skipped},
		{"nominatim /search?city=Cair&country=Narnia", "photon", skipped},
		{"mesh /v1/search?q=a&country=+", "photon", skipped},
		{"mesh /v1/search?q=a&country=Trinidad+and+Tobago", "photon", "countrycode=TT&"},
		{"nominatim /search?city=Vaduz&country=LI", "google", "address=Vaduz&components=country:LI&"},
		{"nominatim /search?city=Vaduz&country=Liechtenstein", "google", "address=Vaduz, Liechtenstein&key"},
		{"mesh /v1/search?q=Vaduz,+Liechtenstein&country=li", "google", "address=Vaduz&components=country:LI&"},
		{"mesh /v1/search?q=Grand-Rue,+Luxembourg&country=lu", "google", "address=Grand-Rue, Luxembourg&"},
		{"mesh /v1/search?q=Atlanta,+Georgia&country=us", "google", "address=Atlanta, Georgia&"},
	})
}

func TestATerritorysAnswerHasNoMoreOfItsSovereign(t *testing.T) {
	const (
		ponce    = `{"lat":"18.01","lon":"-66.61","address":{"country_code":"us"}}`
		florida  = `{"lat":"30.72","lon":"-85.93","address":{"country_code":"us"}}`
		kowloon  = `{"lat":"22.32","lon":"114.17","address":{"country_code":"cn","ISO3166-2-lvl3":"CN-HK"}}`
		shenzhen = `{"lat":"22.54","lon":"114.05","address":{"country_code":"cn"}}`
	)
	dialecttest.WantAnswers(t, "nominatim", []dialecttest.Reply{
		{Request: dialecttest.Search + "&country=PR", Status: 200, Body: "[" + florida + "," + ponce + "]", Want: "{-66.61 18.01}"},
		{Request: dialecttest.Search + "&country=PR,US", Status: 200, Body: "[" + florida + "]", Want: "{-85.93 30.72}"},
		{Request: dialecttest.Search + "&country=HK", Status: 200, Body: "[" + shenzhen + "," + kowloon + "]", Want: "{114.17 22.32}"},
		{Request: dialecttest.Reverse + "&country=PR", Status: 200, Body: ponce, Want: "{-66.61 18.01}"},
		{Request: dialecttest.Reverse + "&country=PR", Status: 200, Body: florida, Want: ""},
	})
}

func TestASovereignIncludesItsTerritoriesIfThePrimarysDoes(t *testing.T) {
	const lumped, apart = "nominatim /search?countrycodes=no&q=a", "pelias /v1/search?boundary.country=NOR&text=a"
	wantAsked(t, []asks{
		{lumped, "pelias", "boundary.country=NOR,BVT,SJM&"},
		{lumped, "here", "in=countryCode:NOR,BVT,SJM&"},
		{lumped, "mapbox", "country=no,bv,sj&"},
		{lumped, "esri", "sourceCountry=NOR,BVT,SJM&"},
		{lumped, "azure", "countrySet=NO,BV,SJ&"},
		{lumped, "opencage", "countrycode=no,bv,sj&"},
		{lumped, "photon", "countrycode=NO&q"},
		{lumped, "google", "components=country:NO&"},
		{apart, "here", "in=countryCode:NOR&"},
		{"mesh /v1/search?q=a&country=NO", "here", "in=countryCode:NOR&"},
		{"mesh /v1/search?q=a&country=AW", "opencage", "bounds=-70.3,12.2,-69.6,12.9&countrycode=aw,nl&"},
		{"nominatim /search?countrycodes=us&q=Ponce,+PR+00716,+USA", "google", "components=country:PR&"},
		{"nominatim /search?countrycodes=fr&q=Saint-Denis,+Réunion", "google", "components=country:RE&"},
		{"nominatim /search?countrycodes=fr&q=Ars,+Re", "google", "components=country:FR&"},
		{"nominatim /search?countrycodes=us&city=Ponce&state=Puerto+Rico", "mapbox", "country=pr&place=Ponce"},
		{"census /geocoder/locations/addressPR?street=a&city=Ponce", "pelias", "boundary.country=PRI&"},
	})

	const (
		ponce   = `{"lat":"18.01","lon":"-66.61","address":{"country_code":"us"}}`
		florida = `{"lat":"30.72","lon":"-85.93","address":{"country_code":"us"}}`
		eatery  = `{"lat":"39.9","lon":"116.4","name":"Hong Kong","address":{"country_code":"cn"}}`
		both    = "[" + ponce + "," + florida + "]"
	)
	dialecttest.WantAnswers(t, "nominatim", []dialecttest.Reply{
		{Request: "pelias /v1/search?text=a&boundary.country=USA", Status: 200, Body: both, Want: "{-85.93 30.72}"},
		{Request: "pelias /v1/search?text=a&boundary.country=USA,PRI", Status: 200, Body: both, Want: "{-66.61 18.01}, {-85.93 30.72}"},
		{Request: "pelias /v1/search/structured?locality=a&country=USA", Status: 200, Body: both, Want: "{-66.61 18.01}, {-85.93 30.72}"},
		{Request: "pelias /v1/reverse?point.lat=18&point.lon=-66&boundary.country=USA", Status: 200, Body: ponce, Want: ""},
		{Request: "pelias /v1/search?text=a&boundary.country=CHN", Status: 200, Body: "[" + eatery + "]", Want: "{116.4 39.9}"},
		{Request: dialecttest.Search + "&country=HK", Status: 200, Body: "[" + eatery + "]", Want: ""},
		{Request: dialecttest.Search + "&country=US", Status: 200, Body: both, Want: "{-66.61 18.01}, {-85.93 30.72}"},
	})
	const dependency = `{"features":[{"geometry":{"coordinates":[-66.61,18.01]},"properties":{"dependency_a":"PRI"}}]}`
	dialecttest.WantAnswers(t, "pelias", []dialecttest.Reply{
		{Request: "nominatim /search?q=a&countrycodes=us", Status: 200, Body: dependency, Want: "{-66.61 18.01}"},
		{Request: "pelias /v1/search?text=a&boundary.country=USA", Status: 200, Body: strings.Replace(dependency, `dependency_a":"PRI`, `country_a":"USA`, 1), Want: "{-66.61 18.01}"},
		{Request: dialecttest.Reverse + "&country=PR", Status: 200, Body: dependency, Want: "{-66.61 18.01}"},
	})
}

func TestTwoNumbersInASearchKeepTheirOrder(t *testing.T) {
	wantAsked(t, []asks{
		{"nominatim /search?q=47.14,+9.52", "esri", skipped},
		{"nominatim /search?q=47.14,+9.52", "mapbox", skipped},
		{"nominatim /search?q=47.14,+9.52", "google", "address=47.14, 9.52&"},
		{esriFind + "singleLine=9.52,47.14", "nominatim", skipped},
		{esriFind + "singleLine=9.52,47.14", "esri", "singleLine=9.52,47.14&"},
	})
}

func TestPhotonGetsANumberedRoadWhole(t *testing.T) {
	for street, number := range map[string]string{
		"Highway 12": "", "Old US Highway 50": "", "County Road 5": "", "B 27": "", "Calle 80": "", "Route nationale 7": "",
		"42 Street": "", "8 Mile Road": "", "9 de Julio": "", "Strasse des 17. Juni 135": "",
		"100 Highway 12": "100", "Städtle 38": "38", "Mill Road 12": "12", "221b Baker Street": "221b", "Landstrasse 7": "7", "Au 3": "3",
	} {
		req := dialect.Request{Query: geocode.Query{Operation: geocode.Search, Address: geocode.Address{Street: street}}}
		got := dialecttest.Back(t, "photon").WriteCall(req, "").Params
		if got.Get("housenumber") != number || got.Get("street") != strings.TrimSpace(strings.Replace(street, number, "", 1)) {
			t.Errorf("%s became %v", street, got)
		}
	}
}

func TestOnlyOSMIDsGoToAnotherNominatim(t *testing.T) {
	wantAsked(t, []asks{
		{"nominatim /search?q=a&exclude_place_ids=12,N3", "nominatim", skipped},
		{"nominatim /search?q=a&exclude_place_ids=W12,N3", "nominatim", "exclude_place_ids=W12,N3"},
		{"nominatim /lookup?osm_ids=W12,N3", "nominatim", "osm_ids=W12,N3"},
		{"nominatim /lookup?osm_ids=W12,N3", "google", skipped},
	})
}

// answered is what a caller gets once a backup has replied with body, or why it gets nothing.
func answered(t *testing.T, request, backup, body string) string {
	t.Helper()
	req := dialecttest.Read(t, request)
	if !req.WritableBy(backup) {
		return skipped
	}
	result, err := dialect.ReadAnswer(dialecttest.Back(t, backup), req, 200, []byte(body))
	if err != nil || len(result.Candidates) == 0 {
		return fmt.Sprint("none: ", err)
	}
	reply, err := dialect.Render(dialecttest.Front(t, req.Dialect), req, dialect.Answer{Result: result, Provider: backup})
	if err != nil {
		t.Fatal(err)
	}
	contentType := reply.Header.Get("content-type")
	if mediaType, _, _ := strings.Cut(contentType, ";"); contentType != dialect.JSONType {
		return mediaType + " " + string(reply.Body)
	}
	return string(reply.Body)
}

func TestAPlaceKeepsItsNameAndKind(t *testing.T) {
	const (
		river = `[{"lat":"47.1","lon":"9.5","category":"waterway","type":"river","place_rank":19,"name":"Samina","display_name":"Samina, Schaan"}]`
		cafe  = `[{"lat":"47.1","lon":"9.5","category":"amenity","type":"cafe","place_rank":30,"name":"Café 21",
			"display_name":"Café 21, 2, Städtle","address":{"house_number":"2","road":"Städtle"}}]`
		house = `[{"lat":"47.1","lon":"9.5","category":"building","type":"yes","place_rank":30,"name":"",
			"display_name":"2, Städtle","address":{"house_number":"2","road":"Städtle"}}]`
		point    = `"geometry":{"coordinates":[9.5,47.1],"location":{"lng":9.5,"lat":47.1},"location_type":"ROOFTOP"}`
		peak     = `{"features":[{` + point + `,"properties":{"osm_key":"natural","osm_value":"peak","type":"other","name":"Alpspitz"}}]}`
		county   = `{"features":[{` + point + `,"properties":{"layer":"county","name":"Oberland","label":"Oberland, LI"}}]}`
		plusCode = `{"status":"OK","results":[{` + point + `,"types":["plus_code"],"formatted_address":"8FVF4G22+22"}]}`

		photon, nominatim = "photon /api?q=a", "nominatim /search?q=a&addressdetails=1"
	)
	google := func(kind, label, componentKind, component string) string {
		return fmt.Sprintf(`{"status":"OK","results":[{"geometry":{"location":{"lng":1,"lat":2}},"types":[%q],"formatted_address":%q,
			"address_components":[{"types":[%q],"long_name":%q}]}]}`, kind, label, componentKind, component)
	}
	for _, c := range []struct{ request, backup, body, path, want string }{
		{photon, "", river, "features.0.properties.[name,osm_key,osm_value,type]", `["Samina","waterway","river","other"]`},
		{photon, "", cafe, "features.0.properties.[name,osm_value,housenumber]", `["Café 21","cafe","2"]`},
		{photon, "", strings.Replace(cafe, `"name":"Café 21",`, "", 1), "features.0.properties.name", `"Café 21"`},
		{photon, "", house, "features.0.properties.[name,osm_key]", `["building"]`},
		{"pelias /v1/search?text=a", "", strings.NewReplacer("building", "natural", ":30", ":22").Replace(house), "features.0.properties.layer", `"address"`},
		{nominatim, "photon", peak, "0.[name,category,type,addresstype,address.peak]", `["Alpspitz","natural","peak","peak","Alpspitz"]`},
		{nominatim, "pelias", county, "0.[name,type,place_rank]", `["Oberland","county",12]`},
		{"pelias /v1/search?text=a", "", river, "features.0.properties.[name,layer]", `["Samina","venue"]`},
		{"pelias /v1/search?text=a&focus.point.lat=47&focus.point.lon=9.5", "", cafe, "features.0.properties.[distance,confidence]", `[11.12]`},
		{"pelias /v1/reverse?point.lat=47.1005&point.lon=369.5", "photon", peak, "features.0.properties.[distance,confidence]", `[0.056,0.8]`},
		{"google /maps/api/geocode/json?address=a", "", river, "results.0.[types.1,address_components.0.long_name]", `["natural_feature","Samina"]`},
		{"here /v1/geocode?q=a", "", cafe, "items.0.[title,resultType]", `["Café 21","place"]`},
		{"mapbox /geocoding/v5/mapbox.places/a.json", "", cafe, "features.0.[text,place_type.0,properties.address]", `["Café 21","poi","2 Städtle"]`},
		{esriFind + "singleLine=a&outFields=*", "", river, "candidates.0.attributes.[PlaceName,Addr_type]", `["Samina","POI"]`},
		{"opencage /geocode/v1/json?q=a", "", cafe, "results.0.components.[_type,cafe]", `["cafe","Café 21"]`},
		{"azure /search/address/json?api-version=1.0&query=a", "", river, "results.0.[type,poi.name]", `["POI","Samina"]`},
		{"opencage /geocode/v1/geojson?q=a", "", cafe, "[type,features.0.[geometry.coordinates,properties.components.cafe]]", `["FeatureCollection",[[9.5,47.1],"Café 21"]]`},
		{nominatim, "esri", `{"candidates":[{"location":{"x":1,"y":2},"attributes":{"Addr_type":"POI","Type":"Lake","PlaceName":"Au"}}]}`, "0.[name,category]", `["Au","natural"]`},
		{nominatim, "here", `{"items":[{"position":{"lng":1,"lat":2},"title":"Au","resultType":"place","categories":[{"id":"350-3500-0304","primary":true}]}]}`, "0.[name,category]", `["Au","natural"]`},
		{photon, "here", `{"items":[{"position":{"lng":1,"lat":2},"address":{"label":"Via Roma, 71","street":"Via Roma","houseNumber":"71"}}]}`, "features.0.properties.[name,street]", `["Via Roma"]`},
		{photon, "google", google("postal_code", "Bath BA1, UK", "postal_code", "BA1"), "features.0.properties.name", `"BA1"`},
		{photon, "google", google("premise", "Brooklyn, NY", "sublocality_level_1", "Brooklyn"), "features.0.properties.city", `"Brooklyn"`},
		{esriFind + "singleLine=a&outFields=*", "google", google("point_of_interest", "Mill, Bath", "locality", "Bath"), "candidates.0.attributes.PlaceName", `"Mill"`},
		{"pelias /v1/search?text=a", "photon", `{"features":[{` + point + `,"properties":{"osm_key":"place","osm_value":"city","type":"district"}}]}`, "features.0.properties.layer", `"locality"`},
		{dialecttest.Reverse, "google", plusCode, "results.0.[label,precision]", `["8FVF4G22+22"]`},
	} {
		reply := answered(t, c.request, cmp.Or(c.backup, "nominatim"), c.body)
		if got := gjson.Get(reply, c.path).Raw; got != c.want {
			t.Errorf("%s: got %s, want %s in %s", c.request, got, c.want, reply)
		}
	}
}

func TestPlacesWithoutIDsAreToldApart(t *testing.T) {
	const place = `{"geometry":{"lng":1,"lat":2,"coordinates":[1,2]},"properties":{"osm_type":"W","osm_id":1}}`
	const twice = `{"results":[` + place + "," + place + `],"features":[` + place + "," + place + `]}`
	for request, path := range map[string]string{"nominatim /search?q=a": "#.place_id", "pelias /v1/search?text=a": "features.#.properties.gid"} {
		for _, backup := range []string{"opencage", "photon"} {
			if ids := gjson.Get(answered(t, request, backup, twice), path).Array(); len(ids) != 2 || ids[0].Raw == ids[1].Raw {
				t.Errorf("%s from %s: the ids are %v", request, backup, ids)
			}
		}
	}
}

func TestANominatimsOwnIDsStayWithIt(t *testing.T) {
	const point = `"geometry":{"coordinates":[1,2]}`
	serial := regexp.MustCompile(`1\d{15}`)
	for _, c := range []struct{ format, body, want string }{
		{"jsonv2", `[{"place_id": 71,"lat":"1","lon":"2","extratags":{"place_id":"71"}}]`, `[{"place_id":A,"lat":"1","lon":"2","extratags":{"place_id":"71"}}]`},
		{"json", `[{"class":"place","place_id":"71","lat":"1","lon":"2"}]`, `[{"class":"place","place_id":A,"lat":"1","lon":"2"}]`},
		{"geojson", `{"features":[{"properties":{"place_id":71},` + point + `}]}`, `"properties":{"place_id":A}`},
		{"geocodejson", `{"geocoding":{},"features":[{"properties":{"geocoding":{"place_id":71}},` + point + `}]}`, `"geocoding":{"place_id":A}`},
		{
			"xml",
			`<searchresults exclude_place_ids='71,W5,72' more_url="https://backup.test/search?q=a&amp;exclude_place_ids=71%2CW5%2C72&amp;limit=2">` +
				`<place place_id="71" osm_id="71" lat="1" lon="2"/><place place_id='72' lat="1" lon="2"/></searchresults>`,
			`<searchresults exclude_place_ids='A,W5,B' more_url="?q=a&amp;exclude_place_ids=A%2CW5%2CB&amp;limit=2">` +
				`<place place_id="A" osm_id="71" lat="1" lon="2"/><place place_id='B' lat="1" lon="2"/></searchresults>`,
		},
	} {
		letters := map[string]string{}
		got := serial.ReplaceAllStringFunc(answered(t, "nominatim /search?q=a&format="+c.format, "nominatim", c.body), func(id string) string {
			letters[id] = cmp.Or(letters[id], string(rune('A'+len(letters))))
			return letters[id]
		})
		if !strings.Contains(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", c.format, got, c.want)
		}
	}
}

const (
	googleXML   = "google /maps/api/geocode/xml?address=a"
	suggestXML  = "google /maps/api/place/autocomplete/xml?input=a"
	openCageXML = "opencage /geocode/v1/xml?q=a"
	azureXML    = "azure /search/address/xml?api-version=1.0&query=a"
)

func inXML(status string) string {
	return "<GeocodeResponse><status>" + status + "</status><result><type>route</type></result></GeocodeResponse>"
}

func TestAPrimarysErrorIsFoundInsideXMLAndJSONP(t *testing.T) {
	dialecttest.WantReplies(t, []dialecttest.Reply{
		{Request: googleXML, Status: 200, Body: inXML("UNKNOWN_ERROR"), Want: "server_error 0"},
		{Request: googleXML, Status: 200, Body: inXML("OK"), Want: "<nil>"},
		{Request: suggestXML, Status: 200, Body: "<AutocompletionResponse><status>OVER_QUERY_LIMIT</status></AutocompletionResponse>", Want: "rate_limited 0"},
		{Request: suggestXML, Status: 200, Body: "<AutocompletionResponse><status>OK</status><prediction/></AutocompletionResponse>", Want: "<nil>"},
		{Request: openCageXML, Status: 402, Body: "<response><status><code>402</code></status></response>", Want: "rate_limited 402"},
		{Request: esriFind + "singleLine=a&callback=f", Status: 200, Body: `f({"error":{"code":500}});`, Want: "server_error 0"},
		{Request: esriFind + "singleLine=a&callback=f", Status: 200, Body: `f({"candidates":[]});`, Want: "<nil>"},
	})
}

func TestABackupOfTheSameDialectAnswersInItsOtherFormats(t *testing.T) {
	const (
		found   = `[{"category":"place","lat":"1","lon":"2"}]`
		xml     = `<?xml version="1.0" encoding="UTF-8" ?><reversegeocode><result lat="1" lon="2">Mill</result></reversegeocode>`
		reverse = "nominatim /reverse?lat=1&lon=2"
		grid    = `{"spatialReference":{"wkid":27700},"candidates":[{"location":{"x":434000,"y":261000}}]}`
		script  = "application/javascript "

		caged   = `<response><results><result><geometry><lat>1</lat><lng>2</lng></geometry></result></results><status><code>200</code></status></response>`
		feature = `{"geometry":{"coordinates":[2,1]},"properties":{"confidence":9}}`
		azure   = `<response><summary><numResults>1</numResults></summary><results><item><address><freeformAddress>Mill</freeformAddress></address></item></results></response>`
	)
	for _, c := range []struct{ request, backup, body, want string }{
		{"nominatim /search?q=a&json_callback=My.f_1", "nominatim", found, script + "My.f_1(" + found + ")"},
		{"nominatim /search?q=a&json_callback=alert(1)//", "nominatim", found, skipped},
		{"nominatim /search?q=a&json_callback=f", "photon", found, skipped},
		{"nominatim /search?q=a&json_callback=f&debug=1", "nominatim", found, skipped},
		{"nominatim /search?q=a&json_callback=f", "nominatim", "<html>", "none: malformed"},
		{reverse, "nominatim", xml, "text/xml " + xml},
		{reverse + "&json_callback=f", "nominatim", xml, "text/xml " + xml},
		{reverse, "photon", xml, skipped},
		{reverse, "nominatim", "<reversegeocode><error>Unable to geocode</error></reversegeocode>", "none: <nil>"},
		{reverse, "nominatim", strings.Replace(xml, `lat="1"`, `lat="95"`, 1), "none: malformed"},
		{reverse, "nominatim", "<html><body>Blocked</body></html>", "none: malformed"},
		{reverse, "nominatim", found[1 : len(found)-1], "none: malformed"},
		{esriFind + "singleLine=a&outSR=27700", "esri", grid, grid},
		{esriFind + "singleLine=a&outSR=27700&callback=f", "esri", grid, script + "f(" + grid + ")"},
		{esriFind + "singleLine=a&outSR=27700", "esri", `{"error":{"code":498}}`, "none: denied"},
		{googleXML, "google", inXML("OK"), "application/xml " + inXML("OK")},
		{googleXML, "google", inXML("ZERO_RESULTS"), "none: <nil>"},
		{googleXML, "google", inXML("OVER_QUERY_LIMIT"), "none: rate_limited"},
		{openCageXML, "opencage", caged, "text/xml " + caged},
		{openCageXML, "opencage", strings.Replace(caged, ">1<", ">95<", 1), "none: malformed"},
		{openCageXML, "opencage", "<response><results/><status><code>200</code></status></response>", "none: <nil>"},
		{openCageXML, "nominatim", found, skipped},
		{
			"opencage /geocode/v1/geojson?q=a", "opencage", `{"features":[` + feature + `]}`,
			`{"features":[` + feature + `],"licenses":[{"name":"OpenCage, https://opencagedata.com/credits"}],"status":{"code":200,"message":"OK"},"total_results":1,"type":"FeatureCollection"}`,
		},
		{azureXML, "azure", azure, "application/xml " + azure},
		{azureXML, "azure", "<response><summary><numResults>0</numResults></summary><results/></response>", "none: <nil>"},
		{azureXML, "azure", "<html><body>Blocked</body></html>", "none: malformed"},
		{"geocodio /v2/geocode?q=a&format=simple", "geocodio", `{"lat":1,"lng":2}`, `{"lat":1,"lng":2}`},
		{"geocodio /v2/geocode?q=a&format=simple", "geocodio", `{"lat":null,"lng":null}`, "none: <nil>"},
	} {
		if got := answered(t, c.request, c.backup, c.body); got != c.want {
			t.Errorf("%s from %s:\n got %s\nwant %s", c.request, c.backup, got, c.want)
		}
	}
	for backup, request := range map[string]string{
		"opencage": "opencage /geocode/v1/json?q=a&jsonp=f", "pelias": "pelias /v1/search?text=a&callback=f", "esri": esriFind + "singleLine=a&callback=f",
		"census": "census /geocoder/locations/onelineaddress?address=a&format=jsonp&callback=f",
	} {
		got := answered(t, request, backup, dialecttest.Sample(t, folder(backup), geocode.Search))
		if inner, ok := strings.CutPrefix(strings.TrimSuffix(got, ")"), script+"f("); !ok || !gjson.Valid(inner) {
			t.Errorf("%s: got %s", request, got)
		}
	}
}
