package device

import (
	"context"
	"time"

	"toolgate/internal/agent/agents"
	"toolgate/internal/fleet"
	"toolgate/internal/host"
	"toolgate/internal/identity"
	"toolgate/internal/record"
	"toolgate/internal/spool"
	"toolgate/internal/version"
)

const (
	reportedFile = "reported.json"
	reportEvery  = time.Hour
)

// reported is what a device last told its gateway, and when.
type reported struct {
	Device string    `json:"device"`
	Policy int64     `json:"policy"`
	Time   time.Time `json:"time"`
}

func (l *Link) reportDue() bool {
	last, _ := readJSON[reported](l.dir.Path(reportedFile)) // a damaged note only costs a report
	return last == nil || last.Device != l.Enrolment.Device || last.Policy != l.PolicyVersion() || time.Since(last.Time).Abs() > reportEvery
}

// report tells the gateway which servers are configured and how the hooks are. refused is why the
// last bundle was not put in force, or nil.
func (l *Link) report(ctx context.Context, view *host.View, refused error) error {
	r := fleet.Report{Version: version.String(), Policy: l.PolicyVersion(), Servers: configured(view)}
	for _, problem := range []error{refused, spool.Check(l.dir)} {
		if problem != nil {
			r.Problems = append(r.Problems, problem.Error())
		}
	}
	if err := l.Report(ctx, r); err != nil {
		return err
	}
	return writeJSON(l.dir.Path(reportedFile), reported{l.Enrolment.Device, r.Policy, time.Now()}, 0o600)
}

// configured returns the servers that the agents would load.
func configured(view *host.View) []record.Configured {
	var servers []record.Configured
	for _, a := range agents.All() {
		for _, d := range a.Servers(view) {
			if d.Problem == "" && !d.Shadowed && !d.Disabled && len(servers) < fleet.MaxServers {
				servers = append(servers, record.Configured{Agent: a.Name(), Server: identity.Of(view, &d)})
			}
		}
	}
	return servers
}
