package policy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"toolgate/internal/text"
)

const (
	// MaxSize is the size of the largest policy file.
	MaxSize = 8 << 20
	// MaxRepositorySize is that of a repository's, which the hook has to read itself.
	MaxRepositorySize = 1 << 20
	// maxExpansion is how many times its own size a file may grow to through aliases.
	maxExpansion = 50
	maxProblems  = 100
)

// reader takes values out of a YAML document, and collects what is wrong with them.
type reader struct {
	file     string
	problems Problems
}

func (r *reader) report(line int, warning bool, message, suggestion string) {
	p := Problem{File: r.file, Line: line, Warning: warning, Message: text.Cut(message, 400), Suggestion: text.Cut(suggestion, 400)}
	// Warnings never crowd out the error that stops a policy.
	if (len(r.problems) < maxProblems || !warning && len(r.problems) < 2*maxProblems) && !slices.Contains(r.problems, p) {
		r.problems = append(r.problems, p)
	}
}

func (r *reader) fail(n *yaml.Node, message, suggestion string) {
	r.report(n.Line, false, message, suggestion)
}

func (r *reader) warn(line int, message, suggestion string) {
	r.report(line, true, message, suggestion)
}

func (r *reader) failed() bool {
	return slices.ContainsFunc(r.problems, func(p Problem) bool { return !p.Warning })
}

func (r *reader) sorted() Problems {
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return r.problems
}

// document returns the file's top value, which is null for an empty file, or nil after a problem.
func (r *reader) document(src []byte, limit int) *yaml.Node {
	if len(src) > limit {
		r.report(1, false, fmt.Sprintf("the file is larger than the limit of %d MiB", limit>>20), "use globs to shorten it")
		return nil
	}
	src, err := text.Decode(src)
	if err != nil {
		r.report(1, false, err.Error(), "save the file as UTF-8")
		return nil
	}
	top := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1}
	for decoder := yaml.NewDecoder(bytes.NewReader(src)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			if budget := maxExpansion*len(src) + 1024; !fits(top, &budget, 0) {
				r.fail(top, "the file is nested too deeply, or its aliases expand to too much", "write the values out")
				return nil
			}
			return top
		case err != nil:
			r.syntax(src, err)
			return nil
		case isNull(doc.Content[0]):
		case isNull(top):
			top = doc.Content[0]
		default:
			r.fail(&doc, "the file holds a second YAML document", "remove the --- line")
			return nil
		}
	}
}

func (r *reader) syntax(src []byte, err error) {
	line, message := 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		number, cause, _ := strings.Cut(rest, ": ")
		if n, err := strconv.Atoi(number); err == nil {
			line, message = n, cause
		}
	}
	suggestion := "check the indentation and brackets, and quote a value that holds \": \" or starts with *, @, ! or %"
	if bytes.Contains(src, []byte("\n\t")) {
		suggestion = "indent with spaces, not tabs"
	}
	r.report(line, false, "this is not valid YAML ("+message+")", suggestion)
}

// fits reports whether n, with its aliases written out, is within budget bytes and of a sane depth.
func fits(n *yaml.Node, budget *int, depth int) bool {
	const maxDepth = 64
	n = resolve(n)
	if *budget -= 1 + len(n.Value); *budget < 0 || depth > maxDepth {
		return false
	}
	return !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !fits(child, budget, depth+1) })
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// pair is a key with its value.
type pair struct{ key, value *yaml.Node }

// pairs returns a mapping's entries, with those that it merges in. Null is an empty mapping.
func (r *reader) pairs(n *yaml.Node, what string) []pair {
	if isNull(n) {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		r.fail(n, what+" must be a mapping", "write it as \"key: value\" lines")
		return nil
	}
	var own, merged []pair
	lines := map[string]int{}
	for entry := range slices.Chunk(n.Content, 2) {
		key, value := resolve(entry[0]), resolve(entry[1])
		switch first, repeated := lines[key.Value]; {
		case key.Tag == "!!merge":
			for _, source := range items(value) {
				merged = append(merged, r.pairs(source, "what << merges")...)
			}
		case key.Kind != yaml.ScalarNode || key.Value == "":
			r.fail(key, "a key in "+what+" must be a name", "")
		case repeated:
			r.fail(key, fmt.Sprintf("%q is already set on line %d", key.Value, first), "keep one of the two")
		default:
			lines[key.Value] = key.Line
			own = append(own, pair{key, value})
		}
	}
	for _, p := range merged {
		if _, set := lines[p.key.Value]; !set {
			lines[p.key.Value] = p.key.Line
			own = append(own, p)
		}
	}
	return own
}

// fields is a mapping whose keys are fixed.
type fields map[string]*yaml.Node

func (r *reader) fields(n *yaml.Node, what string, keys ...string) fields {
	found := fields{}
	for _, p := range r.pairs(n, what) {
		if !slices.Contains(keys, p.key.Value) {
			r.fail(p.key, fmt.Sprintf("unknown key %q in %s", p.key.Value, what), suggest(p.key.Value, keys))
			continue
		}
		found[p.key.Value] = p.value
	}
	return found
}

// items returns a list's items. One value is a list of one, and null or nil a list of none.
func items(n *yaml.Node) []*yaml.Node {
	switch {
	case n == nil || isNull(n):
		return nil
	case n.Kind != yaml.SequenceNode:
		return []*yaml.Node{n}
	}
	list := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		list[i] = resolve(item)
	}
	return list
}

// text returns a single value as it is written. It is "" for nil, and after a problem.
func (r *reader) text(n *yaml.Node, what string) string {
	switch {
	case n == nil:
	case n.Kind != yaml.ScalarNode:
		r.fail(n, what+" must be a single value", "put it in quotes if it holds \": \" or brackets")
	case !strings.HasPrefix(n.Tag, "!!") || n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		r.fail(n, what+" starts with \"!\", which YAML takes as a tag", "put the whole value in quotes")
	case isNull(n) || strings.TrimSpace(n.Value) == "":
		r.fail(n, what+" is empty", "give it a value, or remove it")
	default:
		return strings.TrimSpace(n.Value)
	}
	return ""
}

// each returns what read makes of a list's items, without those that it returns "" for.
func each[T ~string](n *yaml.Node, read func(*yaml.Node) T) []T {
	var list []T
	for _, item := range items(n) {
		if value := read(item); value != "" {
			list = append(list, value)
		}
	}
	return list
}

func (r *reader) texts(n *yaml.Node, what string) []string {
	return each(n, func(item *yaml.Node) string { return r.text(item, "an item of "+what) })
}

// choice returns the one of choices that n names. It is the zero value for nil, and after a problem.
func choice[T any](r *reader, n *yaml.Node, what string, choices ...T) (chosen T, ok bool) {
	got := r.text(n, what)
	if got == "" {
		return chosen, false
	}
	names := make([]string, len(choices))
	for i, c := range choices {
		if names[i] = fmt.Sprint(c); names[i] == got {
			return c, true
		}
	}
	r.fail(n, fmt.Sprintf("%s cannot be %q", what, got), suggest(got, names))
	return chosen, false
}
