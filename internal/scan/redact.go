package scan

import (
	"bytes"

	"toolgate/internal/call"
)

// Redact returns text with a placeholder in place of each finding.
func Redact(text []byte, findings []call.Finding) []byte {
	var out []byte
	done := 0
	for _, f := range findings {
		if f.Start >= done {
			out = append(append(out, text[done:f.Start]...), "[REDACTED:"+f.Type+"]"...)
		}
		done = max(done, f.End)
	}
	return append(out, text[done:]...)
}

// HasPlaceholder reports whether text holds a placeholder that Redact leaves.
func HasPlaceholder(text []byte) bool { return bytes.Contains(text, []byte("[REDACTED:")) }
