// Package gemini knows Gemini CLI.
package gemini

// Agent is Gemini CLI.
type Agent struct{}

// Name implements agent.Agent.
func (Agent) Name() string { return "gemini" }
