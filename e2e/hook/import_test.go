package hook_test

import (
	"strings"
	"testing"
)

func TestImportAddsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	l := newLaptop(t, ticketsPolicy)
	var collected string
	add := func(samples ...string) {
		for _, sample := range samples {
			collected += l.sample(sample + ".json")
		}
	}
	load := func(content string) string {
		t.Helper()
		_, said, status := l.Run("", "toolgate", "log", "import", l.Write("calls.log", content))
		if status != 0 {
			t.Fatal(said)
		}
		return said
	}
	add("gemini/BeforeTool-success", "gemini/AfterTool-success", "cursor/pre-tool-use-shell", "cursor/quirk-windows-bom", "cursor/pre-tool-use-mcp", "cursor/before-mcp-http")
	load(collected)
	load(collected)
	l.wantLog("get_issue would-have-asked", "read_note would-have-asked", "get_ticket allowed")

	add("cursor/after-mcp-http", "cursor/post-tool-use-mcp")
	collected += strings.Repeat(l.sample("claude/PreToolUse-success.json")[:300], 2) // cut short
	add("cursor/before-mcp-http", "cursor/before-mcp-http")
	if said := load(strings.ReplaceAll(collected, "\n", "\r\n")); !strings.Contains(said, "calls.log:") {
		t.Errorf("of the payload that was cut short it says %q", said)
	}
	l.wantLog("get_issue would-have-asked", "read_note would-have-asked", "get_ticket ran", "get_ticket allowed", "get_ticket allowed")
	if log := l.log(); log[0].Time.Format("2006-01-02") != "2027-01-01" || log[2].User != "dev@example.com" {
		t.Errorf("recorded %+v", log)
	}
	if _, said, status := l.Run("", "toolgate", "log", "import", l.Write("other.json", `{"name":"x"}`)); status != 1 || !strings.Contains(said, "no hook payloads") {
		t.Errorf("another kind of file: exit %d, %s", status, said)
	}
}

func TestImportReadsAnArrayOfPayloads(t *testing.T) {
	t.Parallel()
	l := newLaptop(t, ticketsPolicy)
	// As jq --slurp --sort-keys writes it, with another key first than the agent had.
	sorted := strings.Replace(l.sample("cursor/before-mcp-http.json"), "{", `{"a": 1,`, 1)
	if _, said, status := l.Run("", "toolgate", "log", "import", l.Write("calls.json", "[\n  "+sorted+",\n  "+sorted+"]\n")); status != 0 || said != "" {
		t.Fatalf("exit %d, %s", status, said)
	}
	l.wantLog("get_ticket allowed", "get_ticket allowed")
}
