package scan

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"unicode/utf8"
)

const (
	// minBase64 is the length in base64 of the shortest things worth finding, such as a card's number.
	minBase64 = 20
	// minWrapped is the width of the narrowest lines that base64 is commonly wrapped in.
	minWrapped = 60
	// A run of base64 that is longer than minBinary and is not text is an image or the like. No token
	// is that long, but its ends are still read, in case one touches it.
	minBinary, binaryEnds = 8 << 10, 512
)

// alphabets has a bit for each base64 alphabet that a byte is in.
type alphabets uint8

const (
	standard alphabets = 1 << iota
	urlSafe
)

// alphabetsOf is indexed by a byte. Each digit's two low bits are its alphabets.
const alphabetsOf = "" +
	"00000000000000000000000000000000" +
	"00000000000102013333333333000000" + // +, -, / and the digits
	"03333333333333333333333333300002" + // capitals and _
	"03333333333333333333333333300000" +
	"0000000000000000000000000000000000000000000000000000000000000000" +
	"0000000000000000000000000000000000000000000000000000000000000000"

func (a alphabets) has(c byte) bool { return alphabets(alphabetsOf[c])&a != 0 }

// skip returns the end of the run of the alphabets that starts at text[i].
func (a alphabets) skip(text []byte, i int) int {
	for i < len(text) && a.has(text[i]) {
		i++
	}
	return i
}

// nextRun returns the first run of at least n bytes from text[i] on, or an empty span. It looks at
// the far end of each possible run first, and so reads few of the bytes of ordinary text.
func (a alphabets) nextRun(text []byte, i, n int) span {
	for i+n <= len(text) {
		back := i + n - 1
		for back >= i && a.has(text[back]) {
			back--
		}
		if back < i {
			return span{i, a.skip(text, i+n)}
		}
		i = back + 1
	}
	return span{}
}

// dropBinary leaves out the middle of images and other binary data.
func dropBinary(v *view) {
	for run := standard.nextRun(v.source, 0, minBinary); run.end > 0; run = standard.nextRun(v.source, run.end, minBinary) {
		if textStart(v.source[run.start:run.end]) < 0 {
			v.replace(run.start+binaryEnds, run.end-binaryEnds, '\n')
		}
	}
}

// decodeRuns gives the text that is encoded in base64 or hex. A finding in it covers its whole run.
func decodeRuns(v *view) {
	const either = standard | urlSafe
	src := v.source
	for run := either.nextRun(src, 0, minBase64); run.end > 0; run = either.nextRun(src, run.end, minBase64) {
		if decoded, ok := hexText(src[run.start:run.end]); ok {
			v.omit(run.start)
			v.replace(run.start, run.end, decoded...)
			continue
		}
		skip := textStart(src[run.start:run.end])
		if skip < 0 {
			continue
		}
		run.start += skip
		run.end = lastLine(src, run)
		decoded := appendDecoded(nil, src[run.start:run.end])
		for padding := 0; padding < 2 && run.end < len(src) && src[run.end] == '='; padding++ {
			run.end++
		}
		v.omit(run.start)
		v.replace(run.start, run.end, decoded...)
	}
	v.omit(len(src))
}

// hexText decodes a run that is all hex and starts as text, which a digest does not.
func hexText(run []byte) ([]byte, bool) {
	var head [16]byte
	n, err := hex.Decode(head[:], run[:min(len(run), 2*len(head))])
	if err != nil || !readable(head[:n]) {
		return nil, false
	}
	decoded, err := hex.AppendDecode(nil, run)
	return decoded, err == nil
}

// lastLine returns the end of the base64 whose first line is given.
func lastLine(text []byte, line span) int {
	const either = standard | urlSafe
	width := line.end - line.start
	for width >= minWrapped && width%4 == 0 && line.end-line.start == width {
		rest, ok := bytes.CutPrefix(bytes.TrimPrefix(text[line.end:], []byte("\r")), []byte("\n"))
		start := len(text) - len(bytes.TrimLeft(rest, " "))
		end := either.skip(text, start)
		if !ok || end == start || end-start > width || end-start < width && !startsText(text[start:end]) {
			break
		}
		line = span{start, end}
	}
	return line.end
}

// textStart returns where in a run the base64 of a text starts: at 0, or after a separator near it,
// as in a path. It returns -1 if there is none.
func textStart(run []byte) int {
	for i := 0; i < 64 && i+minBase64 <= len(run); i++ {
		if (i == 0 || !isAlphanumeric(run[i-1])) && startsText(run[i:]) {
			return i
		}
	}
	return -1
}

// startsText reports whether the first bytes that run encodes are readable.
func startsText(run []byte) bool {
	var buffer [32]byte
	return readable(appendDecoded(buffer[:0], run[:min(len(run), len(buffer))]))
}

// readable reports whether head is the start of a text. Its last character may be cut off.
func readable(head []byte) bool {
	for len(head) > 0 && utf8.FullRune(head) {
		r, size := utf8.DecodeRune(head)
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			return false
		}
		head = head[size:]
	}
	return true
}

// appendDecoded decodes base64 of either alphabet, across lines.
func appendDecoded(out, encoded []byte) []byte {
	plain := make([]byte, 0, 32)
	for _, c := range encoded {
		switch {
		case standard.has(c):
			plain = append(plain, c)
		case c == '-':
			plain = append(plain, '+')
		case c == '_':
			plain = append(plain, '/')
		}
	}
	out, _ = base64.RawStdEncoding.AppendDecode(out, plain) // a stray last character is no loss
	return out
}

// decodePercent gives the words that have percent-escapes, such as URLs, with those undone.
func decodePercent(v *view) {
	src := v.source
	inWord := func(c byte) bool { return c > ' ' && c != '"' && c != '<' && c != '>' }
	for i := index(src, 0, '%'); i >= 0; i = index(src, i, '%') {
		if _, ok := hexadecimal(src[i+1:], 2); !ok {
			i++
			continue
		}
		for i > v.done && inWord(src[i-1]) {
			i--
		}
		v.omit(i)
		for ; i < len(src) && inWord(src[i]); i++ {
			if src[i] == '+' {
				v.replace(i, i+1, ' ')
			} else if c, ok := hexadecimal(src[i+1:], 2); ok && src[i] == '%' {
				v.replace(i, i+3, byte(c))
				i += 2
			}
		}
		v.replace(i, i) // keeps the rest of the word
	}
	v.omit(len(src))
}
