package permissions

import (
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolgate/internal/agent"
	"toolgate/internal/edit"
	"toolgate/internal/rawjson"
)

const ownedHeader = "# Written by 'toolgate permissions export', which replaces this file. Keep your own rules in another.\n"

// plain returns a rule's value as edit.File.Value gives values.
func plain(r agent.Rule) (value any) {
	_ = json.Unmarshal(r.Value, &value) // an agent's rule is valid JSON
	return value
}

func has(f *edit.File, r agent.Rule) bool {
	switch r.Form {
	case agent.Value:
		return reflect.DeepEqual(f.Value(r.Keys...), plain(r))
	case agent.Block:
		return strings.Contains(f.Text(), rawjson.String(r.Value))
	}
	return index(f, r) >= 0
}

// index returns the place of an item in its list, or -1.
func index(f *edit.File, r agent.Rule) int {
	want := plain(r)
	items, _ := f.Value(r.Keys...).([]any)
	return slices.IndexFunc(items, func(item any) bool { return reflect.DeepEqual(item, want) })
}

// A TOML list can only be replaced whole.
func isTOML(f *edit.File) bool { return filepath.Ext(f.Path) == ".toml" }

// put adds a rule that the file lacks, and notes in w what it replaces.
func put(f *edit.File, w *written) error {
	r := w.Rule
	switch r.Form {
	case agent.Block:
		return nil // rebuild writes it
	case agent.Value:
		if err := f.Get(&w.Was, r.Keys...); err != nil {
			return err
		}
		return f.Set(r.Value, r.Keys...)
	}
	if items, isList := f.Value(r.Keys...).([]any); isList && isTOML(f) {
		return f.Set(append(slices.Clone(items), plain(r)), r.Keys...)
	}
	return f.Append(r.Value, r.Keys...)
}

// additions gathers the new items of lists, since each edit parses its whole file.
type additions []addition

type addition struct {
	file  *edit.File
	keys  []string
	items []jsontext.Value
}

// take keeps a rule for write, if it is an item of a list that already has some.
func (a *additions) take(f *edit.File, r agent.Rule) bool {
	if items, _ := f.Value(r.Keys...).([]any); len(items) == 0 || r.Form == agent.Value || r.Form == agent.Block {
		return false
	}
	i := slices.IndexFunc(*a, func(other addition) bool { return other.file == f && slices.Equal(other.keys, r.Keys) })
	if i < 0 {
		i, *a = len(*a), append(*a, addition{file: f, keys: r.Keys})
	}
	(*a)[i].items = append((*a)[i].items, r.Value)
	return true
}

func (a additions) write() error {
	for _, list := range a {
		if err := list.file.Extend(list.items, list.keys...); err != nil {
			return err
		}
	}
	return nil
}

// takeBack removes a rule, unless someone has changed it since.
func takeBack(f *edit.File, w *written) error {
	r := w.Rule
	items, _ := f.Value(r.Keys...).([]any)
	switch i := index(f, r); {
	case !has(f, r):
		return nil
	case w.Was != nil:
		return f.Set(w.Was, r.Keys...)
	case r.Form == agent.Value, r.Form == agent.LastItem && len(items) == 1:
		return f.Delete(r.Keys...)
	case isTOML(f):
		return f.Set(slices.Delete(slices.Clone(items), i, i+1), r.Keys...)
	default:
		return f.Delete(append(slices.Clip(r.Keys), strconv.Itoa(i))...)
	}
}

// rebuild makes a file that toolgate owns hold its blocks among rules, and removes it if none is left.
func rebuild(f *edit.File, rules []written) error {
	var blocks []string
	for _, w := range rules {
		if w.Rule.File == f.Path {
			blocks = append(blocks, rawjson.String(w.Rule.Value))
		}
	}
	if blocks == nil {
		f.Remove()
		return nil
	}
	slices.Sort(blocks)
	return f.SetText(ownedHeader + "\n" + strings.Join(slices.Compact(blocks), "\n"))
}
