// Package procmsg reads and writes the parts of ext_proc's two messages that geoproc uses.
//
// Envoy's generated types allocate four times for each header, and go through
// reflection: a fifth of a HIT's CPU. The tests hold this package to those types.
package procmsg

// Phase is a part of an HTTP exchange. Its value is the number of its field in a ProcessingResponse.
type Phase int32

// The phases. The zero Phase is none that geoproc knows.
const (
	RequestHeaders Phase = iota + 1
	ResponseHeaders
	RequestBody
	ResponseBody
	RequestTrailers
	ResponseTrailers
)
