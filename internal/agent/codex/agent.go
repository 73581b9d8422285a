// Package codex knows Codex.
package codex

// Agent is Codex.
type Agent struct{}

// Name implements agent.Agent.
func (Agent) Name() string { return "codex" }
