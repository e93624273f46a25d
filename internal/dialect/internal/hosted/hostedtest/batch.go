package hostedtest

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/dialect/internal/dialecttest"
)

// ReadBatch reads a batch of the named dialect.
func ReadBatch(t dialecttest.T, name string, sent dialect.Payload) (dialect.Batch, error) {
	t.Helper()
	front := dialecttest.Front(t, name)
	batcher, ok := front.(dialect.Batcher)
	i := slices.IndexFunc(front.Paths(), func(p dialect.Path) bool { return p.Batch })
	if !ok || i < 0 {
		t.Fatalf("%s has no batches", name)
	}
	return batcher.ReadBatch(front.Paths()[i].Pattern, sent)
}

// Gateway answers batches as geoproc does: it asks the vendor only for what it has not stored.
type Gateway struct {
	Dialect string
	Vendor  func(dialect.Payload) []byte
	Stored  map[string]dialect.ItemReply
}

// Answer returns the joined reply.
func (g Gateway) Answer(t *rapid.T, sent dialect.Payload) []byte {
	must := func(err error) {
		if err != nil {
			t.Fatalf("%+v: %v", sent, err)
		}
	}
	batch, err := ReadBatch(t, g.Dialect, sent)
	must(err)
	front := dialecttest.Front(t, g.Dialect)
	var keys []string
	var asked []dialect.Request
	var missing []int
	for i, item := range batch.Items() {
		req, err := front.ReadRequest(item.Path, item.Params)
		must(err)
		key := item.Path + "?" + req.Canonical.Encode()
		if _, stored := g.Stored[key]; !stored && !slices.Contains(keys, key) {
			missing = append(missing, i)
		}
		keys, asked = append(keys, key), append(asked, *req)
	}
	if missing != nil {
		parts, err := batch.Split(missing, g.Vendor(batch.Subset(missing)))
		must(err)
		for i, index := range missing {
			if _, failure := dialect.Classify(front, asked[index], parts[i].Status, parts[i].Body); failure != nil {
				t.Fatalf("%s: %v", parts[i].Body, failure)
			}
			g.Stored[keys[index]] = parts[i]
		}
	}
	replies := make([]dialect.ItemReply, len(keys))
	for i, key := range keys {
		replies[i] = g.Stored[key]
	}
	_, body, err := batch.Join(replies)
	must(err)
	return body
}

// WantSound checks, of any payload that is read as a batch, that its last item
// reads the same when sent alone, and that any reply which splits is joined as JSON.
func WantSound(t *testing.T, name string, sent dialect.Payload, reply []byte) {
	t.Helper()
	batch, err := ReadBatch(t, name, sent)
	if err != nil || !dialect.IsJSON(reply) {
		return
	}
	last := []int{len(batch.Items()) - 1}
	alone, err := ReadBatch(t, name, batch.Subset(last))
	if err != nil {
		t.Fatalf("%+v: %v", batch.Subset(last), err)
	}
	if diff := cmp.Diff(batch.Items()[last[0]:], alone.Items()); diff != "" {
		t.Errorf("(-in the batch +alone)\n%s", diff)
	}
	if parts, err := batch.Split(last, reply); err == nil {
		if _, body, err := alone.Join(parts); err == nil && !json.Valid(body) {
			t.Errorf("joined %s", body)
		}
	}
}
