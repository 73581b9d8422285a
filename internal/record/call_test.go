package record_test

import (
	"testing"

	"toolgate/internal/call"
	"toolgate/internal/record"
)

func TestStatusTellsWhatBecameOfACall(t *testing.T) {
	for _, c := range []struct {
		action, applied call.Action
		answer          call.Answer
		endings         []call.Ending
		want            record.Status
	}{
		{call.Allow, call.Allow, call.Passed, nil, record.Allowed},
		{call.Allow, call.Allow, call.Passed, []call.Ending{call.Ran}, record.Ran},
		{call.Allow, call.Allow, call.Passed, []call.Ending{call.Failed, call.Ran}, record.Failed},
		{call.Ask, call.Ask, call.Asked, []call.Ending{call.Declined}, record.Declined},
		{call.Review, call.Review, call.Held, nil, record.Held},
		{call.Review, call.Review, call.Approved, []call.Ending{call.Ran}, record.Ran},
		{call.Deny, call.Allow, call.Passed, []call.Ending{call.Ran}, record.WouldDeny},
		{call.Review, call.Ask, call.Asked, nil, record.WouldHold},
		{call.Deny, call.Deny, call.Denied, []call.Ending{call.Failed}, record.Denied},
		{call.Deny, call.Deny, call.Denied, []call.Ending{call.Ran}, record.Ran},
	} {
		view := record.NewCall(&record.Event{Event: call.Event{Decision: &call.Decision{
			Call: call.Call{Readings: make([]call.Reading, 1)}, Verdict: call.Verdict{Action: c.action, Applied: c.applied}, Answer: c.answer,
		}}})
		for _, ending := range c.endings {
			view.Add(&call.Outcome{Ending: ending})
		}
		if view.Status != c.want {
			t.Errorf("%+v: got %s", c, view.Status)
		}
	}
}
