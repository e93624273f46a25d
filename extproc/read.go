package extproc

import (
	"bytes"
	"strconv"

	"github.com/geoproc/geoproc/internal/dialect"
	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/procmsg"
)

// Envoy's response flags, as in its access logs.
const (
	flagUH    = 1 << 1  // no healthy upstream
	flagUT    = 1 << 2  // upstream request timeout
	flagLR    = 1 << 3  // local reset
	flagUR    = 1 << 4  // upstream reset
	flagUF    = 1 << 5  // upstream connection failure
	flagUC    = 1 << 6  // upstream connection termination
	flagUO    = 1 << 7  // upstream overflow
	flagUMSDR = 1 << 19 // upstream's longest stream duration reached
	flagUPE   = 1 << 23 // upstream protocol error
	flagNC    = 1 << 24 // no such cluster
	flagDF    = 1 << 26 // DNS failure
	flagDO    = 1 << 27 // dropped for overload

	timeoutFlags = flagUT | flagUMSDR
	unsentFlags  = flagUH | flagUF | flagUO | flagNC | flagDF | flagDO
	networkFlags = unsentFlags | flagLR | flagUR | flagUC | flagUPE
)

func readUpstream(msg *procmsg.Request) exchange.Upstream {
	flags, details := msg.Flags, msg.Details
	up := exchange.Upstream{Complete: msg.End, Tries: msg.Tries, Overflow: flags&flagUO != 0, Unsent: flags&unsentFlags != 0}
	up.Header = msg.Header
	up.Status, _ = strconv.Atoi(msg.Status)
	switch {
	// Flags outlive the try that set them, so a hedged success can carry any.
	case details == "via_upstream", details == "" && (flags == 0 || up.Status < 500):
		up.Source = exchange.FromUpstream
	case flags&timeoutFlags != 0 && up.Status >= 500:
		up.Source = exchange.FromTimeout
	case flags&networkFlags != 0 && up.Status >= 500:
		up.Source = exchange.FromNetwork
	default:
		up.Source = exchange.FromFilter
	}
	return up
}

// isWhole reports whether a buffered body is all that there is. A whole one
// lacks the end of stream when trailers follow. Without a length to go by, a
// JSON object or array that closes is whole too.
func isWhole(msg *procmsg.Request, header exchange.Header) bool {
	length, err := strconv.Atoi(header.Get("content-length"))
	return msg.End || err == nil && length == len(msg.Body) || err != nil && closes(msg.Body)
}

// closes reports whether body is one finished JSON object or array.
func closes(body []byte) bool {
	body = bytes.TrimSpace(body)
	return len(body) > 0 && len(body) <= dialect.MaxReplySize && (body[0] == '{' || body[0] == '[') && dialect.IsJSON(body)
}
