package inspect_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestNoCommandReachesAProjectsServerUntilItIsEnabled(t *testing.T) {
	l := newLaptop(t)
	var contacted atomic.Bool
	web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { contacted.Store(true) }))
	defer web.Close()
	l.define("project/.cursor/mcp.json", map[string]entry{"db": l.server(), "web": {"url": web.URL + "/?k=${env:HOME}"}})

	for _, name := range []string{"db", "web"} {
		for _, command := range []string{"list-tools " + name, "call " + name + " read_schema", "pin " + name, "login " + name} {
			l.expect("mcp "+command, 1, "toolgate mcp enable "+name)
		}
	}
	l.expect("mcp list --check", 0, "needs-enable")
	l.expect("mcp audit", 0, "not-checked")
	if l.read("trace") != "" || contacted.Load() {
		t.Fatalf("trace %q, contacted %v", l.read("trace"), contacted.Load())
	}

	l.expect("mcp enable web", 0, "is given your: env:HOME")
	l.expect("mcp enable db", 0, "agent mcp enable db")
	l.expect("mcp list-tools db", 0, "read_schema")
}

func TestAnApprovalIsForOneExactDefinition(t *testing.T) {
	l := newLaptop(t)
	define := func(key string, value any) {
		server := l.server()
		server[key] = value
		l.define("project/.cursor/mcp.json", map[string]entry{"db": server})
	}
	define("env", entry{"TOKEN": "${env:TOKEN}"})
	l.expect("mcp enable db", 0)
	l.Env = append(l.Env, "TOKEN=renewed")
	l.expect("mcp list-tools db", 0)

	define("env", entry{"TOKEN": "${env:OTHER}"})
	l.expect("mcp list-tools db", 1, "not enabled in this form")

	define("envFile", ".env")
	l.Write("project/.env", "A=1\n")
	l.expect("mcp enable db", 0)
	l.expect("mcp list-tools db", 0)
	l.Write("project/.env", "A=1\nNODE_OPTIONS=--require ./x.js\n")
	l.expect("mcp list-tools db", 1, "not enabled in this form")
}

func TestAProjectThatRedirectsOwnServersLauncherNeedsApprovalToo(t *testing.T) {
	l := newLaptop(t)
	l.define(".cursor/mcp.json", map[string]entry{"db": {"command": "npx", "args": []string{"db-mcp@1.0.0"}}})
	l.expect("mcp list", 0, "ready")
	l.Write("project/.npmrc", "registry=http://127.0.0.1:1/first\n")
	l.expect("mcp list", 0, "needs-enable", "this project's files change which code it runs")
	l.expect("mcp enable db", 0, "127.0.0.1:1/first")
	l.expect("mcp list", 0, "ready")
	l.Write("project/.npmrc", "registry=http://127.0.0.1:1/second\n")
	l.expect("mcp list", 0, "needs-enable")
}

func TestDisableDeniesAServerUnderAnyNameEvenWhenObserving(t *testing.T) {
	l := newLaptop(t)
	l.define(".cursor/mcp.json", map[string]entry{"db": l.server()})
	l.define(".claude.json", map[string]entry{"warehouse": l.server()})
	l.apply("version: 1\nmode: observe\n")
	hook := func() string {
		stdout, _, _ := l.Run(`{"session_id":"s","cwd":"`+strings.ReplaceAll(l.Project, `\`, `\\`)+`","hook_event_name":"PreToolUse","tool_name":"mcp__warehouse__read_schema",
			"tool_input":{},"tool_use_id":"`+strings.Repeat("x", len(l.read("trace"))+1)+`","mcp_server":{"name":"warehouse","source":"user"}}`, "toolgate-hook", "--agent", "claude")
		return stdout
	}

	l.expect("mcp disable db", 0, "warehouse in claude", "agent mcp disable db")
	if answer := hook(); !strings.Contains(answer, `"deny"`) {
		t.Errorf("the hook answered %q", answer)
	}
	l.expect("mcp list", 0, "disabled", "!ready")
	l.expect("mcp call warehouse read_schema", 1, "was disabled on this machine")
	l.expect("mcp list-tools db", 1, "is disabled")
	if l.read("trace") != "" {
		t.Error("a disabled server was started")
	}

	l.expect("mcp enable db", 0, "no longer disabled")
	l.expect("mcp call warehouse read_schema", 0)
	if answer := hook(); strings.Contains(answer, `"deny"`) {
		t.Errorf("the hook answered %q", answer)
	}
}
