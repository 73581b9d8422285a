package scan

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolgate/internal/call"
)

const (
	// Tag characters mirror ASCII and show as nothing. Flags use at most seven in a row.
	firstTag, lastTag = 0xe0000, 0xe007f
	hiddenTags        = 8
	// hiddenRun is more invisible characters in a row than any script or emoji needs.
	hiddenRun = 16
)

// unmask drops invisible characters, spells out tag characters, and turns look-alikes into ASCII.
func unmask(v *view) {
	src := v.source
	for i := skipASCII(src, 0); i < len(src); i = skipASCII(src, i) {
		r, size := utf8.DecodeRune(src[i:])
		switch ascii := styled(r); {
		case ascii != 0:
			v.replace(i, i+size, ascii)
			i += size
		case invisible(r):
			i = v.unhide(i)
		case r >= 0x370 && r < 0x530: // Greek and Cyrillic
			i = v.unmix(i)
		default:
			i += size
		}
	}
}

// skipASCII returns the offset of the first byte beyond ASCII from text[i] on, or the end.
func skipASCII(text []byte, i int) int {
	for i+8 <= len(text) && binary.LittleEndian.Uint64(text[i:])&0x8080808080808080 == 0 {
		i += 8
	}
	for i < len(text) && text[i] < utf8.RuneSelf {
		i++
	}
	return i
}

func invisible(r rune) bool {
	switch {
	case r == 0x34f, r == 0x115f, r == 0x1160, r == 0x3164, r == 0xffa0: // a joiner and the Hangul fillers
		return true
	case r >= 0x3000 && r < 0xfe00, r > 0xad && r < 0x600: // most letters, without a search
		return false
	}
	return r >= firstTag && r <= lastTag || unicode.Is(unicode.Cf, r) || unicode.Is(unicode.Variation_Selector, r)
}

// unhide replaces the run of invisible characters that starts at source[start], and returns its end.
func (v *view) unhide(start int) (end int) {
	count, message := 0, []byte{'\n'}
	for end = start; end < len(v.source); count++ {
		r, size := utf8.DecodeRune(v.source[end:])
		if !invisible(r) {
			break
		}
		if r >= firstTag && r <= lastTag {
			message = append(message, byte(r-firstTag))
		}
		end += size
	}
	spelled := len(message) > hiddenTags
	if spelled || count >= hiddenRun {
		v.hidden = append(v.hidden, newFinding(call.Injection, "hidden-text", v.source, span{start, end}))
	}
	if spelled {
		v.replace(start, end, append(message, '\n')...)
	} else {
		v.replace(start, end)
	}
	return end
}

// styled returns the ASCII character that r is another style of, or 0. The wide punctuation that
// Chinese and Japanese sentences use is left as it is.
func styled(r rune) byte {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	switch {
	case r == 0xa0, r >= 0x2000 && r <= 0x200a, r == 0x202f, r == 0x205f:
		return ' '
	case r >= 0x2010 && r <= 0x2012, r == 0x2212:
		return '-'
	case r >= 0x24b6 && r <= 0x24e9: // circled
		return letters[r-0x24b6]
	case r >= 0x1d400 && r <= 0x1d6a3: // mathematical
		return letters[(r-0x1d400)%52]
	case r >= 0x1d7ce && r <= 0x1d7ff:
		return '0' + byte((r-0x1d7ce)%10)
	case r >= 0xff01 && r <= 0xff5e: // full width
		if c := byte(r - 0xfee0); strings.IndexByte("!(),:;?", c) < 0 {
			return c
		}
	case r == 0x210e: // the one letter that mathematical italic has elsewhere
		return 'h'
	}
	return 0
}

// unmix reads the Greek and Cyrillic letters from source[start] on as the Latin ones that they look
// like, if they all do and they are part of a Latin word. It returns where they end.
func (v *view) unmix(start int) (end int) {
	alike := true
	for end = start; end < len(v.source); {
		r, size := utf8.DecodeRune(v.source[end:])
		if r < 0x370 || r >= 0x530 {
			break
		}
		alike = alike && lookAlike(r) != 0
		end += size
	}
	if !alike || (start == 0 || !isAlphanumeric(v.source[start-1])) && (end == len(v.source) || !isAlphanumeric(v.source[end])) {
		return end
	}
	for i, r := range string(v.source[start:end]) {
		v.replace(start+i, start+i+utf8.RuneLen(r), lookAlike(r))
	}
	return end
}

// lookAlike returns the Latin letter that a Greek or Cyrillic one is mistaken for, or 0.
func lookAlike(r rune) byte {
	const (
		others = "асԁеһіјӏорԛѕԝхуАВСЕНІЈКМОРЅТХУ" + "αιοντρυΑΒΕΗΙΚΜΝΟΡΤΧΥΖ"
		latin  = "acdehijlopqswxyABCEHIJKMOPSTXY" + "aiovtpuABEHIKMNOPTXYZ"
	)
	if i := strings.IndexRune(others, r); i >= 0 {
		return latin[i/2] // each of the others takes two bytes
	}
	return 0
}

func isAlphanumeric(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 }
