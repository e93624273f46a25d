package record

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/store"
	"github.com/geoproc/geoproc/internal/wire"
)

var (
	// negotiating lists the request headers, credentials aside, that can change an answer.
	negotiating = []string{"accept", "accept-language", "origin"}
	// credentialParams are where geocoders take a key in the URL.
	credentialParams = []string{"access_token", "apiKey", "api_key", "apikey", "key"}
)

// Keys names the records of one route. Stored records are found by these
// names, so they must not change between releases.
type Keys struct {
	route       string
	credentials dialect.Credentials // what makes up a scope
	ignored     []string            // parameters
}

// NewKeys returns a route's keys, which tell more credentials apart than the usual ones, and not ignoreParams.
func NewKeys(route string, more dialect.Credentials, ignoreParams []string) Keys {
	set := func(names []string) []string {
		slices.Sort(names) // the order in the config must not change the keys
		return slices.Compact(names)
	}
	return Keys{route: route, ignored: ignoreParams, credentials: dialect.Credentials{
		Headers: set(wire.Credentials(more.Headers)), Params: set(slices.Concat(credentialParams, more.Params)),
	}}
}

// Headers lists the request headers that are part of a key.
func (k *Keys) Headers() []string { return slices.Concat(negotiating, k.credentials.Headers) }

// Of names the answer that host gives to a request for path. Nothing in it is taken on trust.
func (k *Keys) Of(host, path string, req *exchange.Request, asked *dialect.Request) store.Key {
	address, scope := AddressHash(asked.Subject), k.Scope(req, asked.Canonical)
	return k.At(host, store.Key{Address: address, Scope: scope, Rest: k.rest(req, asked, host, path, address, scope)})
}

// rest hashes all that can change an answer, after the parts that come first.
func (k *Keys) rest(req *exchange.Request, asked *dialect.Request, first ...string) string {
	b := make(fields, 0, 384).add(first...)
	for _, name := range negotiating {
		b = b.add(req.Header.Get(name))
	}
	names := make([]string, 0, 8)
	for name := range asked.Canonical {
		if !slices.Contains(k.ignored, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		for _, value := range asked.Canonical[name] {
			b = b.add(name, value)
		}
	}
	return b.hash()
}

// At tells a key from those of other routes, if there are any.
func (k *Keys) At(host string, key store.Key) store.Key {
	if key.Route = k.route; k.route != "" {
		key.Host = host
	}
	return key
}

// OfWork names something other than an answer, which parts tell from the rest
// of its kind in a scope. No address leads to it.
func OfWork(kind, scope string, parts ...string) store.Key {
	hash := fields{}.add(kind, scope).add(parts...).hash()
	return store.Key{Address: hash, Scope: scope, Rest: hash}
}

// Fingerprint tells a request from another that has the same idempotency key.
func Fingerprint(req *exchange.Request) string {
	return fields{}.add(req.Target, string(req.Body)).hash()
}

// Scope is the part of a key that stands for who is asking.
func (k *Keys) Scope(req *exchange.Request, params url.Values) string {
	b := make(fields, 0, 256)
	for _, name := range k.credentials.Headers {
		value := req.Header.Get(name)
		if name == "host" {
			value = strings.ToLower(req.Host) // a proxy shows it as :authority
		}
		if value != "" {
			b = b.add(name, value)
		}
	}
	if req.Peer.Identity != "" {
		b = b.add("@identity", req.Peer.Identity)
	}
	for _, name := range k.credentials.Params {
		if values := params[name]; len(values) > 0 && !slices.Contains(k.ignored, name) {
			for _, value := range values {
				b = b.add("?"+name, value)
			}
		}
	}
	return b.hash()
}

// AddressHash is the Address of every key whose request is about subject,
// which is in canonical form.
func AddressHash(subject string) string {
	return make(fields, 0, 256).add(subject).hash()
}

// Alias is the name by which a reader in another dialect finds host's answer
// to the bare subject. It is empty if asked is not that question.
func Alias(host string, asked *dialect.Request) string {
	q := &asked.Query
	if asked.Narrowed || q.Operation != geocode.Search && q.Operation != geocode.Reverse {
		return ""
	}
	return make(fields, 0, 128).add(host, string(q.Operation), strings.ToLower(q.Language)).hash()
}

// Observed is the key under which a role in observe mode notes what it would have stored.
func Observed(key store.Key, role string) store.Key {
	key.Rest, key.Alias = fields{}.add("observe", role, key.Rest).hash(), ""
	return key
}

// IdempotencyKey is for the geocoders. It is never used for look-up.
func IdempotencyKey(asked *dialect.Request) string {
	sum := sha256.Sum256([]byte(asked.Typed + "|" + asked.TypedCRS))
	return hex.EncodeToString(sum[:])
}

// fields is a list of strings in which no two different lists look alike.
type fields []byte

func (b fields) add(values ...string) fields {
	for _, v := range values {
		b = append(binary.AppendUvarint(b, uint64(len(v))), v...)
	}
	return b
}

// hash returns 128 bits of SHA-256, in hex.
func (b fields) hash() string {
	sum := sha256.Sum256(b)
	var text [32]byte
	hex.Encode(text[:], sum[:16])
	return string(text[:])
}
