package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// unindexingWrite is the SHA-1 of the script by which the first release writes records. It keeps no index.
const unindexingWrite = "dc38f838cd239947b8c09a9b1f5c0aad8e078019"

// An index leads from an address, however it was put, to its records. It has two kinds of entry,
// whose hashes are in binary, so that Redis keeps it in its compact encoding:
//
//   - a record's, from Scope and Rest to Address, and then Alias if that has a key
//   - an alias's, from aliasName to Rest
const (
	hashSize      = 16
	aliasNameSize = 8
)

// indexEntries are the arguments of enter, in lua/index.lua.
func indexEntries(k Key, withAlias bool) []any {
	if withAlias && k.Alias != "" {
		return []any{binary(k.Scope + k.Rest), binary(k.Address), aliasName(k), binary(k.Rest)}
	}
	return []any{binary(k.Scope + k.Rest), binary(k.Address + k.Alias), "", ""}
}

func binary(hashes string) []byte {
	b, _ := hex.DecodeString(hashes) // see [Key]
	return b
}

// aliasName can be short, since a Rest is of no use with another Address or Scope.
func aliasName(k Key) string {
	sum := sha256.Sum256([]byte(k.Address + k.Scope + k.Alias))
	return string(sum[:aliasNameSize])
}

// followIndex finds the fresh answer that an index has under key's alias. The entry may outlast that answer.
func (r *Redis) followIndex(ctx context.Context, key Key, index string) (Key, bool, error) {
	quick, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	value, err := orNone(r.client.HGet(quick, r.keys.index(index), aliasName(key)))
	_, rest, found := strings.Cut(value, " ")
	if !found {
		return key, false, err
	}
	key.Rest = hex.EncodeToString([]byte(rest))
	answered := []Kind{Aliased}
	snapshot, err := r.Read(ctx, key, Claim{Unless: answered})
	return key, snapshot.anyFresh(answered), err
}

// indexEntry has a key only if it is a record's.
type indexEntry struct {
	key         Key
	name, value string
}

func (r *Redis) indexed(ctx context.Context, index string) (entries []indexEntry, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	fields, err := r.client.HGetAll(ctx, r.keys.index(index)).Result()
	text := func(hash string) string { return hex.EncodeToString([]byte(hash)) }
	for name, value := range fields {
		e := indexEntry{name: name, value: value}
		if _, target, _ := strings.Cut(value, " "); len(name) == 2*hashSize && len(target) >= hashSize {
			e.key = Key{Address: text(target[:hashSize]), Scope: text(name[:hashSize]), Rest: text(name[hashSize:]), Alias: text(target[hashSize:])}
		}
		entries = append(entries, e)
	}
	return entries, err
}

// Gap is a reason why the indexes may lack some records. It is empty if they cannot.
type Gap string

// The gaps.
const (
	OldWriter  Gap = "old_writer"  // the first release has written to this server since it started
	OldRecords Gap = "old_records" // records from before the indexes may still be kept
	Evictions  Gap = "evictions"   // an index may have been evicted before its records
)

// gap returns the first that applies, to records that are kept for life at most.
func (r *Redis) gap(ctx context.Context, life time.Duration) (Gap, error) {
	var mu sync.Mutex
	var gap Gap
	err := r.eachMaster(ctx, func(server redis.Cmdable) error {
		found := r.gapAt(ctx, server)
		mu.Lock()
		defer mu.Unlock()
		if gap == "" || found == OldWriter {
			gap = found
		}
		return nil
	})
	when := "unknown"
	if gap == OldWriter {
		when = "now"
	}
	since, errSince := r.run(ctx, unindexedScript, []string{r.keys.unindexed()}, when).Int64()
	if gap == "" && since < life.Microseconds() {
		gap = OldRecords
	}
	return gap, errors.Join(err, errSince)
}

// gapAt takes a server that refuses INFO for one that has evicted nothing.
func (r *Redis) gapAt(ctx context.Context, server redis.Cmdable) Gap {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	// With no arguments it fails at its first line. SCRIPT EXISTS would need another right.
	if err := server.EvalSha(ctx, unindexingWrite, nil).Err(); !redis.HasErrorPrefix(err, "NOSCRIPT") {
		return OldWriter
	}
	if stats := server.Info(ctx, "stats").Val(); strings.Contains(stats, "\nevicted_keys:") && !strings.Contains(stats, "\nevicted_keys:0\r") {
		return Evictions
	}
	return ""
}

var errHasRecords = errors.New("there are records")

// beginIndexes notes, once for a Redis, whether it had records before it had indexes.
func (r *Redis) beginIndexes(ctx context.Context) error {
	quick, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	if noted, err := r.client.Exists(quick, r.keys.unindexed()).Result(); noted > 0 || err != nil {
		return err
	}
	when := "never"
	if err := r.scan(ctx, r.keys.pattern("", ""), func() {}, func(key string) error {
		if kind, _ := r.keys.parse(key); kind == recordKey {
			return errHasRecords
		}
		return nil
	}); err != nil {
		when = "unknown" // also if the process may not SCAN
	}
	return r.run(ctx, unindexedScript, []string{r.keys.unindexed()}, when).Err()
}
