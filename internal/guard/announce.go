package guard

import (
	"slices"

	"toolgate/internal/call"
)

// Outlook is what an agent's surroundings say about the events that will follow an announcement.
type Outlook uint8

// The outlooks.
const (
	// Unsure means that a deciding event will probably follow.
	Unsure Outlook = iota
	// Certain means that one will.
	Certain
	// Doubtful means that none will, unless this conversation has shown otherwise.
	Doubtful
)

// Announce handles an event that comes before the deciding one and does not name the server, as
// Cursor's preToolUse does. Where no deciding event will follow, as in Cursor's cloud, this one has
// to decide. Elsewhere it only leaves a ticket, unless the call is denied whichever server it is for.
//
// readings returns an Unnamed reading, and then one for each server that is configured.
func (g *Guard) Announce(r *Request, outlook Outlook, readings func() []call.Reading) call.Ruling {
	r.start()
	past, _ := g.conversation(&r.Call) // what cannot be remembered has not been shown
	decides := past.naming == namesNoServers && outlook != Certain || past.naming != namesServers && outlook == Doubtful
	if decides || r.Fault != nil || outlook == Unsure && past.naming == unproven {
		r.Call.Readings = readings()
		g.follow(r)
		if decides || r.Fault != nil || g.deniedEverywhere(r) {
			return g.Before(r)
		}
	}
	g.withTickets(r, func(d *drawer) { d.enter(r) })
	return call.Ruling{Answer: call.Passed}
}

// deniedEverywhere reports whether rules deny the call under every reading. That a server is unknown
// does not count: the deciding event may yet name a known one that is in no file.
func (g *Guard) deniedEverywhere(r *Request) bool {
	c := r.Call
	set, _ := g.Policies.Load(&c) // a failure is the deciding event's to report
	for i := range r.Call.Readings {
		c.Readings = r.Call.Readings[i : i+1]
		if !slices.ContainsFunc(set.Decide(&c).Reasons, func(reason call.Reason) bool {
			return reason.Action == call.Deny && reason.Enforced && reason.Rule != "unknown_servers"
		}) {
			return false
		}
	}
	return true
}

// NamesServers notes that a conversation has events that name their server.
func (g *Guard) NamesServers(c *call.Call) {
	if past, _ := g.conversation(c); past.naming != namesServers {
		_ = g.remember(c, func(v *conversation) { v.naming = namesServers }) // else its calls are judged more strictly
	}
}
