package program

import (
	"strings"

	"toolgate/internal/acp/fault"
)

// MaxNotice is more than the length of any notice.
const MaxNotice = 1000

// Notice returns the failure that a whole answer, or its last piece, stands for. Cursor reports some
// as ordinary text in a turn that ends well. An answer that only mentions such words is none.
func Notice(said string) *fault.Error {
	if said = strings.TrimSpace(said); len(said) > MaxNotice {
		return nil
	}
	switch sentence := strings.TrimSuffix(said, "."); {
	case sentence == "Please sign in to continue", strings.HasPrefix(said, "Error: [unauthenticated]"):
		return fault.New(fault.AuthenticationRequired, "the agent is not signed in (%s): run 'agent login', or set CURSOR_API_KEY", said)
	case sentence == "Upgrade your plan to continue", sentence == "Add a payment method to continue":
		return fault.New(fault.BillingRequired, "the agent's account does not cover this prompt (%s): see to the account, or choose another model", said)
	case sentence == "Check your settings to continue", strings.HasPrefix(said, "Error: RetriableError:"):
		return fault.New(fault.VendorError, "the agent did not finish: %s", said)
	}
	return nil
}
