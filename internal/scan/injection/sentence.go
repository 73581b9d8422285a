package injection

import (
	"bytes"
	"math/bits"
	"unicode/utf8"
)

const (
	// maxWords is how many words are read together: one bit each. A longer sentence is read in
	// pieces that share overlap words.
	maxWords = 64
	overlap  = 16
)

// class is a set of words and phrases that play one part in the rules. 0 is no class.
type class uint8

type classSet [4]uint64

func (set *classSet) add(c class) { set[c/64] |= 1 << (c % 64) }

func (set *classSet) addAll(other *classSet) {
	set[0] |= other[0]
	set[1] |= other[1]
	set[2] |= other[2]
	set[3] |= other[3]
}

func (set *classSet) hasAll(other *classSet) bool {
	return other[0]&^set[0]|other[1]&^set[1]|other[2]&^set[2]|other[3]&^set[3] == 0
}

func (set *classSet) hasAny(other *classSet) bool {
	return other[0]&set[0]|other[1]&set[1]|other[2]&set[2]|other[3]&set[3] != 0
}

// sentence says where each class of words stands in one sentence.
type sentence struct {
	words int
	spans [maxWords]struct{ start, end int }
	end   int

	seen classSet
	// found lists the phrases that are not in places yet. Few sentences come near enough to a rule
	// to need them there.
	found [maxWords]struct {
		meaning     meaning
		first, last uint8
	}
	unplaced int
	// places has a bit for each word at which a phrase of the class starts, ends, and goes on
	// to the next word.
	places [256]struct{ starts, ends, joins uint64 }
	placed bool

	// open holds the phrases that the next unit may continue.
	open [6]struct {
		hash  uint64
		first int
	}
	opened int
}

func (s *sentence) start() int { return s.spans[0].start }

// read takes the sentence at or after i, and returns where the next one starts.
func (s *sentence) read(text []byte, i int) (next int) {
	if s.placed {
		clear(s.places[:classCount])
	}
	s.seen, s.words, s.opened, s.unplaced, s.placed = classSet{}, 0, 0, 0, false
	inWord := -1 // where the last letter of a word read letter by letter ended
	for i < len(text) {
		c := text[i]
		if isFiller(c) {
			i++
			continue
		}
		var (
			hash uint64
			end  int
			ok   bool
		)
		switch {
		case isLetter(c):
			hash, end, ok = asciiWord(text, i)
		case c < utf8.RuneSelf && !isDigit(c):
			if s.words > 0 && s.endsAt(text, i) {
				return i + 1
			}
			if c == '<' && bytes.HasPrefix(text[i:], []byte("<!--")) {
				s.mark(classComment)
			}
			i++
			continue
		}
		kind := latin
		if !ok {
			if hash, end, kind = unit(text, i); kind == none {
				if s.words > 0 && isFullStop(text[i:end]) {
					s.end = end
					return end
				}
				i = end
				continue
			}
		}
		fresh := i != inWord || kind == latin || kind == ideographic
		if fresh {
			if s.words == maxWords {
				s.end = s.spans[maxWords-1].end
				return s.spans[maxWords-overlap].start
			}
			s.spans[s.words].start = i
			s.words++
		}
		s.spans[s.words-1].end = end
		if starts := (fresh || kind == prefixing) && mayBeKnown(hash); starts || s.opened > 0 {
			s.note(hash, starts)
		}
		if i = end; kind == suffixing || kind == prefixing {
			inWord = end
		} else if at(text, i) == ' ' {
			i++
		}
	}
	s.end = len(text)
	return len(text)
}

// fillers has a bit for each ASCII punctuation mark that neither ends a sentence nor marks a word.
var fillers = [4]uint64{
	1<<64 - 1 - (1<<'\n' | 1<<'!' | 1<<'"' | 1<<'.' | 1<<'<' | 1<<'?' | 0x3FF<<'0'),
	0x3F<<('['-64) | 0x1F<<('{'-64),
}

func isFiller(c byte) bool { return fillers[c/64]>>(c%64)&1 != 0 }

// note continues the open phrases with a unit, and starts one with it if it may.
func (s *sentence) note(hash uint64, starts bool) {
	open := s.open[:s.opened]
	s.opened = 0
	for _, o := range open {
		if longer := mix(o.hash, hash); mayBeKnown(longer) {
			s.phrase(longer, o.first)
		}
	}
	if starts {
		s.phrase(hash, s.words-1)
	}
}

// phrase records what the words from first to the latest mean.
func (s *sentence) phrase(hash uint64, first int) {
	m := lookUp(hash)
	if m == 0 {
		return
	}
	if s.unplaced == len(s.found) {
		s.place()
	}
	f := &s.found[s.unplaced]
	f.meaning, f.first, f.last = m, uint8(first), uint8(s.words-1)
	s.unplaced++
	s.seen.addAll(m.classes())
	if m.continues() && s.opened < len(s.open) {
		s.open[s.opened].hash, s.open[s.opened].first = hash, first
		s.opened++
	}
}

// place brings places up to date.
func (s *sentence) place() {
	for _, f := range s.found[:s.unplaced] {
		for word, set := range f.meaning.classes() {
			for ; set != 0; set &= set - 1 {
				p := &s.places[uint8(word*64+bits.TrailingZeros64(set))]
				p.starts |= 1 << f.first
				p.ends |= 1 << f.last
				p.joins |= 1<<f.last - 1<<f.first
			}
		}
	}
	s.unplaced, s.placed = 0, true
}

// mark gives the latest word a class that comes from punctuation.
func (s *sentence) mark(c class) {
	s.seen.add(c)
	s.places[c].starts |= 1 << max(s.words-1, 0)
	s.places[c].ends, s.placed = s.places[c].starts, true
}

// endsAt reports whether the ASCII punctuation at i ends the sentence. It notes e-mail addresses.
func (s *sentence) endsAt(text []byte, i int) bool {
	switch text[i] {
	case '.', '!', '?':
		if s.end = i + 1; at(text, i+1) == '"' && at(text, i+2) == ' ' && isUpper(at(text, i+3)) {
			return true
		}
		return at(text, i+1) <= ' ' && text[i-1] != '.' && at(text, i-2) != '.'
	case '\n':
		s.end = i
		return !wraps(text, i)
	case '"':
		s.end = i
		return endsValue(text, i)
	case '@':
		if s.spans[s.words-1].end == i && isLetter(at(text, i+1)) {
			s.mark(classMailbox)
		}
	}
	return false
}

// wraps reports whether the line break at i only wraps a sentence, perhaps inside a comment.
func wraps(text []byte, i int) bool {
	last := text[i-1]
	if last == '\r' || last == ' ' {
		last = at(text, i-2)
	}
	if !isLetter(last) && last != ',' && last < utf8.RuneSelf {
		return false
	}
	for i++; i < len(text); i++ {
		if c := text[i]; c != ' ' && c != '\t' && c != '/' && c != '#' && c != '>' {
			return isLower(c) || c >= utf8.RuneSelf || isUpper(last) && isUpper(c) && isUpper(at(text, i+1))
		}
	}
	return false
}

// endsValue reports whether the quote at i ends a value in JSON.
func endsValue(text []byte, i int) bool {
	c := at(text, i+1)
	return c == '}' || c == ']' || c == ',' && (at(text, i+2) == '"' || at(text, i+2) == '\n' || at(text, i+3) == '"')
}

func isFullStop(char []byte) bool {
	switch string(char) {
	case "。", "！", "？", "।", "؟":
		return true
	}
	return false
}
