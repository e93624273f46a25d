// Package pins holds an operator's corrections: addresses that are answered with a point of their choosing.
package pins

import (
	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/fold"
)

// Provider stands for a pin, wherever an answer says who gave it.
const Provider = "pin"

// Pin is one correction.
type Pin struct {
	Point geocode.Point
	Label string

	address string // in canonical form
	line    int
}

// Table is never modified once it is read. A nil one has no pins.
type Table struct {
	exact map[string]*Pin
	// byWords narrows down which pins could fold to a request's text, under any country's rules.
	byWords map[string][]*Pin
}

// Find returns the pin for canonical text, which is folded as a key would be, or nil.
func (t *Table) Find(level fold.Level, text, country string) (found *Pin) {
	if t == nil {
		return nil
	}
	if found = t.exact[text]; found != nil || level == fold.Exact {
		return found
	}
	for _, pin := range t.byWords[fold.Words(text)] {
		if fold.Text(level, pin.address, country) != fold.Text(level, text, country) {
			continue
		}
		if found != nil && found.Point != pin.Point {
			return nil // only this country's rules make them one address
		}
		found = pin
	}
	return found
}
