package record

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"toolgate/internal/call"
)

// HoldOpen selects the holds that still have an effect: pending, approved or rejected, and not run out.
const HoldOpen call.HoldStatus = "open"

// MaxCover is the longest that an approval can last.
const MaxCover = 30 * 24 * time.Hour

// Approval is a hold as the record knows it.
type Approval struct {
	call.Hold
	Device string `json:"device,omitempty"`
}

// Settlement is a person's decision on a hold.
type Settlement struct {
	ID string `json:"id"`
	// Device is needed only when two devices have a hold with this id.
	Device string `json:"device,omitempty"`
	// Status is approved or rejected.
	Status call.HoldStatus `json:"status"`
	Cover  call.Cover      `json:"cover,omitzero"`
	// As counts only with the first admin token, which cannot be made for a user.
	As string `json:"as,omitempty" maxLength:"255" doc:"Who approves a review with the token from TOOLGATE_ADMIN_TOKEN."`
}

// Check says what is wrong with a settlement, whichever hold it is for.
func (s *Settlement) Check() error {
	switch c := s.Cover; {
	case s.Status != call.HoldApproved && s.Status != call.HoldRejected:
		return errors.New("a hold is either approved or rejected")
	case c.Seconds < 0 || c.Seconds > int64(MaxCover.Seconds()):
		return fmt.Errorf("an approval lasts at most %.0f days: change the policy instead", MaxCover.Hours()/24)
	case c.Conversation && c.Seconds > 0:
		return errors.New("an approval covers either the conversation or a span of time")
	case c.Server && !c.Conversation && c.Seconds == 0:
		return errors.New("to cover a whole server, also say for how long")
	}
	return nil
}

// Reach says in words what an approval covers.
func Reach(c call.Cover) string {
	what := "this tool"
	if c.Server {
		what = "every tool of this server"
	}
	switch {
	case c.Conversation:
		return what + " for the rest of the conversation"
	case c.Seconds > 0:
		return what + " for " + strings.Replace((time.Duration(c.Seconds)*time.Second).String(), "h0m0s", " h", 1)
	}
	return "this one call"
}
