//go:build bench && linux

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/geoproc/geoproc/internal/standin"
	"github.com/geoproc/geoproc/test/internal/rig"
)

const sustainedInterval = time.Second / 20

// TestSustained plays all its rounds at once, since they mostly wait.
func TestSustained(t *testing.T) {
	t.Parallel()
	contenders := chosen(nginx, geoproc)
	var outages []func() float64
	for range *rounds {
		for _, c := range contenders {
			outages = append(outages, prepareSustained(t, c))
		}
	}
	calls := map[string]series{}
	for i, each := range rig.Together(len(outages), func(i int) float64 { return outages[i]() }) {
		name := contenders[i%len(contenders)].name
		calls[name] = append(calls[name], each)
	}
	s := newSection(t)
	s.result(figure{measure: "a minute of 503s", geoproc: calls[geoproc.name].format(2), nginx: calls[nginx.name].brief(2)})
	s.publish()
}

// prepareSustained returns an outage, which returns the primary's calls an address.
func prepareSustained(t *testing.T, c contender) func() float64 {
	primary, backup := rig.Geocoder(t, standin.Status(503)), rig.Geocoder(t, standin.Nominatim)
	st := c.start(t, scene{primary: primary.URL, nominatim: backup.URL, nominatimRate: 1000})
	t.Cleanup(func() { st.checkInPath(t) })
	n := int(*sustainedFor / sustainedInterval)
	return func() float64 {
		start := time.Now()
		answered := percentAnswered(rig.Together(n, func(i int) bool {
			time.Sleep(time.Until(start.Add(time.Duration(i) * sustainedInterval)))
			return askOnce(t, st, fmt.Sprint(i, " Outage Street"))
		}))
		if answered < 100 || primary.Count() == 0 {
			t.Errorf("%s answered %v%%, and the primary got %d calls", c.name, answered, primary.Count())
		}
		return float64(primary.Count()) / float64(n)
	}
}
