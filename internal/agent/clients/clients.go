// Package clients lists every MCP client whose config toolgate reads. The hook must not import it:
// it only needs the agents in package agents.
package clients

import (
	"fmt"
	"strings"

	"toolgate/internal/agent"
	"toolgate/internal/agent/agents"
	"toolgate/internal/agent/claudedesktop"
	"toolgate/internal/agent/cline"
	"toolgate/internal/agent/kiro"
	"toolgate/internal/agent/opencode"
	"toolgate/internal/agent/vscode"
	"toolgate/internal/agent/windsurf"
	"toolgate/internal/agent/zed"
)

// All returns the agents that toolgate can hook, then the other clients.
func All() []agent.Agent {
	return append(agents.All(),
		vscode.Agent{},
		windsurf.Agent{},
		claudedesktop.Agent{},
		zed.Agent{},
		cline.Agent{},
		opencode.Agent{},
		kiro.Agent{},
	)
}

// Names returns the clients' names.
func Names() []string {
	var names []string
	for _, client := range All() {
		names = append(names, client.Name())
	}
	return names
}

// Named returns the client of that name, or an error that lists the names.
func Named(name string) (agent.Agent, error) {
	for _, client := range All() {
		if strings.EqualFold(client.Name(), name) {
			return client, nil
		}
	}
	return nil, fmt.Errorf("%q is not an agent: use one of %s", name, strings.Join(Names(), ", "))
}
