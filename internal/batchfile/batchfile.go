// Package batchfile geocodes a CSV file through a running gateway.
//
// The output is its only state. Rows are appended in the input's order, so
// whenever a run ends, the output is the start of the finished file, and the
// next run goes on from there. No message holds a cell or a credential.
package batchfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync/atomic"
)

// rowsAhead is how many rows each worker may be ahead of a slow one. They are
// all that is held in memory, and all that is asked again after a crash.
const rowsAhead = 8

// Job is one file to geocode.
type Job struct {
	In, Out     string // paths
	Column      string // which holds the address
	Gateway     *Gateway
	Concurrency int
	Progress    io.Writer
}

// Run geocodes the rows that the output lacks. A row that has no answer gets an error of its own, and is none of Run's.
func (j Job) Run(ctx context.Context) (Tally, error) {
	in, err := openInput(ctx, j.In, j.Column)
	if err != nil {
		return Tally{}, err
	}
	defer in.file.Close()
	out, err := openOutput(j.Out, in)
	if err != nil {
		return Tally{}, err
	}
	defer out.file.Close()
	settings := j.Gateway.settings(in.Header[in.column])
	known, conflict := out.recall(settings)
	tally, err := out.resume(ctx, in, conflict)
	switch {
	case err != nil:
		return tally, err
	case !out.asked:
		out.remember(settings)
	case !known:
		fmt.Fprintf(j.Progress, "Cannot check that %s was begun with the same --column, --dialect and parameters. If it was not, name another file with --out.\n", j.Out)
	}
	if out.prefix != "" {
		fmt.Fprintf(j.Progress, "The input has a column of the same name, so the new ones start with %s.\n", out.prefix)
	}

	shown := startProgress(j.Progress, tally, j.Gateway.pause.String)
	err = j.geocode(ctx, in.rest(), func(r row, a answer) error {
		if err := out.append(r, a); err != nil {
			return err
		}
		tally.add(a)
		shown.update(tally)
		return nil
	})
	shown.stop()
	if ctx.Err() != nil && err != nil {
		err = errInterrupted
	}
	if err = errors.Join(err, out.file.Sync()); err != nil {
		return tally, fmt.Errorf("%w\n%s has %d of %d rows; run the same command to go on", err, j.Out, tally.Done, tally.Rows)
	}
	return tally, nil
}

var errInterrupted = errors.New("interrupted")

// geocode asks about several rows at once, and keeps them in order up to the first that stops the run.
func (j Job) geocode(ctx context.Context, rows iter.Seq2[row, error], keep func(row, answer) error) error {
	type task struct {
		row    row
		answer answer
		err    error
		done   chan struct{}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue := make(chan *task, j.Concurrency*rowsAhead)
	go func() {
		defer close(queue)
		var stopping atomic.Bool
		workers := make(chan struct{}, j.Concurrency)
		for r, err := range rows {
			if workers <- struct{}{}; stopping.Load() {
				return
			}
			t := &task{row: r, err: err, done: make(chan struct{})}
			queue <- t
			go func() {
				if t.err == nil {
					t.answer, t.err = j.answer(ctx, r)
				}
				if t.err != nil {
					stopping.Store(true)
				}
				close(t.done)
				<-workers
			}()
		}
	}()

	for t := range queue {
		if <-t.done; t.err == nil {
			t.err = keep(t.row, t.answer)
		}
		if t.err != nil {
			cancel()
			for later := range queue {
				<-later.done
			}
			return t.err
		}
	}
	return nil
}

func (j Job) answer(ctx context.Context, r row) (answer, error) {
	if r.fault != "" {
		return answer{fault: r.fault}, ctx.Err()
	}
	return j.Gateway.geocode(ctx, r.address)
}
