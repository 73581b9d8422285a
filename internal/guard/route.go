package guard

import (
	"slices"

	"toolgate/internal/call"
)

// GatewayAgent is the agent of the calls that a gateway relays.
const GatewayAgent = "gateway"

// follow gives each server that is reached through the machine's gateway its own identity.
func (g *Guard) follow(r *Request) {
	if g.behind == nil {
		return
	}
	for i := range r.Call.Readings {
		named := r.Call.Readings[i].Server
		if identity := g.behind(named.Identity); identity != named.Identity {
			r.Call.Readings = slices.Clone(r.Call.Readings)
			r.Call.Readings[i].Server.Identity = identity
			r.routed = len(r.Call.Readings) == 1 && len(named.Doubts)+len(named.Indexes) == 0
		}
	}
}

// leftToGateway reports whether the call is certain to reach the gateway, which will ask about it and
// record it with as strict a verdict. A laptop cannot hand the gateway a ticket, so it stands back.
// The gateway knows only the fleet's policy, which is the first of a set, and neither the agent nor
// its conversation.
func leftToGateway(r *Request, j *judgement) bool {
	if !r.routed || r.DryRun || j.Verdict.Applied == call.Deny || len(j.set) == 0 {
		return false
	}
	relayed := r.Call
	relayed.Agent, relayed.After = GatewayAgent, nil
	theirs := Suppose(j.set[:1], &relayed)
	return theirs.Applied >= j.Verdict.Applied && theirs.Action >= j.Verdict.Action
}
