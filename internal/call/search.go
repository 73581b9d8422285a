package call

import "slices"

// Kinds is a set of kinds. Records depend on the order of AllKinds: add at its end.
type Kinds uint8

// AllKinds lists every kind, in the order of the bits of Kinds.
var AllKinds = [...]Kind{Secrets, PII, Contacts, Injection, Unscanned}

// KindsOf returns the set of those kinds that this version knows.
func KindsOf(kinds ...Kind) (set Kinds) {
	for _, kind := range kinds {
		if i := slices.Index(AllKinds[:], kind); i >= 0 {
			set |= 1 << i
		}
	}
	return set
}

// List returns the kinds in the set.
func (s Kinds) List() (kinds []Kind) {
	for i, kind := range AllKinds {
		if s&(1<<i) != 0 {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// MaxFindings is how many findings of one kind a record keeps.
const MaxFindings = 25

// Search says what the scanner looked for in a text, so that a replay can tell "none found" from
// "not looked for". The zero value is every kind, by the built-in rules alone.
type Search struct {
	// Off holds the kinds that were not looked for.
	Off Kinds `json:"off,omitzero"`
	// Patterns has a digest of the policy's own patterns for each of AllKinds, which is zero for none.
	// It is nil if there were none at all.
	Patterns []uint32 `json:"patterns,omitempty"`
	// Ignore is a digest of the fingerprints that the policy silenced, or zero. Silenced holds the
	// kinds of which this text lost a finding by that.
	Ignore   uint32 `json:"ignore,omitzero"`
	Silenced Kinds  `json:"silenced,omitzero"`
}

// PatternsOf returns the digest of the patterns for AllKinds[i].
func (s *Search) PatternsOf(i int) uint32 {
	if i < len(s.Patterns) {
		return s.Patterns[i]
	}
	return 0
}
