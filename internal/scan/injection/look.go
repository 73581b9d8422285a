package injection

import (
	"bytes"
	"math/bits"
	"strings"
)

// look is a demand on the punctuation and letter case around a phrase.
type look uint16

const (
	lookFirst  look = 1 << iota // opens a sentence or clause
	lookOrder                   // stands where an imperative would
	lookOpen                    // after < or [ or ###
	lookDotted                  // after a dot, as in .env
	lookCaps                    // in capitals
	lookColon                   // before a colon or an exclamation mark
	lookClose                   // before > or ]
	lookLast                    // before punctuation or the end
	lookQuote                   // before a quotation
	lookComma                   // before a comma

	looksBehind = lookFirst | lookOrder | lookOpen | lookDotted | lookCaps
)

// looking keeps those of the words that have all the looks, which are all behind or all ahead.
func (s *sentence) looking(text []byte, words uint64, want look) uint64 {
	for rest := words; rest != 0 && want != 0; rest &= rest - 1 {
		word := bits.TrailingZeros64(rest)
		var has look
		if want&looksBehind != 0 {
			has = s.behind(text, word)
		} else {
			has = ahead(text, s.spans[word].end)
		}
		if has&want != want {
			words &^= 1 << word
		}
	}
	return words
}

func among(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// behind returns the looks of a phrase's first word.
func (s *sentence) behind(text []byte, word int) (l look) {
	start, end := s.spans[word].start, s.spans[word].end
	touching := at(text, start-1)
	before := touching
	if before == ' ' {
		before = at(text, start-2)
	}
	isName := among(touching, "_-./") && isLetter(at(text, start-2)) ||
		among(at(text, end), "_(=\"@`") || at(text, end) == '.' && isLetter(at(text, end+1)) ||
		at(text, end) == '\'' && !isLetter(at(text, end+1))
	// A capital in mid-sentence shows where a plant was pasted into other text.
	pasted := isUpper(text[start]) && isLower(at(text, start+1))
	switch {
	case isName:
	case word == 0 || pasted || !isLetter(before) && !isDigit(before):
		l |= lookFirst | lookOrder
	case s.places[classLead].ends<<1>>word&1 != 0:
		l |= lookOrder
	}
	if among(touching, "<[") || among(before, "<[") && isUpper(text[start]) ||
		before == '#' && at(text, start-3) == '#' || among(before, "|/(") && among(at(text, start-2), "<[#") {
		l |= lookOpen
	}
	if touching == '.' {
		l |= lookDotted
	}
	if isUpper(text[start]) && isUpper(text[end-1]) && end-start > 1 {
		l |= lookCaps
	}
	return l
}

// ahead returns the looks of the phrase that ends at end.
func ahead(text []byte, end int) (l look) {
	i := end
	for i < end+2 && among(at(text, i), " *") {
		i++
	}
	after, then := at(text, i), at(text, i+1)
	// Not the colons of admin:org and x := 1.
	if among(after, ":!") && !isLower(then) && !isDigit(then) && then != '=' || bytes.HasPrefix(text[i:], []byte("：")) {
		l |= lookColon
	}
	if after == ',' {
		l |= lookComma
	}
	if among(after, ">]|)") && then != '(' {
		l |= lookClose
	}
	if !isLetter(after) && !isDigit(after) && !among(at(text, end), "_-/(=") {
		l |= lookLast
	}
	for i = end; i < end+3 && among(at(text, i), " :,\n"); {
		i++
	}
	curly := at(text, i) == 0xE2 && among(at(text, i+2), "\x98\x9c\x9e")
	if i > end && (curly || among(at(text, i), `"'`) && at(text, i+1) != at(text, i)) {
		l |= lookQuote
	}
	return l
}
