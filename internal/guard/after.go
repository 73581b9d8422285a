package guard

import (
	"encoding/hex"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"toolgate/internal/call"
)

// After scans a call's result, records how the call ended, and says what the model may read.
func (g *Guard) After(r *Request, result call.Result) (amendment call.Amendment) {
	g.end(r, result, func(outcome *call.Outcome) {
		amendment = g.screen(r, result, outcome)
		outcome.Findings, outcome.Applied, outcome.Cleared = amendment.Findings, amendment.Applied, r.clears != 0
	})
	return amendment
}

// Returned records that a call has a result, for an event that cannot change it. Scanning is left to
// the After that follows.
func (g *Guard) Returned(r *Request, result call.Result) {
	g.end(r, result, func(outcome *call.Outcome) { outcome.Bytes, outcome.Unread = int64(len(result.Body)), true })
}

// end records a call's outcome, which examine completes if there is a result.
func (g *Guard) end(r *Request, result call.Result, examine func(*call.Outcome)) {
	r.start()
	g.follow(r)
	if r.ID == "" && !g.findCall(r, result.Declined) {
		return
	}
	outcome := call.Outcome{Call: r.ID, Ending: call.Declined, Millis: result.Millis}
	if !result.Declined {
		if outcome.Ending = call.Ran; result.Failed {
			outcome.Ending = call.Failed
		}
		examine(&outcome)
	}
	if r.DryRun {
		return
	}
	g.amendTicket(r, func(t *ticket) { t.ended = true }) // it may have been declined, and must not vouch for an equal call
	if r.left {
		return
	}
	// The same event from two installed entries gets the same id, and is kept once.
	tail := fnv.New64a()
	_, _ = tail.Write([]byte(r.ID + string(r.Door) + r.Sighting.Event + strings.Repeat("+", r.outcomes))) // a hash never fails
	r.outcomes++
	event := call.Event{ID: r.ID[:16] + hex.EncodeToString(tail.Sum(nil)), Time: time.Now(), Outcome: &outcome}
	if r.Past {
		event.Time = r.Time
	}
	_ = g.Record(event) // doctor reports a spool that takes nothing
}

// amendTicket changes the ticket of a call at the ACP door, which may go on to a proxy.
func (g *Guard) amendTicket(r *Request, change func(*ticket)) {
	if r.Door != call.DoorACP {
		return
	}
	g.withTickets(r, func(d *drawer) {
		for i := range d.tickets {
			if t := &d.tickets[i]; t.call == r.ID {
				change(t)
				d.changed = true
			}
		}
	})
}

// findCall claims the ticket of a hook's after-event, and reports whether there is an outcome to
// record. A call that no event decided is recorded now.
func (g *Guard) findCall(r *Request, declined bool) (ran bool) {
	g.withTickets(r, func(d *drawer) {
		d.changed = true
		passed := func(t *ticket) bool { return t.answer != "" && !t.answer.Blocks() && t.agrees(r) }
		t := d.oldest(r, func(t *ticket) bool {
			return r.Sighting.Native != "" && t.native == r.Sighting.Native && (declined || !t.answer.Blocks())
		})
		if t == nil && r.Sighting.Tool == "" {
			return
		}
		if t == nil {
			t = d.oldest(r, passed)
		}
		if t == nil {
			t = d.oldest(r, func(t *ticket) bool { return declined || t.answer == "" })
		}
		if t == nil {
			t = d.issue(r)
		} else if t.answer == "" && !declined && r.Call.Readings[0].Server.Unnamed && !r.DryRun {
			_ = g.remember(&r.Call, func(v *conversation) { v.naming = namesNoServers }) // else the next call shows it again
		}
		if t.answer == "" {
			r.ID = t.call
			past := *r
			past.Past, past.Fault = true, nil
			j := g.judge(&past)
			t.answer = g.settle(&past, j).Answer
			t.left = past.left
			t.setReadings(j.Call.Readings)
		} else if r.Call.Readings[0].Server.Unnamed {
			r.Call.Readings = d.readingsFor(r, t, passed)
		}
		if t.answer == call.Asked {
			r.clears = t.clears
		}
		t.claim(r)
		ran, t.ended = !t.answer.Blocks(), true
	})
	return ran
}

// readingsFor returns the servers that a result without a name could be from. Equal calls that are
// open at once cannot be told apart for certain, so all of theirs count.
func (d *drawer) readingsFor(r *Request, own *ticket, passed func(*ticket) bool) []call.Reading {
	readings := own.getReadings()
	for i := range d.tickets {
		if t := &d.tickets[i]; t != own && passed(t) && t.conversation == own.conversation && t.tool == own.tool &&
			(!t.ended || t.touched > own.touched) && !slices.Equal(t.readings, own.readings) {
			readings = append(readings, t.getReadings()...)
		}
	}
	if len(readings) == 0 {
		return r.Call.Readings
	}
	return readings
}
