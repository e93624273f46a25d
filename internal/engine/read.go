package engine

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/exchange"
)

// Past these a request is passed on unread.
const (
	maxTargetLength = 16 << 10 // bytes, and of a body too; the longest address fits, fully escaped
	maxParams       = 64
)

// bodyShape is a parameter of geoproc's own, in the key of a POST.
const bodyShape = "\x00POST"

// locate finds a request among the front's operations. Its path is without the base.
func (u *upstream) locate(req *exchange.Request) (_ dialect.Path, path, query string, err error) {
	path, query, _ = strings.Cut(req.Target, "?")
	path, inside := u.served(path)
	switch operation, found := dialect.PathOf(u.front, req.Method, path); {
	case !inside:
		err = otherPath
	case !found:
		err = otherMethod
	case req.HasBody && (req.Body == nil || req.Method == http.MethodGet):
		return operation, path, query, hasBody
	case isPartial(req):
		err = conditional
	default:
		return operation, path, query, nil
	}
	return dialect.Path{}, "", "", err
}

// served returns a path without the base, if it is one of the front's, or would be if plainly spelt.
func (u *upstream) served(path string) (string, bool) {
	if own, inside := strings.CutPrefix(path, u.base); inside && dialect.Serves(u.front, own) {
		return own, true
	}
	own, inside := strings.CutPrefix(plainPath(path), u.base)
	// A batch's items are keyed as single requests, which would leave its spelling out.
	isBatch := slices.ContainsFunc(u.front.Paths(), func(p dialect.Path) bool { return p.Batch && p.Matches(own) })
	return own, inside && !isBatch && dialect.Serves(u.front, own)
}

func (u *upstream) maxBody(req *exchange.Request) int {
	if operation, _, _, _ := u.locate(req); operation.Method == http.MethodPost && !operation.Batch && !encoded(req.Header) {
		return maxTargetLength
	}
	return 0
}

// read returns the question in a request, and the pattern of its path: what a * hides is in the question.
func (u *upstream) read(req *exchange.Request) (pattern string, asked *dialect.Request, err error) {
	operation, path, query, err := u.locate(req)
	switch {
	case err != nil:
		return "", nil, err
	case operation.Batch:
		return "", nil, wholeBatch
	case len(req.Body) > maxTargetLength:
		return "", nil, tooLong
	case len(req.Target) > maxTargetLength || strings.Count(query, "&") >= maxParams:
		return "", nil, overLimit(u.front, path, query)
	}

	sent, spelling, err := readPayload(query, req)
	if err != nil {
		return "", nil, unreadable
	}
	shape := sent.Flatten()
	if max(len(shape), len(sent.Params)) > maxParams || sent.Params.Has(bodyShape) || sent.Params.Has(ownSpelling) {
		return "", nil, tooLong
	}
	if asked, err = u.front.ReadRequest(path, sent.Params); errors.Is(err, dialect.ErrUnreadable) {
		spelling = append(spelling, dropRepeats(sent.Params)...)
		asked, err = u.front.ReadRequest(path, sent.Params)
	}
	if err != nil {
		return "", nil, inputErrorOr(err, unreadable)
	}
	if sentPath, _, _ := strings.Cut(req.Target, "?"); spelling != nil || len(sentPath) != len(u.base)+len(path) {
		asked.Canonical[ownSpelling], asked.Narrowed = append(spelling, sentPath), true
	}
	if req.Method == http.MethodPost {
		u.noteBody(asked, path, query, shape)
	}
	return operation.Pattern, asked, nil
}

// noteBody keeps apart POSTs with the same parameters that a primary could tell
// apart: by their types, or by which are in the query. Where it takes a GET as
// well, it reads a form and a query alike.
func (u *upstream) noteBody(asked *dialect.Request, path, query string, shape []string) {
	if _, alike := dialect.PathOf(u.front, http.MethodGet, path); alike && shape == nil {
		return
	}
	asked.Canonical[bodyShape] = slices.Concat(shape, []string{"?"}, slices.Sorted(maps.Keys(paramsOf(query))))
}

// overLimit reads only the start of a huge query. That is enough to refuse an
// overlong address, which would otherwise be the one to get through.
func overLimit(front dialect.Front, path, query string) error {
	if len(query) <= maxTargetLength {
		return tooLong
	}
	start := query[:maxTargetLength]
	if cut := strings.LastIndexByte(start, '%'); cut > len(start)-len("%00") {
		start = start[:cut]
	}
	params, _ := url.ParseQuery(start) // whatever is readable
	_, err := front.ReadRequest(path, params)
	return inputErrorOr(err, tooLong)
}

func inputErrorOr(err error, otherwise unhandled) error {
	if input, ok := errors.AsType[*dialect.InputError](err); ok {
		return input
	}
	return otherwise
}
