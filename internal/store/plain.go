package store

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// A record that is stored can be read with no script, for under half of Redis's
// work. That takes one clock, and so one server.

// Glance implements [Records].
func (r *Redis) Glance(ctx context.Context, keys []Key, kind Kind) ([]Entry, time.Time, error) {
	entries := make([]Entry, len(keys))
	if r.sharded.Load() || len(keys) == 0 {
		return entries, time.Time{}, nil
	}
	fields := []any{"v", kindNames[kind] + ".meta", kindNames[kind], kindNames[kind] + ".sum"}
	reads := make([]*call, len(keys))
	for i, key := range keys {
		reads[i] = r.addRead(key, fields)
	}
	last := reads[len(reads)-1]
	if _, err := valuesOf(r.batches.await(ctx, last)); err != nil {
		return nil, time.Time{}, err
	}
	for i, read := range reads {
		<-read.done
		// What fails here is for Read to mend or report.
		if values, _ := valuesOf(read.cmd); len(values) > 0 && values[0] == recordFormat {
			entries[i] = r.parseEntry(values[1], values[2], values[3], last.at)
		}
	}
	return entries, last.at, nil
}

// readPlainly makes no claim, and looks up no hold-off. It leaves any failure
// but a timeout to the script, since a proxy may refuse TIME outside of one.
func (r *Redis) readPlainly(ctx context.Context, key Key) (snapshot Snapshot, _ error) {
	read := r.addRead(key, recordFields)
	values, err := valuesOf(r.batches.await(ctx, read))
	if err != nil {
		if r.hunch.score.Store(0); isTimeout(err) {
			return snapshot, err
		}
	}
	snapshot.Now = read.at
	r.parseRecord(&snapshot, values)
	return snapshot, nil
}

func (r *Redis) addRead(key Key, fields []any) *call {
	return r.batches.add(nil, nil, slices.Concat([]any{"hmget", r.keys.record(key)}, fields))
}

// valuesOf takes a key of another type for an absent one. The next write mends it.
func valuesOf(cmd *redis.Cmd) ([]any, error) {
	if err := cmd.Err(); err != nil && redis.HasErrorPrefix(err, "WRONGTYPE") {
		return nil, nil
	}
	return cmd.Slice()
}

const (
	// hunchReads is how many of the latest reads make up a hunch.
	hunchReads = 32
	// nearRedis is the longest round trip that a request can afford twice.
	nearRedis = 20 * time.Millisecond
)

// hunch says whether a plain read pays: where it finds nothing, the script has to follow.
type hunch struct {
	score atomic.Int32 // from 0 to hunchReads; a lost update does no harm
}

func (h *hunch) saysStored() bool { return h.score.Load() > hunchReads/2 }

func (h *hunch) learn(stored bool, took time.Duration) {
	step := int32(-1)
	if stored && took < nearRedis {
		step = 1
	}
	h.score.Store(min(max(h.score.Load()+step, 0), hunchReads))
}
