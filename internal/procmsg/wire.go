package procmsg

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// fields goes through the fields of one encoded message.
type fields struct {
	rest   []byte
	broken *bool // set by a malformed field, in this message or one inside it

	number protowire.Number
	value  []byte // without its tag or length
}

func (f *fields) next() bool {
	if len(f.rest) == 0 {
		return false
	}
	number, kind, tag := protowire.ConsumeTag(f.rest)
	size := tag
	if tag > 0 && kind == protowire.BytesType {
		f.value, size = protowire.ConsumeBytes(f.rest[tag:])
	} else if tag > 0 {
		size = protowire.ConsumeFieldValue(number, kind, f.rest[tag:])
		f.value = f.rest[tag : tag+max(size, 0)]
	}
	if size < 0 {
		*f.broken = true
		return false
	}
	f.number, f.rest = number, f.rest[tag+size:]
	return true
}

// inner opens the message that the current field holds.
func (f *fields) inner() fields { return fields{rest: f.value, broken: f.broken} }

// pair returns the key and the value of the map entry that the current field holds.
func (f *fields) pair() (key []byte, value fields) {
	for entry := f.inner(); entry.next(); {
		switch entry.number {
		case 1:
			key = entry.value
		case 2:
			value = entry.inner()
		}
	}
	return key, value
}

func (f *fields) flag() bool {
	n, _ := protowire.ConsumeVarint(f.value)
	return n != 0
}

// builder writes a message.
type builder struct{ out []byte }

func (b *builder) number(field protowire.Number, n uint64) {
	b.out = protowire.AppendVarint(protowire.AppendTag(b.out, field, protowire.VarintType), n)
}

func (b *builder) text(field protowire.Number, s string) {
	b.out = protowire.AppendString(protowire.AppendTag(b.out, field, protowire.BytesType), s)
}

func (b *builder) bytes(field protowire.Number, value []byte) {
	b.out = protowire.AppendBytes(protowire.AppendTag(b.out, field, protowire.BytesType), value)
}

// message writes a field that holds whatever fill writes.
func (b *builder) message(field protowire.Number, fill func()) {
	b.out = append(protowire.AppendTag(b.out, field, protowire.BytesType), 0)
	start := len(b.out)
	fill()
	var room [10]byte
	length := protowire.AppendVarint(room[:0], uint64(len(b.out[start:])))
	if b.out[start-1] = length[0]; len(length) > 1 {
		b.out = slices.Insert(b.out, start, length[1:]...)
	}
}

// LeadingTo returns what comes before size bytes, in a message that holds nothing but them, at path.
func LeadingTo(size int, path ...protowire.Number) (tags []byte) {
	for _, field := range slices.Backward(path) {
		tag := protowire.AppendTag(nil, field, protowire.BytesType)
		tags = append(protowire.AppendVarint(tag, uint64(len(tags)+size)), tags...) //nolint:gosec // Both are lengths.
	}
	return tags
}
