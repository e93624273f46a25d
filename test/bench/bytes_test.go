//go:build bench && linux

package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/geoproc/geoproc/internal/dedup"
	"github.com/geoproc/geoproc/internal/redistest"
	"github.com/geoproc/geoproc/internal/standin"
	"github.com/geoproc/geoproc/test/internal/rig"
)

var recorded = flag.String("recorded", "", "count Redis's bytes for these recorded Pelias replies too: a `glob`")

// peliasReply is synthetic, with random values. See -recorded for real ones.
func peliasReply(features, size int) string {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string {
		letters := make([]byte, 6+random.IntN(6))
		for i := range letters {
			letters[i] = "etaoinshrdlucmfw"[random.IntN(16)]
		}
		return string(letters)
	}
	var places string
	for _, layer := range []string{"country", "macroregion", "region", "county", "localadmin", "locality", "neighbourhood"} {
		places += fmt.Sprintf(`"%[1]s":%[2]q,"%[1]s_gid":"whosonfirst:%[1]s:%[3]d",`, layer, word(), random.IntN(1e9))
	}
	var found []string
	for range features {
		found = append(found, fmt.Sprintf(`{"type":"Feature","geometry":{"type":"Point","coordinates":[%.6[1]f,%.6[2]f]},"properties":{"id":"node/%[3]d",`+
			`"gid":"openstreetmap:address:node/%[3]d","layer":"address","source":"openstreetmap","source_id":"node/%[3]d","name":"%[4]d %[5]s","housenumber":"%[4]d",`+
			`"street":%[5]q,"postalcode":"%[6]d","confidence":1,"match_type":"exact","accuracy":"point",%[7]s"label":"%[4]d %[5]s, %[8]s"}}`,
			9+random.Float64(), 47+random.Float64(), random.IntN(1e10), random.IntN(200), word(), random.IntN(1e5), places, word()))
	}
	reply := fmt.Sprintf(`{"type":"FeatureCollection","features":[%s],"geocoding":{"version":"0.2","timestamp":%d,"query":{"text":"`, strings.Join(found, ","), random.IntN(1e13))
	for words := []string{word(), word(), word(), word(), word(), word()}; len(reply) < size; {
		reply += words[random.IntN(len(words))] + " "
	}
	return reply + `"}}}`
}

func TestBytes(t *testing.T) {
	s := newSection(t)
	s.header("Pelias reply", "its bytes", "Redis's bytes for each of 1,000", "of 10,000")
	for _, c := range []struct{ features, size, most int }{{2, 2000, 1670}, {5, 5200, 3465}} {
		reply := peliasReply(c.features, c.size)
		few, many := redisBytesEach(t, reply, 1000), redisBytesEach(t, reply, 10_000)
		s.row("synthetic", fmt.Sprint(len(reply)), fmt.Sprint(few), fmt.Sprint(many))
		name := fmt.Sprintf("Redis's bytes for a %.1f KB reply", float64(c.size)/1000)
		s.target(name, fmt.Sprint("at most ", c.most), fmt.Sprint(max(few, many)), max(few, many) <= c.most)
		s.result(figure{measure: name, geoproc: fmt.Sprint(few), tenfold: fmt.Sprint(many), target: fmt.Sprint(c.most)})
	}
	files, err := filepath.Glob(*recorded)
	check(t, err)
	for _, file := range files {
		reply, err := os.ReadFile(file)
		check(t, err)
		s.row(filepath.Base(file), fmt.Sprint(len(reply)), fmt.Sprint(redisBytesEach(t, string(reply), 1000)), "")
	}
	s.publish()
}

// redisBytesEach is what Redis frees when it loses all keys, for each of so many stored addresses.
func redisBytesEach(t *testing.T, reply string, addresses int) (each int) {
	t.Run(fmt.Sprint(len(reply), "x", addresses), func(t *testing.T) {
		st := &stack{redis: redistest.Start(t)}
		st.Node = rig.Start(t, rig.Options{
			Config: rig.QuickBackoff + "primary: {dialect: pelias}\nconfidence_threshold: 0\n", Redis: st.redis.URL(),
			Primary: rig.Geocoder(t, standin.JSON(200, reply)),
		})
		ask := func(address int, cache string) {
			st.Get(fmt.Sprintf("/v1/search?text=%d+Bench+Street", address)).Want(http.StatusOK, "x-cache: "+cache).WantBody(reply)
		}
		const callers = 8
		rig.Together(callers, func(first int) bool {
			for address := first; address < addresses; address += callers {
				ask(address, "MISS")
			}
			return true
		})
		time.Sleep(dedup.LocalFor)
		ask(0, "HIT")
		st.checkInPath(t)
		st.redis.Do("CONFIG", "SET", "latency-tracking", "no") // or a command's first use allocates a histogram

		full := st.redisInfo(t, "used_memory")
		st.redis.Do("FLUSHALL", "SYNC")
		each = (full - st.redisInfo(t, "used_memory")) / addresses
	})
	return each
}
