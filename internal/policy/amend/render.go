package amend

import (
	"strconv"
	"strings"

	"toolgate/internal/policy/yamltree"
)

// width is the longest line that is left in brackets.
const width = 110

// Quote returns a string as a YAML scalar that reads back the same, also inside brackets.
func Quote(s string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	switch strings.ToLower(s) {
	case "", "null", "true", "false", "yes", "no", "on", "off", "y", "n":
		return strconv.Quote(s)
	}
	if !strings.Contains(letters, s[:1]) || strings.Trim(s, letters+"0123456789-./@:*~+ ") != "" ||
		strings.Contains(s+" ", ": ") || strings.HasSuffix(s, " ") {
		return strconv.Quote(s)
	}
	return s
}

// flow writes a node on one line.
func flow(n *yamltree.Node) string {
	var parts []string
	switch n.Kind {
	case yamltree.Null:
		return "null"
	case yamltree.Scalar:
		if n.Text {
			return Quote(n.Value)
		}
		return n.Value
	case yamltree.List:
		for _, item := range n.Items {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	for _, p := range n.Pairs {
		parts = append(parts, flow(p.Key)+": "+flow(p.Value))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// oneLine writes n after head, if it is a single value or is in brackets and fits.
func oneLine(head string, n *yamltree.Node) []string {
	line := head + " " + flow(n)
	if len(n.Items)+len(n.Pairs) == 0 || n.Flow && len(line) <= width {
		return []string{line}
	}
	return nil
}

func block(n *yamltree.Node, indent int) []string {
	var lines []string
	for _, p := range n.Pairs {
		lines = append(lines, entry(p, indent)...)
	}
	for _, value := range n.Items {
		lines = append(lines, item(value, indent)...)
	}
	return lines
}

func entry(p yamltree.Pair, indent int) []string {
	head := strings.Repeat(" ", indent) + flow(p.Key) + ":"
	if line := oneLine(head, p.Value); line != nil {
		return line
	}
	return append([]string{head}, block(p.Value, indent+2)...)
}

func item(n *yamltree.Node, indent int) []string {
	head := strings.Repeat(" ", indent) + "-"
	if line := oneLine(head, n); line != nil {
		return line
	}
	lines := block(n, indent+2)
	lines[0] = head + lines[0][len(head):]
	return lines
}
