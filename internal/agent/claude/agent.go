// Package claude knows Claude Code.
package claude

// Agent is Claude Code.
type Agent struct{}

// Name implements agent.Agent.
func (Agent) Name() string { return "claude" }
