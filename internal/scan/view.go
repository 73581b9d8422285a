package scan

import "sort"

// span is a range of bytes.
type span struct{ start, end int }

// reading undoes one kind of disguise, by calling v.replace on parts of v.source from left to right.
type reading func(v *view)

var (
	// readings are applied one after the other, and the detectors read the outcome. Escapes are
	// undone twice, for those such as \u0026lt; that are themselves escaped.
	readings = [...]reading{unescape, unescapeAgain, unmask, dropBinary}
	// encodings give only the decoded parts of a text, to be scanned besides it. Decoding them in
	// place would hide the secrets that merely look encoded.
	encodings = [...]reading{decodeBase64, decodePercent}
)

// view is a text after one reading.
type view struct {
	source, text []byte
	changed      bool
	// hidden lists the parts of source that a model can read and a person cannot see.
	hidden []span

	read reading
	// done is how much of source is accounted for in text.
	done int
	// edits is nil until an offset has to be mapped. Most texts have no findings, and never pay for it.
	edits []edit
}

// edit says that a part of the source became a part of the text.
type edit struct{ source, text span }

func newView(source []byte, read reading) view {
	v := view{source: source, read: read}
	v.build()
	return v
}

func (v *view) build() {
	v.read(v)
	if !v.changed {
		v.text = v.source
		return
	}
	v.text = append(v.text, v.source[v.done:]...)
}

// replace puts with in the place of source[start:end].
func (v *view) replace(start, end int, with ...byte) {
	if !v.changed && start > v.done { // a reading that starts by omitting keeps little
		v.text = make([]byte, 0, len(v.source))
	}
	v.changed = true
	v.text = append(v.text, v.source[v.done:start]...)
	if v.edits != nil {
		v.edits = append(v.edits, edit{span{start, end}, span{len(v.text), len(v.text) + len(with)}})
	}
	if len(with) == 1 {
		v.text = append(v.text, with[0])
	} else {
		v.text = append(v.text, with...)
	}
	v.done = end
}

// omit leaves out the source from the last edit up to end. What remains on either side stays apart.
func (v *view) omit(end int) {
	if v.changed || end < len(v.source) {
		v.replace(v.done, end, '\n', '\n')
	}
}

// mapping returns the edits, by reading the source again the first time.
func (v *view) mapping() []edit {
	if v.changed && v.edits == nil {
		again := view{source: v.source, read: v.read, edits: []edit{}}
		v.read(&again)
		v.edits = again.edits
	}
	return v.edits
}

// restore moves findings from the text to the source.
func (v *view) restore(found []finding) []finding {
	for i := range found {
		at := v.inSource(span{found[i].Start, found[i].End})
		found[i].Start, found[i].End = at.start, at.end
	}
	return found
}

// inSource returns the part of the source that a part of the text came from.
func (v *view) inSource(s span) span {
	return translate(s, v.mapping(), func(e edit) (from, to span) { return e.text, e.source })
}

// inText returns the part of the text that a part of the source became.
func (v *view) inText(s span) span {
	return translate(s, v.mapping(), func(e edit) (from, to span) { return e.source, e.text })
}

// translate maps s across edits. An edit that s touches is taken whole.
func translate(s span, edits []edit, sides func(edit) (from, to span)) span {
	byteAt := func(offset int) span {
		after := sort.Search(len(edits), func(i int) bool {
			from, _ := sides(edits[i])
			return from.start > offset
		})
		if after > 0 {
			from, to := sides(edits[after-1])
			if offset < from.end {
				return to
			}
			offset += to.end - from.end
		}
		return span{offset, offset + 1}
	}
	return span{byteAt(s.start).start, byteAt(s.end - 1).end}
}
