// Package agents lists the agents that toolgate can hook.
package agents

import (
	"toolgate/internal/agent"
	"toolgate/internal/agent/claude"
	"toolgate/internal/agent/codex"
	"toolgate/internal/agent/copilot"
	"toolgate/internal/agent/cursor"
	"toolgate/internal/agent/gemini"
)

// All returns the agents.
func All() []agent.Agent {
	return []agent.Agent{
		cursor.Agent{},
		claude.Agent{},
		gemini.Agent{},
		codex.Agent{},
		copilot.Agent{},
	}
}

// Named returns the agent of that name, or nil.
func Named(name string) agent.Agent {
	for _, a := range All() {
		if a.Name() == name {
			return a
		}
	}
	return nil
}

// Names returns the agents' names.
func Names() []string {
	var names []string
	for _, a := range All() {
		names = append(names, a.Name())
	}
	return names
}
