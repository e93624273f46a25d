package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Redis is a [Store] with no fallback: when Redis fails, so does the operation.
// docs/redis.md describes its keys.
type Redis struct {
	client   redis.UniversalClient
	cluster  *redis.ClusterClient // the same client, or nil in the other modes
	keys     keyspace
	timeout  time.Duration
	releases *releases
	books    books
	hunch    hunch
	batches  *batcher // nil on Cluster, where one stalled node would hold up the others' replies
	// sharded is set once it is known that no script may span hash slots: on Cluster, and behind some single addresses.
	sharded   atomic.Bool
	foundJunk func(what string)
}

// OpenRedis checks the options. It connects on first use.
func OpenRedis(o Options) (*Redis, error) {
	return openRedis(o.withDefaults(), slog.Default())
}

func openRedis(o Options, log *slog.Logger) (*Redis, error) {
	connect, err := o.connector()
	if err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	redis.SetLogger(clientLog{log}) // go-redis has one logger for the whole process
	r := &Redis{client: connect(), keys: keyspace(o.Prefix), timeout: o.Timeout, foundJunk: func(string) {}}
	if r.cluster, _ = r.client.(*redis.ClusterClient); r.cluster == nil {
		r.batches = &batcher{client: r.client, timeout: r.timeout}
	}
	r.sharded.Store(r.cluster != nil)
	r.books = books{log: log, accounts: map[counter]*account{}}
	r.releases = newReleases(r.client, r.keys.channel())
	return r, nil
}

// Close ends every connection.
func (r *Redis) Close() error {
	r.releases.close()
	return r.client.Close()
}

// Ping reports whether Redis answers, and is not one node of a Cluster taken for the whole.
func (r *Redis) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	if err := r.client.Ping(ctx).Err(); err != nil || r.cluster != nil {
		return err
	}
	_, err := r.client.Pipelined(ctx, func(pipeline redis.Pipeliner) error {
		for _, tag := range []string{"a", "b", "c"} { // in each third of the slots
			pipeline.Exists(ctx, r.keys.probe(tag))
		}
		return nil
	})
	if isFromCluster(err) {
		return errIsCluster
	}
	return err
}

// isFromCluster reports a refusal that only a Cluster's node makes, and that a Cluster client does not meet.
func isFromCluster(err error) bool { return redis.HasErrorPrefix(err, "MOVED") }

func isRefusal(err error) bool {
	return redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command")
}

// probe reports whether the server that holds a hash tag takes writes.
func (r *Redis) probe(ctx context.Context, tag string) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	// A script, like every real operation, so that it needs the same rights.
	err := probeScript.Run(ctx, r.client, []string{r.keys.probe(tag)}).Err()
	if err != nil && r.cluster != nil {
		r.cluster.ReloadState(ctx) // a node that hangs sends no redirection to its successor
	}
	return err
}

func (r *Redis) run(ctx context.Context, s *redis.Script, keys []string, args ...any) *redis.Cmd {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	return r.mending(func() *redis.Cmd { return s.Run(ctx, r.client, keys, args...) })
}

// runOften is run for the scripts that every request needs.
func (r *Redis) runOften(ctx context.Context, s *redis.Script, keys []string, args ...any) *redis.Cmd {
	if r.batches == nil || ctx.Err() != nil {
		return r.run(ctx, s, keys, args...)
	}
	return r.mending(func() *redis.Cmd { return r.batches.run(ctx, s, keys, args...) })
}

// Read implements [Records].
func (r *Redis) Read(ctx context.Context, key Key, claim Claim) (snapshot Snapshot, err error) {
	if len(claim.Unless) == 0 || r.sharded.Load() {
		return r.readByScript(ctx, key, claim)
	}
	start := time.Now()
	if r.hunch.saysStored() {
		snapshot, err = r.readPlainly(ctx, key)
	}
	if err == nil && !snapshot.anyFresh(claim.Unless) {
		snapshot, err = r.readByScript(ctx, key, claim)
	}
	r.hunch.learn(snapshot.anyFresh(claim.Unless), time.Since(start))
	return snapshot, err
}

func (r *Redis) readByScript(ctx context.Context, key Key, claim Claim) (Snapshot, error) {
	keys := []string{r.keys.record(key), r.keys.lease(key, claim.Role), r.keys.alias(key), r.keys.holdOff(key.HoldOffScope())}
	var holdOff chan HoldOff
	if r.sharded.Load() {
		// The hold-off is in another hash slot. It is asked for meanwhile, and only advises: a failure reads as none.
		keys, holdOff = keys[:3], make(chan HoldOff, 1)
		go func() {
			h, _ := r.holdOff(ctx, key.HoldOffScope(), HoldOff{})
			holdOff <- h
		}()
	}
	unless := []byte("0000")
	for _, kind := range claim.Unless {
		unless[kind] = '1'
	}
	reply, err := r.readSpending(ctx, claim.Charge, keys, unless, claim.Token, millis(claim.TTL), key.aliasTarget()).Slice()
	if holdOff == nil && r.foundSharded(err) {
		return r.readByScript(ctx, key, claim)
	}
	if err != nil {
		return Snapshot{}, err
	}
	snapshot := r.parseSnapshot(reply)
	if holdOff != nil && !snapshot.anyFresh(claim.Unless) {
		snapshot.HoldOff = <-holdOff
	}
	return snapshot, nil
}

// parseSnapshot reads the reply of read.lua.
func (r *Redis) parseSnapshot(reply []any) Snapshot {
	snapshot := Snapshot{Now: instant(reply[0])}
	r.parseRecord(&snapshot, reply[1].([]any))
	if len(reply) > 2 {
		snapshot.Claim, snapshot.HoldOff, snapshot.Holder = ClaimResult(reply[2].(int64)), parseHoldOff(reply[3:]), reply[5].(string)
	}
	return snapshot
}

// Write implements [Records].
func (r *Redis) Write(ctx context.Context, key Key, w Write) (bool, error) {
	data, sum := compress(w.Data), ""
	if data == nil {
		data, sum = w.Data, checksum(w.Data)
	}
	if w.Kind != Aliased || w.Fresh <= 0 {
		key.Alias = ""
	}
	// An alias costs far less in the index. Only the first release needs its key, and reads nothing compressed.
	entries := indexEntries(key, w.Index != "" && sum == "")

	keys := []string{r.keys.record(key), r.keys.lease(key, w.Release.Role), r.keys.alias(key), r.keys.tombstone(key.Address)}
	index, since, sharded := []string{r.keys.index(w.Index), r.keys.tombstone(w.Index)}, max(w.Since.UnixMicro(), 0), r.sharded.Load()
	switch {
	case w.Index == "":
	case !sharded:
		keys = append(keys, index...)
	default: // the index is in another hash slot
		entered, err := r.runOften(ctx, enterScript, index, append([]any{(w.Fresh + w.Stale).Microseconds(), since}, entries...)...).Bool()
		if err != nil {
			return false, err
		} else if !entered {
			return false, r.Release(ctx, key, w.Release)
		}
	}
	stored, err := r.runOften(ctx, writeScript, keys, append([]any{
		int(w.Kind), data, w.Provider, w.Fresh.Microseconds(), w.Stale.Microseconds(), since,
		key.aliasTarget(), w.Release.Token, r.keys.channel(), sum, key.Host,
	}, entries...)...).Bool()
	if !sharded && r.foundSharded(err) {
		return r.Write(ctx, key, w)
	}
	return stored, err
}

// foundSharded notes the error of a script that spanned hash slots, and reports whether it is one.
func (r *Redis) foundSharded(err error) bool {
	if err == nil || !strings.Contains(err.Error(), "CROSSSLOT") {
		return false
	}
	r.sharded.Store(true)
	return true
}

// Renew implements [Records].
func (r *Redis) Renew(ctx context.Context, key Key, lease Lease) (bool, error) {
	keys := []string{r.keys.lease(key, lease.Role), r.keys.alias(key)}
	return r.run(ctx, renewScript, keys, lease.Token, millis(lease.TTL), key.aliasTarget()).Bool()
}

// Release implements [Records].
func (r *Redis) Release(ctx context.Context, key Key, lease Lease) error {
	return r.run(ctx, releaseScript, []string{r.keys.lease(key, lease.Role)}, lease.Token, r.keys.channel()).Err()
}

// Follow implements [Records].
func (r *Redis) Follow(ctx context.Context, key Key, index string) (Key, bool, error) {
	if answered, found, err := r.followIndex(ctx, key, index); found || err != nil {
		return answered, found, err
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	rest, err := orNone(r.client.Get(ctx, r.keys.alias(key)))
	key.Rest = rest
	return key, rest != "", err
}

// orNone takes a key of another type for an absent one. The next claim or write mends it.
func orNone(cmd *redis.StringCmd) (string, error) {
	if err := cmd.Err(); errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "WRONGTYPE") {
		return "", nil
	}
	return cmd.Result()
}

// HoldOff implements [Records].
func (r *Redis) HoldOff(ctx context.Context, scope string, h HoldOff) error {
	_, err := r.holdOff(ctx, scope, h)
	return err
}

// holdOff returns the hold-off in force once h is applied.
func (r *Redis) holdOff(ctx context.Context, scope string, h HoldOff) (HoldOff, error) {
	reply, err := r.run(ctx, holdOffScript, []string{r.keys.holdOff(scope)}, h.Reason, millis(h.Left)).Slice()
	if err != nil {
		return HoldOff{}, err
	}
	return parseHoldOff(reply), nil
}

func parseHoldOff(reply []any) HoldOff {
	ms := reply[1].(int64)
	if ms <= 0 {
		return HoldOff{}
	}
	return HoldOff{Reason: reply[0].(string), Left: time.Duration(ms) * time.Millisecond}
}

// aliasTarget is what the key's alias should hold, or empty if it has none.
func (k Key) aliasTarget() string {
	if k.Alias == "" {
		return ""
	}
	return k.Rest
}

func instant(micros any) time.Time { return time.UnixMicro(micros.(int64)) }

// millis and micros round up, so that a lease or a gap is never short.
func millis(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }
func micros(d time.Duration) int64 { return (d + time.Microsecond - 1).Microseconds() }
