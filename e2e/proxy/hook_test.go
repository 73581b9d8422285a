package proxy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestACallSeenByHookAndProxyIsAskedAboutOnceAndRecordedOnce(t *testing.T) {
	t.Parallel()
	s, m := &scripted{}, machine(t, rules)
	server := s.stdio(t)
	args, err := json.Marshal(server[2:])
	check(t, err)
	m.Write(".claude.json", fmt.Sprintf(`{"mcpServers":{"notes":{"command":%q,"args":%s}}}`, server[1], args))
	m.Toolgate("mcp", "wrap", "notes")
	hook := func(event, more string) string {
		stdout, _, _ := m.Run(fmt.Sprintf(`{"session_id":"s","transcript_path":"/t","permission_mode":"default","cwd":%q,"hook_event_name":%q,`+
			`"tool_name":"mcp__notes__publish","tool_input":{},"tool_use_id":"toolu_1"%s}`, m.Project, event, more), "toolgate-hook", "--agent", "claude")
		return stdout
	}
	c := startTalk(t, m, server...)
	c.ask(request(0, "initialize", hello))

	contains(t, hook("PreToolUse", ""), `"ask"`)
	contains(t, c.ask(callTool(1, "publish")), "done")
	hook("PostToolUse", `,"tool_response":[{"type":"text","text":"done"}]`)
	wantRecords(t, m, "publish ask")

	// The hook's ticket is spent, so the same call without one is asked about.
	if got := c.ask(callTool(2, "publish")); !strings.Contains(got, "elicitation/create") {
		t.Errorf("got %s", got)
	}
	s.want(t, "publish")
}
