package geocode

import (
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// Canonical spells an address so that equal ones are equal: in NFC and lower
// case, with single spaces between words and none around them.
func Canonical(text string) string {
	// Either step can undo the other: İ lowers differently when decomposed, and
	// some letters compose only in lower case.
	text = norm.NFC.String(strings.ToLower(norm.NFC.String(text)))
	if isSpacedPlainly(text) {
		return text
	}
	return strings.Join(strings.Fields(text), " ")
}

// isSpacedPlainly reports whether text has no white space but one space between its words.
func isSpacedPlainly(text string) bool {
	afterSpace := true
	for _, r := range text {
		space := unicode.IsSpace(r)
		if space && (afterSpace || r != ' ') {
			return false
		}
		afterSpace = space
	}
	return !afterSpace
}

// ParseCountry returns the upper-case ISO 3166-1 alpha-2 code for an alpha-2 or
// alpha-3 code in any letter case. UK is GB.
func ParseCountry(code string) (alpha2 string, ok bool) {
	code = strings.TrimSpace(code)
	if strings.ContainsFunc(code, func(r rune) bool { return r < 'A' }) {
		return "", false // ParseRegion also reads numbers
	}
	region, err := language.ParseRegion(code)
	if err != nil {
		return "", false
	}
	region = region.Canonicalize()
	// Regions without an alpha-3 code, such as UN and IC, are not in the standard.
	if !region.IsCountry() || region.ISO3() == "ZZZ" {
		return "", false
	}
	return region.String(), true
}
