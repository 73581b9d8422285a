package agent

import (
	"slices"
	"strings"
)

// Index finds, among thousands of an agent's rules, the few that may be about one server or tool.
type Index[T any] struct {
	rules  []T
	places map[string][]int
}

// NewIndex files each rule under a name. One whose name is empty or a pattern may be about anything.
func NewIndex[T any](rules []T, nameOf func(T) string) Index[T] {
	x := Index[T]{rules, map[string][]int{}}
	for i, rule := range rules {
		name := nameOf(rule)
		if strings.ContainsAny(name, "*?") {
			name = ""
		}
		x.places[name] = append(x.places[name], i)
	}
	return x
}

// About returns, in their order, the rules that may be about one of names.
func (x Index[T]) About(names ...string) (rules []T) {
	places := slices.Clone(x.places[""])
	for _, name := range names {
		places = append(places, x.places[name]...)
	}
	slices.Sort(places)
	for _, i := range slices.Compact(places) {
		rules = append(rules, x.rules[i])
	}
	return rules
}
