package amend

import (
	"fmt"
	"strings"
)

// Append adds text, with its comments, at the end of the mapping or list under a top-level key. The
// text is indented as if that started in the first column.
func Append(key, text string) Change {
	return func(d *document) error {
		if text == "" {
			return nil
		}
		i, err := d.open(key)
		if err != nil {
			return err
		}
		p, indent := d.Top.Pairs[i], d.Top.Column-1
		margin := strings.Repeat(" ", indent+2)
		var lines []string
		if isBlock(p.Value) {
			margin, lines = strings.Repeat(" ", p.Value.Column-1), []string{""}
		}
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimRight(margin+line, " \n"))
		}
		at := d.end(p.Key.Line-1, indent, true)
		return d.splice(at, at, lines)
	}
}

// open sees to it that a top-level key is there, with its value, if it has one, on lines of its own.
// It returns the key's index.
func (d *document) open(key string) (int, error) {
	if !isBlock(d.Top) {
		if err := d.rewrite(d.Top.Line-1, len(d.lines), block(d.Top, 0)); err != nil {
			return 0, err
		}
	}
	i, indent := keyIndex(d.Top, key), d.Top.Column-1
	head := strings.Repeat(" ", indent) + key + ":"
	if i < 0 {
		at := d.insertionPoint(d.Top, key)
		return len(d.Top.Pairs), d.splice(at, at, []string{"", head})
	}
	switch p := d.Top.Pairs[i]; {
	case p.Value.Shared || p.Borrowed:
		return 0, fmt.Errorf("%s:%d: an alias shares %s: write its values out first", d.file, p.Key.Line, key)
	case isBlock(p.Value):
		return i, nil
	default:
		return i, d.rewrite(p.Key.Line-1, d.end(p.Key.Line-1, indent, true), append([]string{head}, block(p.Value, indent+2)...))
	}
}
