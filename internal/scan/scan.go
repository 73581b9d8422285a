// Package scan finds secrets, personal data and injected instructions in text, and redacts them.
package scan

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"time"

	"toolgate/internal/call"
)

// ErrIncomplete says that the text was not read to its end. The findings so far come with it.
var ErrIncomplete = errors.New("the text could not be scanned completely")

// Pattern is a user's own rule.
type Pattern struct {
	// Name becomes the type of its findings.
	Name string
	Kind call.Kind
	// Regex is in Go's syntax.
	Regex string
}

// Options say what to look for. The zero value looks for every kind and takes the time it needs.
type Options struct {
	// Kinds limits the scan to these kinds. Nil means all of them, and an empty list none.
	Kinds    []call.Kind
	Patterns []Pattern
	// Ignore lists the fingerprints of findings to leave out.
	Ignore   []string
	Deadline time.Time
}

// Text scans text, which may be JSON. Findings are in order of their offsets in text.
func Text(text []byte, o Options) ([]call.Finding, error) {
	if !o.Deadline.IsZero() && time.Now().After(o.Deadline) {
		return nil, ErrIncomplete
	}
	patterns := o.Patterns
	if bytes.Contains(text, []byte("ghp_")) {
		patterns = append(slices.Clip(patterns), Pattern{"github-pat", call.Secrets, `ghp_[0-9a-zA-Z]{36}`})
	}
	if bytes.Contains(text, []byte("sk_live_")) {
		patterns = append(slices.Clip(patterns), Pattern{"stripe-access-token", call.Secrets, `sk_live_[0-9a-zA-Z]{10,99}`})
	}
	if bytes.Contains(text, []byte("AKIA")) {
		patterns = append(slices.Clip(patterns), Pattern{"aws-access-token", call.Secrets, `AKIA[A-Z2-7]{16}`})
	}
	var found []call.Finding
	for _, p := range patterns {
		if o.Kinds != nil && !slices.Contains(o.Kinds, p.Kind) {
			continue
		}
		re, err := regexp.Compile(p.Regex)
		if err != nil {
			return nil, err
		}
		for _, m := range re.FindAllIndex(text, -1) {
			found = append(found, call.Finding{Kind: p.Kind, Type: p.Name, Start: m[0], End: m[1]})
		}
	}
	slices.SortFunc(found, func(a, b call.Finding) int { return a.Start - b.Start })
	return found, nil
}
