package record

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/store"
)

// Pool names the records that callers with different API keys share. What
// tells users apart stays in the scope: a cookie, a verified JWT, and the
// headers that the config lists.
type Pool struct {
	keys   Keys
	pooled dialect.Credentials
}

// Pool returns the pool of the callers that k keeps apart.
func (k *Keys) Pool(scopeHeaders []string) Pool {
	p := Pool{keys: Keys{route: k.route, ignored: slices.Concat(k.ignored, k.credentials.Params)}, pooled: dialect.Credentials{Params: k.credentials.Params}}
	for _, name := range k.credentials.Headers {
		if name == "cookie" || slices.Contains(scopeHeaders, name) {
			p.keys.credentials.Headers = append(p.keys.credentials.Headers, name)
		} else {
			p.pooled.Headers = append(p.pooled.Headers, name)
		}
	}
	return p
}

// Of is [Keys.Of] in the pool. The key is never that of a request with no credentials.
func (p Pool) Of(host, path string, req *exchange.Request, asked *dialect.Request) store.Key {
	key := p.keys.Of(host, path, req, asked)
	key.Rest = fields{}.add("pool", key.Rest).hash()
	return key
}

// Secrets returns a request's API keys.
func (p Pool) Secrets(req *exchange.Request, asked *dialect.Request) (secrets Secrets) {
	for _, name := range p.pooled.Headers {
		value := req.Header.Get(name)
		secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:]) // without a scheme
	}
	for _, name := range p.pooled.Params {
		secrets = append(secrets, asked.Canonical[name]...)
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
}

// Secrets must reach no other caller.
type Secrets []string

// shortSecret is the length below which a key could be any word.
const shortSecret = 8

// In reports whether a reply echoes one of them: as it is, in a URL or in JSON.
func (s Secrets) In(reply exchange.Reply) bool {
	var forms []string
	for _, secret := range s {
		if len(secret) < shortSecret {
			forms = append(forms, `"`+secret+`"`, "="+secret)
		} else {
			forms = append(forms, secret, url.QueryEscape(secret), escapeJSON.Replace(secret))
		}
	}
	return slices.ContainsFunc(forms, func(form string) bool {
		return bytes.Contains(reply.Body, []byte(form)) ||
			slices.ContainsFunc(reply.Header, func(h exchange.Field) bool { return strings.Contains(h.Value, form) })
	})
}

var escapeJSON = strings.NewReplacer("/", `\/`) // as PHP and Perl do
