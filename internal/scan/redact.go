package scan

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/internal/call"
)

const placeholderStart = "[REDACTED:"

// cut is a part of a text to replace, with the type of what is there.
type cut struct {
	span
	typ string
	// quotes is how many levels of JSON deep the placeholder needs quotes of its own. It is 0 if it
	// needs none, and more for a number.
	quotes int
}

// Redact returns text with a placeholder, such as [REDACTED:github-pat], in place of each finding.
// Findings that overlap share one. Every other byte is kept, and so is the structure of any JSON in
// text, however deep in strings: a finding that spans several values is cut out of each, and a
// number becomes a string. With no findings it returns text itself.
func Redact(text []byte, findings []call.Finding) []byte {
	var cuts []cut
	for _, f := range findings {
		if at := (span{max(f.Start, 0), min(f.End, len(text))}); at.start < at.end {
			cuts = append(cuts, cut{span: at, typ: strings.Map(inPlaceholder, cmp.Or(f.Type, string(f.Kind), "text"))})
		}
	}
	if len(cuts) == 0 {
		return text
	}
	r := redactor{names: map[string]int{}}
	out, done := make([]byte, 0, len(text)), 0
	for _, c := range r.fit(text, merged(cuts), jsontext.Value(text).IsValid(lenient()...)) {
		var quote string
		if c.quotes > 0 {
			quote = strings.Repeat(`\`, 1<<(c.quotes-1)-1) + `"`
		}
		out = append(append(out, text[done:c.start]...), quote+placeholderStart+c.typ+"]"+quote...)
		done = c.end
	}
	return append(out, text[done:]...)
}

// HasPlaceholder reports whether text holds a placeholder that Redact leaves, escaped or not.
func HasPlaceholder(text []byte) bool {
	for rest, ok := newView(text, unescape).text, true; ok; {
		_, rest, ok = bytes.Cut(rest, []byte(placeholderStart))
		after := bytes.TrimLeftFunc(rest, func(r rune) bool { return inPlaceholder(r) == r })
		if len(after) < len(rest) && bytes.HasPrefix(after, []byte("]")) {
			return true
		}
	}
	return false
}

// inPlaceholder returns r if a placeholder's type can have it without an escape, or else a dash.
func inPlaceholder(r rune) rune {
	if r == '_' || r == '.' || r == rune(byte(r)) && isAlphanumeric(byte(r)) {
		return r
	}
	return '-'
}

// merged sorts cuts and joins those that overlap, under the first one's type.
func merged(cuts []cut) []cut {
	slices.SortStableFunc(cuts, func(a, b cut) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	out := cuts[:0]
	for _, c := range cuts {
		if last := len(out) - 1; last >= 0 && c.start < out[last].end {
			out[last].end = max(out[last].end, c.end)
		} else {
			out = append(out, c)
		}
	}
	return out
}

// lenient accepts the JSON that agents do.
func lenient() []jsontext.Options {
	return []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
}

type redactor struct {
	decoder jsontext.Decoder
	// names counts the member names that were redacted, by type.
	names map[string]int
}

// fit adjusts cuts, which are in order and apart, to the JSON in text. That is all of text if whole
// is set, and else any objects and arrays that it has among other things.
func (r *redactor) fit(text []byte, cuts []cut, whole bool) []cut {
	var fitted []cut
	done := 0
	for i := 0; i < min(len(text), cuts[len(cuts)-1].end); i++ {
		if !whole && text[i] != '{' && text[i] != '[' {
			continue
		}
		touched, end, ok := r.leaves(text, i, cuts)
		if ok {
			fitted = append(fitted, within(cuts, span{done, i})...)
			for _, l := range touched {
				fitted = append(fitted, r.fitLeaf(text, l, cuts)...)
			}
			if done = end; whole {
				return fitted
			}
		}
		i = max(i, end-1)
	}
	return append(fitted, within(cuts, span{done, len(text)})...)
}

// leaf is a JSON string or number.
type leaf struct {
	span
	isName bool
}

// leaves reads the JSON value at text[start], and returns its strings and numbers that cuts touch,
// and its end. If it is not valid, the end is where that showed.
func (r *redactor) leaves(text []byte, start int, cuts []cut) (touched []leaf, end int, ok bool) {
	d := &r.decoder
	d.Reset(bytes.NewBuffer(text[start:]), lenient()...)
	for {
		var value jsontext.Value
		var err error
		if kind := d.PeekKind(); kind == '"' || kind == '0' {
			value, err = d.ReadValue()
		} else {
			_, err = d.ReadToken()
		}
		if end = start + int(d.InputOffset()); err != nil {
			return nil, end, false
		}
		if at := (span{end - len(value), end}); len(within(cuts, at)) > 0 {
			parent, length := d.StackIndex(d.StackDepth())
			touched = append(touched, leaf{at, parent == '{' && length%2 == 1})
		}
		if d.StackDepth() == 0 {
			return touched, end, true
		}
	}
}

// fitLeaf returns the cuts to make in one string or number.
func (r *redactor) fitLeaf(text []byte, l leaf, cuts []cut) []cut {
	if text[l.start] != '"' {
		return []cut{{l.span, within(cuts, l.span)[0].typ, 1}}
	}
	offset := l.start + 1
	if cuts = within(cuts, span{offset, l.end - 1}); len(cuts) == 0 {
		return nil
	}
	content := newView(text[offset:l.end-1], unquote)
	for i, c := range cuts {
		cuts[i].span = content.inText(span{c.start - offset, c.end - offset})
	}
	quoted := bytes.HasPrefix(content.text, []byte(`"`)) && jsontext.Value(content.text).IsValid(lenient()...)
	cuts = r.fit(content.text, merged(cuts), quoted)
	for i, c := range cuts {
		at := content.inSource(c.span)
		cuts[i].span = span{at.start + offset, at.end + offset}
		if c.quotes > 0 {
			cuts[i].quotes++
		}
		// An object must not end up with two members of one name.
		if l.isName {
			if r.names[c.typ]++; r.names[c.typ] > 1 {
				cuts[i].typ += "." + strconv.Itoa(r.names[c.typ])
			}
		}
	}
	return cuts
}

// within returns copies of the parts of cuts that lie in s.
func within(cuts []cut, s span) []cut {
	first, _ := slices.BinarySearchFunc(cuts, s.start+1, func(c cut, end int) int { return c.end - end })
	var parts []cut
	for _, c := range cuts[first:] {
		if c.span = (span{max(c.start, s.start), min(c.end, s.end)}); c.start >= c.end {
			break
		}
		parts = append(parts, c)
	}
	return parts
}

// unquote undoes exactly one level of escapes in the content of a valid JSON string.
func unquote(v *view) {
	for i := index(v.source, 0, '\\'); i >= 0; i = index(v.source, v.done, '\\') {
		r, size := escaped(v.source[i+1 : min(len(v.source), i+len(`\ud83d\ude00`))])
		if size == 0 {
			r, size = '\\', 1
		}
		v.replaceRune(i, i+1+size, r)
	}
}
