package engine

import (
	"time"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/pins"
	"github.com/geoproc/geoproc/internal/record"
)

// pinned returns the operator's own answer to a search, or nil if there is none that the request could take.
func (u *upstream) pinned(q *question) *record.Answer {
	query := &q.asked.Query
	if query.Operation != geocode.Search || q.asked.LaterPage {
		return nil
	}
	pin := u.pins.Find(u.route.Dedup.Likeness.Fold, q.asked.Subject, record.CountryOf(query))
	if pin == nil || query.Box != nil && !dialect.Contains(*query.Box, pin.Point) {
		return nil
	}
	return answerAt(pin, u.front, &q.asked)
}

func answerAt(pin *pins.Pin, front dialect.Front, asked *dialect.Request) *record.Answer {
	place := geocode.Candidate{Label: pin.Label, Point: new(pin.Point), Precision: geocode.House}
	attempts := []geocode.Attempt{{Provider: pins.Provider, Outcome: geocode.Matched}}
	reply, err := dialect.Render(front, *asked, dialect.Answer{
		Result: geocode.Result{Candidates: []geocode.Candidate{place}}, Provider: pins.Provider, Attempts: attempts,
	})
	if err != nil {
		return nil // a format or a CRS that only the geocoder writes
	}
	now := time.Now()
	return &record.Answer{
		Reply: reply, Provider: pins.Provider, Precision: place.Precision, Attempts: attempts, Stored: now, Expires: now,
	}
}
