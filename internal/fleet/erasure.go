package fleet

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/fold"
	"github.com/geoproc/geoproc/internal/record"
	"github.com/geoproc/geoproc/internal/store"
)

// questionsOf returns nil if the selection names no address.
func (f *Fleet) questionsOf(ctx context.Context, s Selection) ([]dialect.Request, error) {
	switch {
	case s.Request != nil:
		req := *s.Request
		req.Route = s.Primary
		if err := f.route(&req); err != nil {
			return nil, err
		}
		x, err := f.engine.Explain(ctx, req)
		if err != nil {
			return nil, err
		} else if x.Key.Address == "" {
			return nil, fmt.Errorf("nothing is ever stored for that URL. %s", x.Next)
		}
		return []dialect.Request{x.Asked}, nil
	case s.Address != "":
		return readings(s.Address), nil
	default:
		return nil, nil
	}
}

func (f *Fleet) subjectOf(questions []dialect.Request) *store.Subject {
	// Records may be from an earlier config, or from one that the purge was not given.
	settings := []record.Likeness{{Fold: fold.Punctuation}, {Fold: fold.Address}}
	for _, route := range f.settings.Routes {
		if !slices.Contains(settings, route.Dedup.Likeness) {
			settings = append(settings, route.Dedup.Likeness)
		}
	}
	subject := record.Erasure(settings, questions...)
	for _, route := range f.settings.Routes {
		subject.Life = max(subject.Life, route.Dedup.TTL+route.Dedup.StaleFor, route.Dedup.WeakTTL)
	}
	for _, backup := range f.settings.Backups {
		subject.Life = max(subject.Life, backup.CacheTTL)
	}
	return subject
}

// readings returns the questions that text could be: an address, a point as lat,lon, or an id.
func readings(text string) (questions []dialect.Request) {
	for op, read := range map[geocode.Operation]func(*dialect.Form){
		geocode.Search:  func(f *dialect.Form) { f.TextOrParts("q") },
		geocode.Reverse: func(f *dialect.Form) { f.Pair("q", dialect.LatLon) },
		geocode.Resolve: func(f *dialect.Form) { f.ID("q") },
	} {
		form := dialect.NewForm("", op, url.Values{"q": {text}})
		read(form)
		if asked, err := form.Done(); err == nil {
			questions = append(questions, *asked)
		}
	}
	return questions
}

var gaps = map[store.Gap]string{
	store.OldWriter:  "a geoproc that keeps no index has written to this Redis; once the last is gone, run SCRIPT FLUSH",
	store.OldRecords: "records from before the index may still be kept",
	store.Evictions:  "Redis has evicted keys, and an index may be among them",
}

// unreached lists where an address may still be after its purge.
func unreached(questions []dialect.Request, gap store.Gap) []string {
	places := []string{
		"requests in other words, such as a typo or a part of it, and answers that only mention it, such as a reverse look-up's",
		"the replies to idempotent POSTs, and pins",
		"what a process stored in its own memory while Redis was away",
		"logs, Redis's snapshots, and the geocoders' own records",
	}
	if slices.ContainsFunc(questions, func(asked dialect.Request) bool { return asked.Query.Operation == geocode.Reverse }) {
		places = append(places, "the point's cell under any dedup.reverse_grid that is not in --config")
	}
	if gap != "" {
		places = append(places, "its other forms among records that have no index entry")
	}
	return places
}
