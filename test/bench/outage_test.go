//go:build bench && linux

package bench

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/geoproc/geoproc/internal/redistest"
	"github.com/geoproc/geoproc/internal/standin"
	"github.com/geoproc/geoproc/test/internal/rig"
)

const (
	outageAddresses, callersEach = 20, 3

	primaryTime, backupTime = 50 * time.Millisecond, 20 * time.Millisecond
	outageBackupRate        = 1000
)

// outside is geoproc before a primary that is not in the mesh, and so has no origin.
var outside = contender{"geoproc, outside", product, func(t *testing.T, s scene) *stack {
	st := &stack{stores: true, redis: redistest.Start(t)}
	st.Node = rig.Start(t, rig.Options{
		Upstreams: []string{s.primary}, NominatimURL: s.nominatim, Redis: st.redis.URL(),
		Config: fmt.Sprintf("primary: {url: %q}\nfallbacks: [{provider: nominatim, rate: %d/s}]\n", s.primary, s.nominatimRate),
	})
	return st
}}

// trouble is a burst at a primary that answers so.
type trouble struct {
	name    string
	primary http.HandlerFunc
	product contender
	calls   float64 // an address, at most
}

func halfFailing(w http.ResponseWriter, r *http.Request) {
	if rand.N(2) == 0 {
		standin.Status(503)(w, r)
		return
	}
	standin.Delay(primaryTime, standin.Mesh)(w, r)
}

var (
	outOfQuota = standin.Header("Retry-After", "30", standin.Status(429))

	troubles = []trouble{
		{"calls an address: a burst of 429s with Retry-After", outOfQuota, geoproc, 1.2},
		{"the same, outside the mesh", outOfQuota, outside, 1.2},
		{"a burst of 503s", standin.Status(503), geoproc, 2},
		{"a burst, half 503s", halfFailing, geoproc, 2.2},
	}
)

// bursts returns the primary's calls for each address. Each round has a new stack, so that none inherits a breaker or a hold-off.
func (tr trouble) bursts(t *testing.T, c contender, addresses, rounds int) (calls series) {
	for round := range rounds {
		t.Run(fmt.Sprint(c.name, ", ", addresses, ", ", round+1), func(t *testing.T) {
			primary, nominatim := rig.Geocoder(t, tr.primary), rig.Geocoder(t, standin.Delay(backupTime, standin.Nominatim))
			st := c.start(t, scene{primary: primary.URL, nominatim: nominatim.URL, nominatimRate: outageBackupRate})
			answered := percentAnswered(rig.Together(addresses*callersEach, func(i int) bool {
				return askOnce(t, st, fmt.Sprint(i%addresses, " Outage Street"))
			}))
			if st.checkInPath(t); primary.Count() == 0 || c.role == product && answered < 100 {
				t.Errorf("the primary got %d calls, and %.1f%% of the callers were answered", primary.Count(), answered)
			}
			calls = append(calls, float64(primary.Count())/float64(addresses))
		})
	}
	return calls
}

func TestOutage(t *testing.T) {
	t.Parallel()
	s := newSection(t)
	for _, tr := range troubles {
		var rival string
		if *peers {
			rival = tr.bursts(t, nginx, outageAddresses, *rounds).brief(2)
		}
		usual, tenfold := tr.bursts(t, tr.product, outageAddresses, *rounds), tr.bursts(t, tr.product, 10*outageAddresses, 1)
		s.result(figure{measure: tr.name, geoproc: usual.format(2), tenfold: tenfold.brief(2), target: fmt.Sprint(tr.calls), nginx: rival})
	}
	s.publish()
}
