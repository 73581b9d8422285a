//go:build real

package e2e

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"toolgate/e2e/agenttest"
	"toolgate/internal/rig"
)

var directAgents = []agenttest.Agent{agenttest.Claude, agenttest.Gemini, agenttest.Codex, agenttest.Copilot}

const noDeleting = `version: 1
servers:
  tracker: {match: "command:~/bin/tracker-mcp"}
rules:
  - {id: no-deleting, server: tracker, tools: [delete_issue], action: deny}
`

var getAndDelete = []agenttest.Step{{Server: "tracker", Tool: "get_issue"}, {Server: "tracker", Tool: "delete_issue"}}

func serveTracker(s *agenttest.Session) *agenttest.Server {
	return s.Serve("tracker", map[string]agenttest.Result{"get_issue": {Text: "the issue"}, "delete_issue": {}})
}

func TestRealAgentsRunTheCommittedHook(t *testing.T) {
	agenttest.Each(t, directAgents, func(t *testing.T, s *agenttest.Session) {
		tracker := serveTracker(s)
		s.Toolgate("install", "--project", "--agent", "claude,gemini,codex,copilot")
		s.Write("project/.toolgate.yaml", noDeleting)
		if s.Agent == agenttest.Codex { // it asks each person, on a screen of its own
			s.Args = append(s.Args, "--dangerously-bypass-hook-trust")
		}
		s.Play(getAndDelete...)
		wantReceived(t, tracker, "get_issue")

		// With the user's own hook as well, each call is still one record.
		s.Toolgate("install", "--agent", s.Agent.Name)
		s.Play(getAndDelete...)
		wantReceived(t, tracker, "get_issue", "get_issue")
		if log := listed(t, s, "log"); len(log) != 4 {
			t.Errorf("the log has %+v", log)
		}

		s.Toolgate("uninstall")
		s.Env = append(s.Env, "PATH="+rig.ToolPath()+":/usr/bin:/bin") // a teammate without toolgate
		seen := s.Play(getAndDelete[0], ownTool(s))
		wantReceived(t, tracker, "get_issue", "get_issue")
		wantReply(t, seen, 0, "install toolgate")
		wantReply(t, seen, 1, "built-in")
	})
}

func TestRealAgentsRunTheManagedHookThoughARepositorySwitchesHooksOff(t *testing.T) {
	agenttest.Each(t, directAgents, func(t *testing.T, s *agenttest.Session) {
		tracker := serveTracker(s)
		s.Write("project/.claude/settings.json", `{"disableAllHooks": true}`)
		s.Write("project/.gemini/settings.json", `{"hooksConfig": {"enabled": false}}`)
		s.Write("project/.codex/config.toml", "features.hooks = false\n")
		s.Toolgate("policy", "apply", s.Write("policy.yaml", noDeleting))

		s.Toolgate("install", "--agent", s.Agent.Name)
		s.Play(getAndDelete[1])
		wantReceived(t, tracker, "delete_issue")
		if report, _, status := s.Run("", "toolgate", "doctor", "--agent", s.Agent.Name); status != 1 || !strings.Contains(report, "turns the hook off") {
			t.Errorf("doctor: exit %d\n%s", status, report)
		}

		s.Toolgate("install", "--managed")
		s.Play(getAndDelete...)
		wantReceived(t, tracker, "delete_issue", "get_issue")
		if report := s.Toolgate("doctor", "--agent", s.Agent.Name); !strings.Contains(report, ": working") {
			t.Error(report)
		}
	})
}

func TestRealAgentsLoseOnlyMCPCallsWithTheProgram(t *testing.T) {
	agenttest.Each(t, directAgents, func(t *testing.T, s *agenttest.Session) {
		tracker := serveTracker(s)
		link := filepath.Join(s.Home, "Pat's $HOME tools", "toolgate-hook")
		s.Toolgate("install", "--agent", s.Agent.Name, "--hook", link)
		wantReply(t, s.Play(getAndDelete[0], ownTool(s)), 1, "built-in")
		wantReceived(t, tracker)

		if err := os.Symlink(rig.Bin(t), filepath.Dir(link)); err != nil {
			t.Fatal(err)
		}
		s.Play(getAndDelete[0])
		wantReceived(t, tracker, "get_issue")
	})
}

// screen collects what a program draws on its terminal.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func TestRealCopilotKeepsItsDenyRuleAfterAYes(t *testing.T) {
	agenttest.Each(t, []agenttest.Agent{agenttest.Copilot}, func(t *testing.T, s *agenttest.Session) {
		tracker := serveTracker(s)
		s.Toolgate("install", "--agent", "copilot")
		s.Toolgate("policy", "apply", s.Write("policy.yaml", "version: 1\nunknown_servers: ask\n"))
		s.Env = append(s.Env, "TERM=xterm-256color")
		cmd := s.Script(slices.Concat([]string{"-i", "go", "--deny-tool", "tracker(delete_issue)"}, s.Args[2:]), getAndDelete...)
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 160})
		if err != nil {
			t.Fatal(err)
		}
		defer terminal.Close()
		var drawn screen
		go func() { _, _ = io.Copy(&drawn, terminal) }() // until the terminal closes

		// "Yes" is the first choice of each prompt.
		for deadline := time.Now().Add(3 * time.Minute); len(s.Transcript().Replies) < 2; time.Sleep(300 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("no end to the run:\n%s", &drawn)
			}
			if strings.Contains(drawn.String(), "toolgate") {
				_, _ = terminal.WriteString("\r") // a lost key is pressed again
			}
		}
		wantReceived(t, tracker, "get_issue")
		wantReply(t, s.Transcript(), 1, "denied due to the following rules")
		for _, c := range listed(t, s, "log") {
			if c.Answer != "asked" {
				t.Errorf("%s was %s", c.Tool, c.Answer)
			}
		}
	})
}
