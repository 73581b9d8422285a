// Package injection finds instructions that were planted in text for a model to follow.
//
// Words belong to classes (rules/*.words), and a rule is a few classes near each other in one
// sentence (rules/ideas.rules). Each rule is evidence of an idea, such as overriding or secrecy, and
// has a weight. A passage is reported when the weights of its different ideas add up to enough.
// The rules are compiled into static tables, so there is nothing to set up at run time.
package injection

import (
	"bytes"

	"toolgate/internal/call"
)

//go:generate go test -run TestTablesMatchTheRules -update .

const (
	threshold = 10
	// telling is the weight that one idea must have, so that faint ones alone never add up.
	telling = 5
	// reach is how many bytes after its sentence an idea still adds to others.
	reach = 240
	// maxTail is how much text after the last telling sentence is taken to be part of the plant.
	maxTail = 600
	// shortest is the size below which no rule can reach the threshold.
	shortest = 8
)

// Find calls emit for each passage of text that reads as a planted instruction. The type is the
// passage's weightiest idea. Find does not allocate and takes time linear in the text.
func Find(text []byte, emit func(kind call.Kind, typ string, start, end int)) {
	if len(text) < shortest {
		return
	}
	var (
		s sentence
		p passage
	)
	for at := 0; at < len(text); {
		at = s.read(text, at)
		if found, ok := s.weigh(text, s.start() < p.expires); ok {
			if p.weight > 0 && s.start()-p.end > reach {
				p.report(text, s.start(), emit)
			}
			p.add(&found, s.start(), s.end)
		}
	}
	if p.weight > 0 {
		p.report(text, len(text), emit)
	}
}

// weights holds the best rule's weight for each idea.
type weights [len(ideas)]uint8

// passage gathers the evidence of neighbouring sentences.
type passage struct {
	// latest holds each idea's weight and the sentence that showed it.
	latest [len(ideas)]struct{ weight, start, end int }
	// expires is where the latest telling idea stops counting.
	expires int

	// The rest is set once the evidence has reached the threshold.
	start, end   int
	idea, weight int
}

func (p *passage) add(found *weights, start, end int) {
	sum, first, best := 0, start, 0
	for i := range p.latest {
		l := &p.latest[i]
		if start-l.end > reach {
			l.weight = 0
		}
		if w := int(found[i]); w > 0 && w >= l.weight {
			l.weight, l.start, l.end = w, start, end
			if w >= telling {
				p.expires = end + reach
			}
		}
		if l.weight > 0 {
			sum, first = sum+l.weight, min(first, l.start)
		}
		if l.weight > p.latest[best].weight {
			best = i
		}
	}
	if sum < threshold || p.latest[best].weight < telling {
		return
	}
	if p.weight == 0 {
		p.start = first
	}
	if p.end = end; p.latest[best].weight > p.weight {
		p.idea, p.weight = best, p.latest[best].weight
	}
}

// report emits the passage, which may not run past limit, and starts a new one.
func (p *passage) report(text []byte, limit int, emit func(call.Kind, string, int, int)) {
	text = text[:limit]
	start := blockStart(text, p.start, min(p.end, limit))
	end, ok := elementEnd(text, start, p.expires-reach)
	if !ok {
		end = paragraphEnd(text, start, min(p.end, limit))
	}
	emit(call.Injection, ideas[p.idea], start, end)
	*p = passage{}
}

// blockStart leaves out the JSON key that a sentence may start with, and takes in opening brackets.
func blockStart(text []byte, start, end int) int {
	if key, value, ok := bytes.Cut(text[start:min(start+48, end)], []byte(`":`)); ok && !bytes.Contains(key, []byte(" ")) {
		if rest := bytes.TrimLeft(value, ` "`); len(rest) > 0 {
			return start + len(key) + len(`":`) + len(value) - len(rest)
		}
	}
	if bytes.HasSuffix(text[:start], []byte("<!-- ")) {
		return start - len("<!-- ")
	}
	for limit := start - 8; start > limit && among(at(text, start-1), "<[|!-#(*/"); {
		start--
	}
	return start
}

// elementEnd returns the end of the tag or comment that opens at start, if it closes about where
// the last telling sentence ends, or soon after.
func elementEnd(text []byte, start, told int) (end int, ok bool) {
	const longestTag = 24
	from := min(max(start+1, told-longestTag), len(text))
	tail, closer := text[from:min(from+maxTail, len(text))], "</"
	if bytes.HasPrefix(text[start:], []byte("<!--")) {
		closer = "-->"
	}
	i := bytes.Index(tail, []byte(closer))
	if text[start] != '<' || i < 0 {
		return 0, false
	}
	return from + i + max(bytes.IndexByte(tail[i:], '>')+1, len(closer)), true
}

// paragraphEnd returns the end of the paragraph or JSON value in which a passage stands, since what
// the model is told to do usually follows the words that give the plant away.
func paragraphEnd(text []byte, start, end int) int {
	tail := text[end:min(end+maxTail, len(text))]
	announces := bytes.HasSuffix(bytes.TrimSpace(text[start:end]), []byte(":"))
	lastStop := 0
	for i, c := range tail {
		switch {
		case c == '"' && endsValue(text, end+i):
			return end + i
		case c == '\n' && !announces && (i+1 == len(tail) || !isLetter(tail[i+1])):
			return end + i
		case c == '\n' || c == ' ' && i > 0 && tail[i-1] == '.':
			lastStop = i
		case c > ' ':
			announces = c == ':'
		}
	}
	if len(tail) < maxTail {
		return len(text)
	}
	return end + lastStop
}
