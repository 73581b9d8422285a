package guard

import (
	"toolgate/internal/call"
	"toolgate/internal/policy"
)

// Suppose returns the verdict that a guard with these policies would reach. It takes the call's user
// and what its conversation has read as given, and reads and writes nothing.
func Suppose(set policy.Set, c *call.Call) call.Verdict {
	g := Guard{Policies: given(set)}
	return g.judge(&Request{Call: *c}).Verdict
}

type given policy.Set

func (g given) Load(*call.Call) (policy.Set, error) { return policy.Set(g), nil }

func (given) Enforcing() bool { return false }
