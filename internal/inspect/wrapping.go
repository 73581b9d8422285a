package inspect

import (
	"errors"
	"fmt"
	"slices"

	"toolgate/internal/call"
	"toolgate/internal/edit"
	"toolgate/internal/host"
	"toolgate/internal/proxy/wrap"
	"toolgate/internal/state"
)

// WrapRequest says which entries to put behind the proxy, or to take out from behind it.
type WrapRequest struct {
	// Names are wrapped wherever they are defined. Without any, all of the person's own servers are,
	// or with Project all of the project's.
	Names   []string
	Project bool
	// Program is toolgate's path on this machine.
	Program string
	Undo    bool
	// ThisCopy passes over every entry that does not run Program.
	ThisCopy bool
}

// Wrapping is what became of one entry.
type Wrapping struct {
	Name     string `json:"name"`
	Agent    string `json:"agent"`
	Source   string `json:"source"`
	Identity string `json:"identity"`
	// Status is "wrapped", "unwrapped", "unchanged" or "failed".
	Status string `json:"status"`
	Detail string `json:"detail,omitempty"`
}

// Wrap changes every entry that it can, and reports on each.
func (m *Machine) Wrap(r WrapRequest) (results []Wrapping, err error) {
	servers, err := m.wrappable(&r)
	if err != nil {
		return nil, err
	}
	if r.ThisCopy {
		servers = slices.DeleteFunc(servers, func(s *Server) bool { return !host.SameFile(s.Definition.Command, r.Program) })
	}
	own, shared := m.plan(call.ScopeUser), m.plan(call.ScopeProject)
	var places [][]string
	for _, s := range servers {
		d, plan := s.Definition, own
		place := append([]string{d.Source, d.Name}, d.Keys...)
		if slices.ContainsFunc(places, func(p []string) bool { return slices.Equal(p, place) }) {
			continue // several clients read this file
		}
		if places = append(places, place); d.Scope == call.ScopeProject {
			plan = shared
		}
		result := Wrapping{Name: s.Name, Agent: s.Agent.Name(), Source: s.Source, Identity: s.Identity, Status: "unchanged"}
		if wrapped := s.Direct != d; wrapped == r.Undo || s.Name == "" { // a file that cannot be read has no name
			result.Status, result.Detail = m.rewrap(plan, s, &r)
		}
		results = append(results, result)
	}
	if err := own.Apply(); err != nil {
		return nil, err
	}
	return results, shared.Apply()
}

func (m *Machine) wrappable(r *WrapRequest) (servers []*Server, err error) {
	for _, name := range r.Names {
		named, err := m.Named(name)
		if err != nil {
			return nil, err
		}
		servers = append(servers, named...)
	}
	if len(r.Names) > 0 {
		return servers, nil
	}
	for _, s := range m.Servers {
		if scope := s.Definition.Scope; r.Project && scope == call.ScopeProject || !r.Project && (scope == call.ScopeUser || scope == call.ScopeLocal) {
			servers = append(servers, s)
		}
	}
	return servers, nil
}

func (m *Machine) rewrap(plan *edit.Plan, s *Server, r *WrapRequest) (status, detail string) {
	d := s.Definition
	// A project's file is also used on other machines, so it names no path of this one.
	proxy := []string{"toolgate", "proxy", "--name", s.Name, "--agent", s.Agent.Name()}
	if d.Scope != call.ScopeProject {
		if proxy[0] = r.Program; m.Dir != state.Default(m.View.Home) {
			proxy = append(proxy, "--dir", string(m.Dir))
		}
	}
	err := plan.Try(func() error {
		switch {
		case d.Scope == call.ScopeManaged || d.Scope == call.ScopePlugin:
			return fmt.Errorf("it is defined at the %s level, which is not yours to change", d.Scope)
		case d.Problem != "":
			return errors.New(d.Problem)
		}
		entry, err := wrap.Open(plan, s.Agent, d)
		switch {
		case err != nil:
			return err
		case r.Undo:
			return entry.Unwrap()
		}
		return entry.Wrap(proxy)
	})
	switch {
	case err != nil:
		return "failed", m.Hide(err.Error())
	case r.Undo:
		return "unwrapped", ""
	case d.URL != "" && !s.HasAuthorization():
		return "wrapped", "if it needs a sign-in, run: " + s.Command("login")
	}
	return "wrapped", ""
}
