package call

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// HoldStatus is where a hold stands.
type HoldStatus string

// A hold is pending, then approved or rejected. An approval for one call is spent by that call.
const (
	HoldPending  HoldStatus = "pending"
	HoldApproved HoldStatus = "approved"
	HoldRejected HoldStatus = "rejected"
	HoldSpent    HoldStatus = "spent"
	HoldExpired  HoldStatus = "expired"
)

// Hold is a refused call that waits for a person. As an event, it is the hold's state after a change.
type Hold struct {
	ID     string     `json:"id"`
	Status HoldStatus `json:"status"`
	// Action is Ask, which the user decides, or Review, which an approver decides.
	Action  Action    `json:"action"`
	Time    time.Time `json:"time"`
	Expires time.Time `json:"expires"`
	// Key holds HMACs of the server, the tool and the unmasked arguments: see hold.Key.
	Key string `json:"key"`

	// Call is the id of the call that raised the hold.
	Call         string `json:"call"`
	User         string `json:"user"`
	Agent        string `json:"agent"`
	Conversation string `json:"conversation,omitempty"`
	Server       string `json:"server"`
	Identity     string `json:"identity"`
	Tool         string `json:"tool"`
	// Arguments are masked.
	Arguments jsontext.Value `json:"arguments"`
	// Why is the text for the person who decides.
	Why string `json:"why"`

	// By is who approved or rejected.
	By    string `json:"by,omitempty"`
	Cover Cover  `json:"cover,omitzero"`
}

// Cover is how far an approval reaches. The zero value covers the one exact call, once.
type Cover struct {
	// Conversation covers the tool, with any arguments, for the rest of the hold's conversation.
	Conversation bool `json:"conversation,omitzero"`
	// Seconds covers the tool, with any arguments, for this long.
	Seconds int64 `json:"seconds,omitzero"`
	// Server widens either from the tool to all tools of its server.
	Server bool `json:"server,omitzero"`
}
