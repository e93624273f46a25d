package store

import (
	"hash/crc32"
	"strconv"
	"strings"
	"time"
)

// recordFormat and kindNames are those of lua/record.lua.
const recordFormat = "1"

var kindNames = [kindCount]string{"good", "weak", "backup", "spare"}

// recordFields are those that lua/read.lua returns.
var recordFields = []any{
	"v", "good.meta", "weak.meta", "backup.meta", "spare.meta",
	"good", "weak", "backup", "spare", "good.sum", "weak.sum", "backup.sum", "spare.sum",
}

// parseRecord fills a snapshot in from the values of recordFields, if there are any.
func (r *Redis) parseRecord(snapshot *Snapshot, values []any) {
	if len(values) == 0 || values[0] != recordFormat {
		return
	}
	metas, data, sums := values[1:], values[1+kindCount:], values[1+2*kindCount:]
	for kind := range snapshot.Entries {
		snapshot.Entries[kind] = r.parseEntry(metas[kind], data[kind], sums[kind], snapshot.Now)
	}
}

// parseEntry reads the values of an entry's three fields. It returns none for one that has expired or is damaged.
func (r *Redis) parseEntry(meta, data, sum any, now time.Time) Entry {
	stored, present := data.(string)
	if !present {
		return Entry{}
	}
	entry, storedAt := parseMeta(textOf(meta))
	if !now.Before(entry.KeptUntil) {
		return Entry{}
	}
	whole := true
	// A writer that has no checksum leaves the last one in place.
	switch of, want, _ := strings.Cut(textOf(sum), " "); {
	case of == storedAt:
		entry.Data = []byte(stored)
		whole = want == checksum(entry.Data)
	case isCompressed(stored):
		entry.Data, whole = decompress(stored)
	default:
		entry.Data, entry.Unchecked = []byte(stored), true
	}
	if !whole {
		r.foundJunk("record")
		return Entry{}
	}
	return entry
}

func textOf(value any) string {
	text, _ := value.(string)
	return text
}

// parseMeta returns an entry's times, or none, and its Stored as it was written.
func parseMeta(meta string) (_ Entry, stored string) {
	var words [4]string
	var times [4]time.Time
	for i := range words {
		var more bool
		if words[i], meta, more = strings.Cut(meta, " "); !more {
			return Entry{}, ""
		}
		micros, err := strconv.ParseInt(words[i], 10, 64)
		if err != nil {
			return Entry{}, ""
		}
		times[i] = time.UnixMicro(micros)
	}
	return Entry{Stored: times[1], FreshUntil: times[2], KeptUntil: times[3]}, words[1]
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum tells an entry's data from what damage would leave of it.
func checksum(data []byte) string {
	return strconv.Itoa(len(data)) + ":" + strconv.FormatUint(uint64(crc32.Checksum(data, castagnoli)), 16)
}
