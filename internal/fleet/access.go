package fleet

import (
	"slices"
	"time"
)

// Role says what a credential may do.
type Role string

// The roles of people, each of which includes the next.
const (
	Admin    Role = "admin"
	Approver Role = "approver"
	Viewer   Role = "viewer"
	// Member is a person whom the gateway knows, and who can read nothing of the record.
	Member Role = "member"
)

// The roles of machines, which include no other.
const (
	// Enroller admits new devices.
	Enroller Role = "enroll"
	// Machine admits the other accounts of one managed machine.
	Machine Role = "machine"
	// Laptop is an enrolled device, which writes and reads its own record.
	Laptop Role = "device"
)

var ranks = [...]Role{Member, Viewer, Approver, Admin}

// Includes reports whether r may do all that other may.
func (r Role) Includes(other Role) bool {
	needed := slices.Index(ranks[:], other)
	return r == other || needed >= 0 && slices.Index(ranks[:], r) >= needed
}

// Principal is whom a credential stands for.
type Principal struct {
	Role Role `json:"role"`
	// User is the person, or empty for a token that belongs to nobody.
	User   string   `json:"user,omitempty"`
	Groups []string `json:"groups,omitempty"`
	// Token is the id of the token or session, and Label its name.
	Token string `json:"token,omitempty"`
	Label string `json:"label,omitempty"`
	// Device is set for the roles Laptop and Machine.
	Device  string    `json:"device,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// Name is how the trail names the principal.
func (p *Principal) Name() string {
	if p.User != "" {
		return p.User
	}
	return "token:" + p.Label
}

// Token describes a credential. The gateway keeps only a hash of the secret.
type Token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Role    Role      `json:"role"`
	User    string    `json:"user,omitempty"`
	Creator string    `json:"creator"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	Revoked time.Time `json:"revoked,omitzero"`
	// Secret is set only in the answer that creates the token.
	Secret string `json:"token,omitempty"`
}

// TokenRequest asks for a new token.
type TokenRequest struct {
	Role Role   `json:"role" enum:"admin,approver,viewer,member,enroll"`
	Name string `json:"name,omitempty" maxLength:"100"`
	User string `json:"user,omitempty" maxLength:"255" doc:"The token's owner. An enrolment token with a user enrols nobody else."`
	// Seconds is the token's lifetime.
	Seconds int64 `json:"seconds,omitzero" minimum:"0" doc:"The lifetime. Default: 90 days."`
}
