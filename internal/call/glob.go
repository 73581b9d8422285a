package call

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Glob matches names against patterns in which * is any text and ? is any one character.
type Glob struct {
	// Fold ignores letter case and what Spelling loses.
	Fold     bool
	Spelling Spelling
	// Open says that the name may go on, and that any continuation will do.
	Open bool
}

// Match reports whether name fits pattern.
func (g Glob) Match(pattern, name string) bool {
	star, resume := -1, 0
	p, n := 0, 0
	for n < len(name) {
		want, wantSize := utf8.DecodeRuneInString(pattern[p:])
		got, gotSize := utf8.DecodeRuneInString(name[n:])
		switch {
		case want == '*':
			p++
			star, resume = p, n
		case wantSize > 0 && (want == got || want == '?' || g.Fold && g.Spelling.Fold(want) == g.Spelling.Fold(got)):
			p, n = p+wantSize, n+gotSize
		case star < 0:
			return false
		default:
			_, size := utf8.DecodeRuneInString(name[resume:])
			resume += size
			p, n = star, resume
		}
	}
	return g.Open || strings.Trim(pattern[p:], "*") == ""
}

// MatchAny reports whether name fits one of patterns.
func (g Glob) MatchAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return g.Match(pattern, name) })
}
