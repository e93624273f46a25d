//go:build bench && linux

package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// series is one figure, measured several times.
type series []float64

// quantile is NaN for an empty series, which meets no target.
func (s series) quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted, rank := slices.Sorted(slices.Values(s)), q*float64(len(s)-1)
	below, above := sorted[int(math.Floor(rank))], sorted[int(math.Ceil(rank))]
	return below + (above-below)*(rank-math.Floor(rank))
}

func (s series) median() float64 { return s.quantile(0.5) }

// with combines round by round, so that a slow spell of the machine cancels out.
func (s series) with(other series, combine func(a, b float64) float64) series {
	combined := make(series, len(s))
	for i := range s {
		combined[i] = combine(s[i], other[i])
	}
	return combined
}

func (s series) over(o series) series {
	return s.with(o, func(a, b float64) float64 { return a / b })
}

func (s series) minus(o series) series {
	return s.with(o, func(a, b float64) float64 { return a - b })
}

// format gives the median, then the least and the most if they differ.
func (s series) format(decimals int) string {
	if len(s) == 0 {
		return ""
	}
	at := func(q float64) string { return fmt.Sprintf("%.*f", decimals, s.quantile(q)) }
	if at(0) == at(1) {
		return at(0.5)
	}
	return fmt.Sprintf("%s (%s…%s)", at(0.5), at(0), at(1))
}

// brief gives the median alone.
func (s series) brief(decimals int) string {
	median, _, _ := strings.Cut(s.format(decimals), " ")
	return median
}
