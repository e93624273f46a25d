package fold

import (
	"fmt"
	"slices"
)

// Level is how far spellings are folded. Two texts that share a form at one
// level share one at every later level.
type Level uint8

const (
	// Exact changes nothing.
	Exact Level = iota
	// Punctuation drops the marks that carry no meaning where they stand.
	Punctuation
	// Address also gives abbreviations one spelling, where their position tells what they mean.
	Address
)

var levelNames = []string{"exact", "punctuation", "address"}

func (l Level) String() string {
	if int(l) >= len(levelNames) {
		return fmt.Sprintf("Level(%d)", l)
	}
	return levelNames[l]
}

// UnmarshalText reads a level's name.
func (l *Level) UnmarshalText(text []byte) error {
	i := slices.Index(levelNames, string(text))
	if i < 0 {
		return fmt.Errorf("%q is not exact, punctuation or address", text)
	}
	*l = Level(i) //nolint:gosec // there are three
	return nil
}
