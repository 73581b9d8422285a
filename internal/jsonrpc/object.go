package jsonrpc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// ErrAmbiguous marks JSON that two parsers could read differently.
var ErrAmbiguous = errors.New("ambiguous JSON")

// Strict refuses a value with a repeated key at any depth, or with text that is not Unicode.
func Strict(v jsontext.Value) error {
	if !v.IsValid() {
		return fmt.Errorf("%w: a key is repeated, or a string is not valid Unicode", ErrAmbiguous)
	}
	return nil
}

// Field tells Pick where to put the member of that name.
type Field struct {
	Name string
	To   *jsontext.Value
}

// Pick sets each field, which must start nil, to a slice of object. It refuses an object in which
// one of those names is repeated or appears in another letter case. A nil object has no members.
func Pick(object jsontext.Value, fields ...Field) error {
	if object == nil {
		return nil
	}
	return each(object, func(name []byte, value jsontext.Value) error {
		for _, f := range fields {
			if !strings.EqualFold(string(name), f.Name) {
				continue
			}
			if string(name) != f.Name || *f.To != nil {
				return fmt.Errorf("%w: %q is repeated or in another letter case", ErrAmbiguous, f.Name)
			}
			*f.To = value
		}
		return nil
	})
}

// Get returns the value at a path of member names, or nil when it is absent or ambiguous.
func Get(v jsontext.Value, path ...string) jsontext.Value {
	for _, name := range path {
		var member jsontext.Value
		if Pick(v, Field{name, &member}) != nil {
			return nil
		}
		v = member
	}
	return v
}

// Member is a name and its value in an object.
type Member struct {
	Name  string
	Value jsontext.Value
}

// Members returns an object's members in order.
func Members(object jsontext.Value) (members []Member, err error) {
	err = each(object, func(name []byte, value jsontext.Value) error {
		members = append(members, Member{string(name), value})
		return nil
	})
	return members, err
}

// Object returns an object of those members whose value is not nil.
func Object(members ...Member) jsontext.Value {
	out := []byte{'{'}
	for _, m := range members {
		if m.Value == nil {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, m.Name) // bad bytes are replaced
		out = append(append(out, ':'), m.Value...)
	}
	return append(out, '}')
}

// With returns a copy of object in which the given members are set, or removed where their value is
// nil. The rest keep their order and bytes. Anything but an object counts as an empty one.
func With(object jsontext.Value, changes ...Member) jsontext.Value {
	members, _ := Members(object)
	for _, change := range changes {
		same := func(m Member) bool { return m.Name == change.Name }
		at := slices.IndexFunc(members, same)
		if at < 0 {
			at = len(members)
		}
		members = slices.Insert(slices.DeleteFunc(members, same), at, change)
	}
	return Object(members...)
}

// String returns the text of a JSON string, and "" for any other value.
func String(v jsontext.Value) string {
	if v.Kind() != '"' {
		return ""
	}
	return string(unquote(v))
}

// Quote returns s as a JSON string.
func Quote(s string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, s) // bad bytes are replaced
	return quoted
}

func unquote(quoted []byte) []byte {
	if len(quoted) >= 2 && bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // bad bytes are replaced
	return text
}

// scanner reads from a bytes.Buffer, which a Decoder does in place.
type scanner struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// each visits the members of object, which must be followed by nothing but spaces.
func each(object []byte, visit func(name []byte, value jsontext.Value) error) error {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	s.input = *bytes.NewBuffer(object)
	d := &s.decoder
	d.Reset(&s.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	next := func() (jsontext.Value, error) {
		v, err := d.ReadValue()
		end := int(d.InputOffset())
		return object[end-len(v) : end : end], err
	}
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return errors.New("expected a JSON object")
	}
	for d.PeekKind() != '}' {
		name, err := next()
		if err != nil {
			return err
		}
		value, err := next()
		if err != nil {
			return err
		}
		if err := visit(unquote(name), value); err != nil {
			return err
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("unexpected text after the JSON object")
	}
	return nil
}
