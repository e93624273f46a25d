//go:build bench && linux

package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/geoproc/geoproc/internal/dedup"
	"github.com/geoproc/geoproc/internal/standin"
	"github.com/geoproc/geoproc/test/internal/rig"
)

// geocodioReply is synthetic.
const geocodioReply = `{"input":{"address_components":{"number":"1","street":"Bench","suffix":"St","formatted_street":"Bench St","city":"Springfield",` +
	`"state":"VA","country":"US"},"formatted_address":"1 Bench St, Springfield, VA"},"results":[{"address_components":{"number":"1","street":"Bench",` +
	`"suffix":"St","formatted_street":"Bench St","city":"Springfield","county":"Fairfax County","state":"VA","zip":"22150","country":"US"},` +
	`"formatted_address":"1 Bench St, Springfield, VA 22150","location":{"lat":38.778912,"lng":-77.187204},"accuracy":1,"accuracy_type":"rooftop","source":"Fairfax"}]}`

// TestBatch asks for the same stored addresses in one batch, and one after another. All come from Redis.
func TestBatch(t *testing.T) {
	s := newSection(t)
	s.header("stored items", "one by one, ms", "as a batch, ms", "times faster", "geoproc's CPU an item, µs", "Redis's")
	var results []series
	for _, items := range []int{1000, 10_000} {
		t.Run(fmt.Sprint(items), func(t *testing.T) {
			answer := `{"results":[` + strings.Repeat(`{"response":`+geocodioReply+`},`, items-1) + `{"response":` + geocodioReply + `}]}`
			primary := rig.Geocoder(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body) // or the connection is reset
				standin.JSON(200, answer)(w, r)
			})
			st := geoproc.start(t, scene{primary: primary.URL, config: "primary: {dialect: geocodio}\n"})
			addresses := make([]string, items)
			for i := range addresses {
				addresses[i] = fmt.Sprint(i+1, " Bench Street, Springfield, VA")
			}
			list, _ := json.Marshal(addresses)
			ask := func(method, query, body, cache string, answers int) {
				req, err := http.NewRequestWithContext(t.Context(), method, st.URL+"/v1.9/geocode?api_key=key"+query, strings.NewReader(body))
				check(t, err)
				req.Header.Set("Content-Type", "application/json")
				reply, err := http.DefaultClient.Do(req)
				check(t, err)
				defer reply.Body.Close()
				size, err := io.Copy(io.Discard, reply.Body)
				if got := reply.Header.Get("x-cache"); err != nil || got != cache || int(size) < answers*len(geocodioReply) {
					t.Fatalf("got a %s of %d bytes with status %d, %v", got, size, reply.StatusCode, err)
				}
			}
			timed := func(do func()) float64 {
				time.Sleep(dedup.LocalFor)
				start := time.Now()
				do()
				return milliseconds(time.Since(start))
			}
			batch := func() { ask(http.MethodPost, "", string(list), "HIT", items) }
			ask(http.MethodPost, "", string(list), "MISS", items)
			batch()

			var singly, together, own, redis series
			for range min(*rounds, 30_000/items) {
				singly = append(singly, timed(func() {
					for _, address := range addresses {
						ask(http.MethodGet, "&q="+url.QueryEscape(address), "", "HIT", 1)
					}
				}))
				before := st.cpu(t)
				together = append(together, timed(batch))
				used := st.cpu(t).since(before)
				own, redis = append(own, microsecondsEach(used.own, items)), append(redis, microsecondsEach(used.redis, items))
			}
			if st.pprof != "" {
				save := st.profile(t, t.Name())
				for start := time.Now(); time.Since(start) < *duration; {
					batch()
				}
				save()
			}
			rig.WantCalls(t, primary, 1)
			st.checkInPath(t)
			faster := singly.over(together)
			results = append(results, faster)
			s.row(fmt.Sprint(items), singly.format(0), together.format(1), faster.format(1), own.format(1), redis.format(1))
			s.target(fmt.Sprint("a batch of ", items, " stored items"), "20 times faster than single HITs", faster.format(1), faster.median() >= 20)
		})
	}
	if len(results) == 2 {
		s.result(figure{measure: "a stored batch of 1,000, times faster than HITs in a row", geoproc: results[0].format(0), tenfold: results[1].brief(0), target: "20"})
	}
	s.publish()
}
