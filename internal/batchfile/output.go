package batchfile

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/csvfile"
	"github.com/geoproc/geoproc/internal/dialect"
)

// added names the columns that hold an answer.
var added = []string{"lon", "lat", "provider", "precision", "error"}

// answer is what becomes of one row: a point or a fault.
type answer struct {
	point               *geocode.Point
	provider, precision string
	fault               string
	hit                 bool
}

// cells holds no line break, which resume relies on.
func (a answer) cells() []string {
	text := func(s string) string { return csvfile.AsText(csvfile.OneLine(strings.ToValidUTF8(s, "?"))) }
	if a.point == nil {
		return []string{"", "", "", "", text(a.fault)}
	}
	return []string{dialect.Decimal(a.point.Lon), dialect.Decimal(a.point.Lat), text(a.provider), text(a.precision), ""}
}

type output struct {
	file   *os.File
	prefix string // of the added columns' names
	header []byte
	asked  bool // resume kept a row that the gateway was asked about

	encoded bytes.Buffer
	encoder *csv.Writer
}

// openOutput creates the file if there is none, and locks it until it is closed or the process dies. It changes nothing in it.
func openOutput(path string, in *input) (_ *output, err error) {
	if info, err := os.Stat(path); err == nil && os.SameFile(info, in.info) {
		return nil, fmt.Errorf("%s is the input; name another file to write", path)
	} else if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	out := new(output)
	// Whoever may not read the input may not read its rows here.
	if out.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, in.info.Mode()&0o666|0o600); err != nil { //nolint:gosec // the user names it
		return nil, err
	}
	if err := syscall.Flock(int(out.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("another run is writing %s", path), out.file.Close())
	} else if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", path, err), out.file.Close())
	}

	out.encoder = csv.NewWriter(&out.encoded)
	out.encoder.Comma = in.Delimiter
	names := slices.Clone(added)
	for slices.ContainsFunc(names, func(name string) bool { return in.Column(name) >= 0 }) {
		out.prefix += "geocoded_"
		for i, name := range added {
			names[i] = out.prefix + name
		}
	}
	if in.Marked {
		out.header = []byte("\ufeff")
	}
	out.header = append(out.header, out.encode(in.Header, names)...)
	return out, nil
}

// encode returns one row, which is good until the next call.
func (o *output) encode(cells ...[]string) []byte {
	o.encoded.Reset()
	_ = o.encoder.Write(slices.Concat(cells...)) // to memory
	o.encoder.Flush()
	return o.encoded.Bytes()
}

func (o *output) append(r row, a answer) error {
	_, err := o.file.Write(o.encode(r.cells, a.cells(), r.surplus))
	return err
}

// resume passes over the input's rows that the file has already, and cuts off
// a half-written one. It changes the file only if this job wrote all of it.
// A conflict of settings counts only once there is a row that depends on them.
func (o *output) resume(ctx context.Context, in *input, conflict error) (Tally, error) {
	tally, old := Tally{Rows: in.rows}, &written{Reader: bufio.NewReader(o.file)}
	foreign := func(why string) error {
		return fmt.Errorf("%s is not the output of %s: %s; name another file, or remove it", o.file.Name(), in.file.Name(), why)
	}
	if start := old.take(len(o.header)); !bytes.HasPrefix(o.header, start) {
		return tally, foreign("its header differs")
	} else if len(start) < len(o.header) && old.err == nil {
		_, err := o.file.Write(o.header[len(start):])
		return tally, err
	}
	for r, err := range in.rest() {
		if err != nil {
			return tally, err
		} else if ctx.Err() != nil {
			return tally, errInterrupted
		}
		start := old.offset
		switch state, failed := o.compare(old, r); {
		case old.err != nil:
			return tally, old.err
		case conflict != nil && (state == different || state == same && r.fault == ""):
			return tally, conflict
		case state == different:
			return tally, foreign(fmt.Sprintf("its row %d is not line %d of the input", tally.Done+1, r.line))
		case state == unfinished:
			in.unread = &r
			return tally, o.file.Truncate(start)
		case failed:
			tally.Failed++
		}
		o.asked = o.asked || r.fault == ""
		tally.Done++
		tally.Resumed++
	}
	if len(old.take(1)) > 0 {
		return tally, foreign("it has more rows")
	}
	return tally, old.err
}

type likeness int

const (
	same likeness = iota
	unfinished
	different
)

// compare reads what should be r. All of its bytes are known but the answer's, which end at a line break.
func (o *output) compare(old *written, r row) (_ likeness, failed bool) {
	want := o.encode(r.cells, []string{""})
	want = want[:len(want)-1] // up to the answer
	if r.fault != "" {
		want = o.encode(r.cells, answer{fault: r.fault}.cells(), r.surplus)
	}
	got := old.take(len(want))
	if r.fault == "" {
		got = append(got, old.line()...)
	}
	switch {
	case r.fault != "" && bytes.Equal(got, want):
		return same, true
	case !old.ended && len(got) > len(want) && bytes.HasPrefix(got, want):
		// The error is the last cell.
		return same, !bytes.HasSuffix(bytes.TrimRight(got, "\r\n"), []byte(string(o.encoder.Comma)))
	case old.ended && (bytes.HasPrefix(want, got) || bytes.HasPrefix(got, want) || !bytes.Contains(got, []byte("\n"))):
		return unfinished, false // after a power cut its bytes may be any
	}
	return different, false
}

// written reads what earlier runs wrote.
type written struct {
	*bufio.Reader
	offset int64
	ended  bool // a read came short
	err    error
}

func (w *written) take(n int) []byte {
	b := make([]byte, n)
	n, err := io.ReadFull(w, b)
	return w.note(b[:n], err)
}

func (w *written) line() []byte { return w.note(w.ReadBytes('\n')) }

func (w *written) note(b []byte, err error) []byte {
	w.offset += int64(len(b))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		w.ended = true
	} else if err != nil {
		w.err = err
	}
	return b
}
