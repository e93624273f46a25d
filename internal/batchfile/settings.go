package batchfile

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/geoproc/geoproc/internal/dialect/registry"
)

// attribute holds the settings of an output's rows. Unlike a side file, an
// extended attribute moves and goes with the output, and unlike a column, no reader sees it.
const attribute = "user.geoctl.batch"

// setting is something that changes what a row's answer means.
type setting struct {
	name, value string
	other       string // how to speak of another value; if empty, the value is shown as a flag's
}

// credentialName errs towards too many, since a key that is refused must be replaceable.
var credentialName = regexp.MustCompile(`(?i)(key|token|secret|password|signature)$`)

// settings leaves out credentials and where the gateway is, which a stopped run may have to change.
func (g *Gateway) settings(column string) []setting {
	credentials := g.target.Custom.Credentials(registry.Lookup(g.target.Dialect).Credentials)
	params := g.base.Query()
	maps.DeleteFunc(params, func(name string, _ []string) bool {
		return credentialName.MatchString(name) || slices.Contains(credentials.Params, name)
	})
	var search []byte
	if g.target.Custom.Search.Path != "" {
		search, _ = json.Marshal(g.target.Custom.Search) // plain data
	}
	return []setting{
		{"column", strings.TrimSpace(column), ""},
		{"dialect", g.target.Dialect, ""},
		{"search", digest(string(search)), "another search in --config"},
		{"params", digest(params.Encode()), "other parameters in --url"},
		{"host", digest(strings.ToLower(g.header.Get("Host"))), "another Host header"},
		{"language", digest(g.header.Get("Accept-Language")), "another Accept-Language header"},
	}
}

// digest is long enough to notice a change, and too short to give away a key under an unknown name.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:4])
}

// remember may fail, as some file systems have no attributes. The next run then says that it cannot check.
func (o *output) remember(settings []setting) {
	values := url.Values{}
	for _, s := range settings {
		values.Set(s.name, s.value)
	}
	_ = unix.Fsetxattr(int(o.file.Fd()), attribute, []byte(values.Encode()), 0)
}

// recall reports whether the file has its settings, and how they differ from these.
func (o *output) recall(settings []setting) (known bool, conflict error) {
	stored := make([]byte, 4096)
	n, err := unix.Fgetxattr(int(o.file.Fd()), attribute, stored)
	if err != nil {
		return false, nil
	}
	old, _ := url.ParseQuery(string(stored[:n])) // what does not parse differs
	var changes []string
	for _, s := range settings {
		switch was := old.Get(s.name); {
		case was == s.value:
		case s.other == "":
			changes = append(changes, fmt.Sprintf("--%s %q", s.name, was))
		default:
			changes = append(changes, s.other)
		}
	}
	if changes == nil {
		return true, nil
	}
	return true, fmt.Errorf("%s was begun with %s; go on as it was begun, or name another file with --out", o.file.Name(), strings.Join(changes, " and "))
}
