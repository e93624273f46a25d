//go:build bench && linux

package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/geoproc/geoproc/internal/redistest"
	"github.com/geoproc/geoproc/internal/standin"
	"github.com/geoproc/geoproc/test/internal/rig"
)

// The manifests' memory limit in MiB, without and with a primary that takes batches.
const memoryLimit, batchMemoryLimit = 256, 512

// peakLoad is requests that come all at once.
type peakLoad struct {
	name     string
	requests int
	options  rig.Options
	primary  http.HandlerFunc
	request  func(i int) (method, target, body string)
	calls    int // that the primary must get, when all are sent twice
	limit    int
}

func largeReplies(name string, requests, addresses, size int, options rig.Options) peakLoad {
	reply := `{"lon": 9.5, "lat": 47.1, "confidence": 0.9, "shape": "` + strings.Repeat("x", size-100) + `"}`
	return peakLoad{name, requests, options, standin.Delay(2*time.Second, standin.JSON(200, reply)), func(i int) (string, string, string) {
		return http.MethodGet, rig.Search(fmt.Sprint(i % addresses)), ""
	}, addresses, memoryLimit}
}

func largeBatches(name string, requests, items, itemSize int) peakLoad {
	result := `{"response": {"results": [{"formatted_address": "` + strings.Repeat("x", itemSize-130) +
		`", "location": {"lat": 47.1, "lng": 9.5}, "accuracy": 1, "accuracy_type": "rooftop"}]}}`
	reply := `{"results": [` + strings.Repeat(result+",", items-1) + result + "]}"
	primary := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		standin.JSON(200, reply)(w, r)
	}
	return peakLoad{name, requests, rig.Options{Config: "primary: {dialect: geocodio}\n"}, primary, func(i int) (string, string, string) {
		addresses := make([]string, items)
		for item := range addresses {
			addresses[item] = fmt.Sprint(item, " Main Street, Town ", i)
		}
		body, _ := json.Marshal(addresses)
		return http.MethodPost, "/v1.9/geocode?api_key=key", string(body)
	}, requests, batchMemoryLimit}
}

// send keeps no reply, since together they are large.
func (l peakLoad) send(ctx context.Context, url string, i int) error {
	method, target, body := l.request(i)
	req, err := http.NewRequestWithContext(ctx, method, url+target, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if _, err = io.Copy(io.Discard, reply.Body); err == nil && reply.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d", reply.StatusCode)
	}
	return err
}

func TestPeaks(t *testing.T) {
	s := newSection(t)
	s.header("at once, and then again", "peak memory, MiB")
	worst := map[int]int{} // by limit
	for _, load := range []peakLoad{
		largeReplies("400 duplicates of 1 MiB", 400, 1, 1<<20, rig.Options{}),
		largeReplies("2,000 duplicates of 200 KB", manyWaiters, 1, 200e3, rig.Options{}),
		largeReplies("200 addresses of 1 MiB", 200, 200, 1<<20, rig.Options{}),
		largeReplies("the same, with an origin", 200, 200, 1<<20, rig.Options{Origin: true}),
		largeBatches("4 batches of 10,000, with replies of 10 MB", 4, 10_000, 1000),
		largeBatches("1 batch of 10,000, with a reply of 50 MB", 1, 10_000, 5000),
		largeBatches("3 batches of 10,000, with replies of 50 MB", 3, 10_000, 5000),
	} {
		t.Run(load.name, func(t *testing.T) {
			options := load.options
			options.Config += rig.QuickBackoff + "store: {timeout: 250ms}"
			options.Env = []string{fmt.Sprintf("GOMEMLIMIT=%dMiB", load.limit*7/8)}
			options.Redis, options.Primary = redistest.Start(t).URL(), rig.Geocoder(t, load.primary)
			node := rig.Start(t, options)
			for range 2 {
				check(t, cmp.Or(rig.Together(load.requests, func(i int) error { return load.send(t.Context(), node.URL, i) })...))
			}
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.Geoproc.PID()))
			check(t, err)
			peak := field(t, string(status), "VmHWM") / 1024
			s.row(load.name, fmt.Sprint(peak))
			worst[load.limit] = max(worst[load.limit], peak)
			if calls := node.Primary.Count(); calls != load.calls || strings.Contains(node.Logs(), "Redis is unavailable") {
				t.Errorf("the primary got %d calls, want %d, after %v failures of Redis", calls, load.calls, node.Metric("geoproc_store_errors_total"))
			}
		})
	}
	s.result(figure{measure: "peak MiB, 1 MiB replies", geoproc: fmt.Sprint(worst[memoryLimit]), target: fmt.Sprint(memoryLimit)})
	s.result(figure{measure: "peak MiB, batches of 10,000", geoproc: fmt.Sprint(worst[batchMemoryLimit]), target: fmt.Sprint(batchMemoryLimit)})
	s.publish()
}
