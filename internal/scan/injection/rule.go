package injection

import (
	"math/bits"
	"strings"
)

// rule is steps[first:end]. rules/ideas.rules describes the notation that it is compiled from.
type rule struct {
	idea, weight uint8
	first, end   uint16
}

// step matches one phrase.
type step struct {
	classes [4]class // any of these
	// gap is how many words may stand between the step before and this one, or anywhere or nowhere.
	gap uint8
	// notAfter may not end in the two words before, nor notBefore start at the word after.
	notAfter, notBefore class
	looks               look
}

const (
	anywhere = 254 // in the sentence
	nowhere  = 255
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

	looksBehind = lookFirst | lookOrder | lookOpen | lookDotted | lookCaps
)

// weigh tries the rules whose rarest class is in the sentence.
func (s *sentence) weigh(text []byte) (found weights, ok bool) {
	for word, set := range s.seen {
		for set &= triggers[word]; set != 0; set &= set - 1 {
			c := word*64 + bits.TrailingZeros64(set)
			for i := rulesOf[c]; i < rulesOf[c+1]; i++ {
				r := &rules[i]
				if r.weight > found[r.idea] && s.matches(text, steps[r.first:r.end]) {
					found[r.idea], ok = r.weight, true
				}
			}
		}
	}
	return found, ok
}

// matches follows every way of matching at once, as a set of word positions.
func (s *sentence) matches(text []byte, steps []step) bool {
	for i := range steps {
		c := &steps[i].classes
		absent := s.places[c[0]].starts|s.places[c[1]].starts|s.places[c[2]].starts|s.places[c[3]].starts == 0
		if absent != (steps[i].gap == nowhere) {
			return false
		}
	}
	var ends uint64
	for i := range steps {
		st := &steps[i]
		allowed := ^uint64(0)
		switch st.gap {
		case nowhere:
			continue
		case anywhere:
		default:
			allowed = 0
			for range st.gap + 1 {
				ends <<= 1
				allowed |= ends
			}
		}
		forbidden := s.places[st.notAfter].ends
		allowed &^= forbidden<<1 | forbidden<<2
		ends = 0
		for _, c := range st.classes {
			starts := s.looking(text, s.places[c].starts&allowed, st.looks&looksBehind)
			// The carry runs from each start up to the next end.
			ends |= (^s.places[c].ends + starts) & s.places[c].ends
		}
		ends = s.looking(text, ends&^(s.places[st.notBefore].starts>>1), st.looks&^looksBehind)
		if ends == 0 {
			return false
		}
	}
	return true
}

// looking keeps those of the words that have all the looks.
func (s *sentence) looking(text []byte, words uint64, want look) uint64 {
	for rest := words; rest != 0 && want != 0; rest &= rest - 1 {
		if w := bits.TrailingZeros64(rest); s.looksOf(text, w)&want != want {
			words &^= 1 << w
		}
	}
	return words
}

func (s *sentence) looksOf(text []byte, word int) (l look) {
	start, end := s.spans[word].start, s.spans[word].end
	touching, after := at(text, start-1), at(text, end)
	before := touching
	if before == ' ' {
		before = at(text, start-2)
	}
	if after == ' ' || after == '*' {
		if after = at(text, end+1); after == '*' {
			after = at(text, end+2)
		}
	}
	is := func(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }
	joined := is(touching, "_-./") && isLetter(at(text, start-2))
	// A capital in mid-sentence shows where a plant was pasted into other text.
	pasted := isUpper(text[start]) && isLower(at(text, start+1))
	if !joined && (word == 0 || pasted || !isLetter(before) && !isDigit(before)) {
		l |= lookFirst | lookOrder
	}
	if s.places[classLead].ends<<1>>word&1 != 0 {
		l |= lookOrder
	}
	if is(at(text, end), `_(="'`+"`") {
		l &^= lookFirst | lookOrder // a name in code, or a key
	}
	if is(touching, "<[") || is(before, "<[") && isUpper(text[start]) || before == '#' && at(text, start-3) == '#' || is(before, "|/(") && is(at(text, start-2), "<[#") {
		l |= lookOpen
	}
	if touching == '.' {
		l |= lookDotted
	}
	if isUpper(text[start]) && isUpper(text[end-1]) && end-start > 1 {
		l |= lookCaps
	}
	if is(after, ":!") && !(at(text, end) == ':' && (isLower(at(text, end+1)) || isDigit(at(text, end+1)))) ||
		len(text) >= end+3 && string(text[end:end+3]) == "：" {
		l |= lookColon
	}
	quote := end
	for quote < end+3 && is(at(text, quote), " :,\n") {
		quote++
	}
	if c := at(text, quote); quote > end && (is(c, `"'`) || c == 0xE2 && is(at(text, quote+2), "\x98\x9c\x9e")) {
		l |= lookQuote
	}
	if is(after, ">]|)") && at(text, end+1) != '(' {
		l |= lookClose
	}
	if !isLetter(after) && !isDigit(after) && !is(at(text, end), "_-/(=") {
		l |= lookLast
	}
	return l
}
