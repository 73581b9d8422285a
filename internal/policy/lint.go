package policy

import (
	"fmt"
	"slices"
	"strings"

	"toolgate/internal/call"
	"toolgate/internal/policy/yamltree"
)

// tool reads a tool's name or glob, and warns of the forms that other permission files use.
func (r *parser) tool(n *yamltree.Node) string {
	name := r.text(n, "a tool")
	switch {
	case strings.HasPrefix(name, "mcp__"):
		r.warn(n.Line, fmt.Sprintf("%q is an agent's name for a tool, which can never match", name), "write the tool's own name, and put its server under server")
	case strings.ContainsAny(name, "[]{}|^$,") || strings.HasSuffix(name, "_.*"):
		r.warn(n.Line, fmt.Sprintf("%q is taken letter for letter, apart from * and ?", name), "write a list of names or globs, such as [get_*, list_*]")
	}
	return name
}

func (r *parser) agent(n *yamltree.Node) string {
	name := r.text(n, "an agent")
	// Other names are not errors: a client of the proxy is an agent too.
	if hooked := []string{"cursor", "claude", "gemini", "codex", "copilot"}; name != "" && !containsFold(hooked, name) {
		r.warn(n.Line, fmt.Sprintf("no hook reports the agent %q", name), suggest(strings.Split(name, "-")[0], hooked))
	}
	return name
}

// lint warns of rules in a valid policy that cannot do what they say.
func (r *parser) lint() {
	p := r.policy
	for s := range p.Servers {
		entry := &p.Servers[s]
		for _, rule := range p.RulesOf(entry) {
			r.lintAccess(rule, entry)
		}
	}
	for i := range p.Rules {
		rule := &p.Rules[i]
		if rule.Only != nil && covers(rule.Only.Except, rule.Tools) {
			r.never(rule, "except takes away all of its tools", "shorten except")
		}
	}
}

func (r *parser) never(rule *Rule, because, suggestion string) {
	r.warn(rule.Line, fmt.Sprintf("rule %q can never match, because %s", rule.ID, because), suggestion)
}

func (r *parser) lintAccess(rule *Rule, entry *Server) {
	switch {
	case rule.Access == Write && covers(entry.Read, rule.Tools):
		r.never(rule, fmt.Sprintf("server %q lists all of its tools under read", entry.Name), "remove access, or take the tools out of read")
	case rule.Access != Read || slices.Contains(rule.Tools, call.ReadResource):
	case entry.Read == nil:
		r.never(rule, fmt.Sprintf("server %q lists no tool under read", entry.Name), "add a read list to the server")
	case rule.Tools != nil && !slices.ContainsFunc(rule.Tools, func(tool string) bool { return isGlob(tool) || glob{fold: true}.matchAny(entry.Read, tool) }):
		r.never(rule, fmt.Sprintf("server %q lists none of its tools under read", entry.Name), "remove access, or add the tools to read")
	}
}

// covers reports whether patterns match every tool that tools do. Nil tools are all tools.
func covers(patterns, tools []string) bool {
	if tools == nil {
		tools = []string{"*"}
	}
	return !slices.ContainsFunc(tools, func(tool string) bool {
		// Only a * in a pattern can stand for a * in a tool.
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			return pattern == tool || glob{}.match(pattern, tool) && !(isGlob(tool) && strings.Contains(pattern, "?"))
		})
	})
}
