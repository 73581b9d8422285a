// Package wrap puts the proxy into a server's entry in a client's config, and takes it out again.
package wrap

import "strings"

// WasFlag is the proxy's flag in which an entry carries what it takes to unwrap it, on any machine.
const WasFlag = "was"

const variablePrefix = "env:"

// Variable splits a header's value whose last word is env:NAME. That form keeps a credential off the
// command line, and no client expands it.
func Variable(value string) (prefix, name string, ok bool) {
	at := strings.LastIndexByte(value, ' ') + 1
	name, ok = strings.CutPrefix(value[at:], variablePrefix)
	return value[:at], name, ok
}
