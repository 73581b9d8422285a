package call

import (
	"strings"
	"unicode"
)

// Spelling is the lossy way in which an agent writes server and tool names.
type Spelling string

// The spellings. Each keeps ASCII letters, digits and underscores.
const (
	// Exact changes nothing.
	Exact Spelling = ""
	// Underscores keeps dashes and turns all else into underscores.
	Underscores Spelling = "underscores"
	// OnlyUnderscores turns dashes into underscores too.
	OnlyUnderscores Spelling = "only-underscores"
	// Dashes turns all else into dashes.
	Dashes Spelling = "dashes"
)

// Rune returns r as it is written in this spelling.
func (s Spelling) Rune(r rune) rune {
	switch {
	case s == Exact, r == '_', 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return r
	case s == Dashes, s == Underscores && r == '-':
		return '-'
	}
	return '_'
}

// Encode returns name as it is written in this spelling.
func (s Spelling) Encode(name string) string { return strings.Map(s.Rune, name) }

// Fold returns r as it is written in this spelling, without its letter case.
func (s Spelling) Fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(s.Rune(r))) }
