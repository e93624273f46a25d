package fold

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/geoproc/geoproc/geocode"
)

var (
	levels  = []Level{Punctuation, Address}
	filters = []string{"", "US", "CA", "GB", "DE", "FR", "ES"}
	parts   = []string{"street", "city", "state", "postcode", "country", ""}
)

// lines returns those of a file in testdata, without its comments.
func lines(t testing.TB, name string) (lines []string) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if line = geocode.Canonical(line); line != "" && !strings.HasPrefix(line, "# ") {
			lines = append(lines, line)
		}
	}
	return lines
}

// corpus returns every spelling in testdata.
func corpus(t testing.TB) (texts []string) {
	t.Helper()
	for _, line := range append(lines(t, "same.txt"), lines(t, "apart.txt")...) {
		if spellings, _, _ := strings.Cut(line, " => "); line[0] != '[' {
			texts = append(texts, strings.Split(spellings, " | ")...)
		}
	}
	return texts
}

func TestSpellingsShareAForm(t *testing.T) {
	var level Level
	for _, line := range lines(t, "same.txt") {
		spellings, want, ok := strings.Cut(line, " => ")
		if !ok {
			if err := level.UnmarshalText([]byte(strings.Trim(line, "[]"))); err != nil {
				t.Fatal(err)
			}
			continue
		}
		for text := range strings.SplitSeq(spellings, " | ") {
			if got := Text(level, text, ""); got != want {
				t.Errorf("%v folds %q to %q, want %q", level, text, got, want)
			}
		}
	}
}

func TestDifferentPlacesStayApart(t *testing.T) {
	for _, line := range lines(t, "apart.txt") {
		a, b, ok := strings.Cut(line, " | ")
		if !ok {
			t.Fatalf("%q is no pair", line)
		}
		for _, level := range levels {
			if form := Text(level, a, ""); form == Text(level, b, "") {
				t.Errorf("%v merges %q as %q", level, line, form)
			}
			if form := Part(level, "street", a, ""); form == Part(level, "street", b, "") {
				t.Errorf("%v merges the streets %q as %q", level, line, form)
			}
		}
	}
}

func TestAStateIsNotTakenForAStreetsWord(t *testing.T) {
	for _, text := range []string{"100 broadway new haven ct", "10 elm windsor ct 06095", "college place ne", "10 elm st oak terrace ne"} {
		if form := Text(Address, text, ""); strings.Contains(form, "court") || strings.Contains(form, "northeast") {
			t.Errorf("%q folds to %q", text, form)
		}
	}
}

func TestTheCountryFilterChoosesTheConventions(t *testing.T) {
	for _, c := range []struct{ country, text, want string }{
		{"FR", "av. de madrid", "avenue de madrid"},
		{"ES", "10 av. de madrid", "10 av de madrid"},
		{"CA", "4 ch du lac", "4 chemin du lac"},
		{"BE", "4 ch du lac", "4 ch du lac"},
		{"US", "1 elm st, davis, california", "1 elm street, davis, ca"},
		{"CA", "1 elm st, davis, california", "1 elm street, davis, california"},
		{"DE", "im mediapark 6 b", "im mediapark 6b"},
		{"LI", "landstr. 6", "landstrasse 6"},
		{"NL", "marktstr. 6", "marktstr 6"},
		{"US", "1 elm st, leeds ls11aa, uk", "1 elm street, leeds ls11aa, uk"},
	} {
		if got := Text(Address, c.text, c.country); got != c.want {
			t.Errorf("in %s, %q folds to %q, want %q", c.country, c.text, got, c.want)
		}
	}
}

func TestParts(t *testing.T) {
	for _, c := range []struct{ part, country, text, want string }{
		{"street", "", "12 n. main st.", "12 north main street"},
		{"street", "", "12 w maypole", "12 w maypole"},
		{"street", "", "hauptstr. 5", "hauptstrasse 5"},
		{"street", "", "12 rue du canada", "12 rue du canada"},
		{"street", "CA", "12 rue ontario e", "12 rue ontario est"},
		{"city", "", "st. louis", "st louis"},
		{"city", "US", "st. louis", "saint louis"},
		{"city", "CH", "st. gallen", "sankt gallen"},
		{"city", "US", "new york", "new york"},
		{"city", "US", "college pl", "college pl"},
		{"state", "US", "new york", "ny"},
		{"state", "CA", "québec", "qc"},
		{"state", "", "michigan", "michigan"},
		{"state", "US", "western virginia", "western virginia"},
		{"postcode", "", "k1a0b1", "k1a 0b1"},
		{"postcode", "GB", "sw1a1aa", "sw1a 1aa"},
		{"postcode", "GB", "w26tt", "w26tt"},
		{"street", "CA", "12 chemin du rang e", "12 chemin du rang e"},
		{"postcode", "", "12180-1234", "12180-1234"},
		{"country", "", "u.s.a.", "usa"},
		{"country", "", "germany", "deutschland"},
		{"", "US", "12 main st.", "12 main st"},
	} {
		if got := Part(Address, c.part, c.text, c.country); got != c.want {
			t.Errorf("the %s %q in %q folds to %q, want %q", c.part, c.text, c.country, got, c.want)
		}
	}
}

func TestLevelsHaveNames(t *testing.T) {
	for want, name := range []string{Exact: "exact", Punctuation: "punctuation", Address: "address"} {
		var level Level
		err := level.UnmarshalText([]byte(name))
		if text := level.String(); err != nil || int(level) != want || text != name {
			t.Errorf("%s is read as %d (%v), and written as %s", name, level, err, text)
		}
	}
	if err := new(Level).UnmarshalText([]byte("fuzzy")); err == nil || !strings.Contains(err.Error(), "punctuation") {
		t.Errorf("got %v, want an error that lists the levels", err)
	}
}

// digests holds what each Version folds. A record stored under other rules could be another
// address's, so raise Version and add an entry, unless only testdata changed.
var digests = map[string]string{"1": "4c15a1f4ac8a256c"}

func TestVersionChangesWithTheRulesAndTables(t *testing.T) {
	sum := sha256.New()
	names, _ := fs.Glob(tables, "tables/*.txt")
	for _, name := range names {
		fmt.Fprintf(sum, "%q", rows(strings.TrimSuffix(strings.TrimPrefix(name, "tables/"), ".txt")))
	}
	for _, text := range corpus(t) {
		for _, level := range levels {
			for _, filter := range filters {
				fmt.Fprintln(sum, Text(level, text, filter))
				for _, part := range parts {
					fmt.Fprintln(sum, Part(level, part, text, filter))
				}
			}
		}
		fmt.Fprintln(sum, Words(text))
	}
	if got := fmt.Sprintf("%.8x", sum.Sum(nil)); got != digests[Version] {
		t.Errorf("the digest is %s, but version %s has %s: raise Version", got, Version, digests[Version])
	}
}
