package amend_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolgate/internal/call"
	"toolgate/internal/policy"
	"toolgate/internal/policy/amend"
)

const written = `# Ours.
version: 1

servers:
  stripe:                 # payments
    match: https://mcp.stripe.com
    read:
      # Seen by security.
      - list_charges   # harmless
      - old_tool       # gone soon

  linear: {match: [npm:@acme/linear, npm:linear]}  # tickets

rules:
- id: writes   # the main rule
  access: write
  action: ask
# The end.
`

func TestOnlyWhatChangesIsRewritten(t *testing.T) {
	ask := call.Ask
	changes := []amend.Change{
		amend.SetMode(policy.Observe),
		amend.SetServer(amend.Server{Name: "stripe", Read: []string{"get_charge", "list_charges"}, Pins: []policy.Pin{{Tool: "get_charge", Digest: "sha256:ab"}}}),
		amend.SetServer(amend.Server{Name: "linear", Default: &ask}),
		amend.SetServer(amend.Server{Name: "Team: wiki", Match: []string{"name:Team Wiki"}}),
		amend.SetRule(amend.Rule{ID: "writes", Action: call.Deny}),
		amend.SetRule(amend.Rule{ID: "reads", Server: "linear", Action: call.Allow}),
	}
	const want = `# Ours.
version: 1
mode: observe

servers:
  stripe:                 # payments
    match: https://mcp.stripe.com
    # gone soon
    read:
      - get_charge
      # Seen by security.
      - list_charges   # harmless
    pins:
      get_charge: sha256:ab

  linear: {match: [npm:@acme/linear, npm:linear], default: ask}  # tickets
  "Team: wiki":
    match: name:Team Wiki

rules:
- id: writes   # the main rule
  access: write
  action: deny
- id: reads
  server: linear
  action: allow
# The end.
`
	windows := func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }
	for src, want := range map[string]string{written: want, want: want, strings.ReplaceAll(written, "\n", "\r"): want, windows(written): windows(want)} {
		got, err := amend.Apply("p.yaml", []byte(src), policy.Machine, changes...)
		if err != nil || string(got) != want {
			t.Errorf("from\n%s\ngot %v\n%s", src, err, got)
		}
	}
}

func TestAnyNameSurvivesInAnyLayout(t *testing.T) {
	layouts := []string{
		"", "# nothing yet\n", written, "version: 1\nservers:\nrules:\n", "version: 1\nservers: {}  # none\nrules: []",
		`{"version": 1, "rules": [{"id": "a", "action": "ask"}]}`, "---\nversion: 1\nrules:\n    -   {id: a,\n         action: ask}\n...\n",
	}
	name := rapid.StringMatching(`[a-z*#'"\\{\[é-][ -~\n\té]{0,12}[a-z:#"]`)
	rapid.Check(t, func(t *rapid.T) {
		server, tools := name.Draw(t, "server"), rapid.SliceOfN(name, 1, 3).Draw(t, "tools")
		out, err := amend.Apply("p.yaml", []byte(rapid.SampledFrom(layouts).Draw(t, "layout")), policy.Machine,
			amend.SetServer(amend.Server{Name: server, Match: []string{"npm:x"}, Read: tools}),
			amend.SetRule(amend.Rule{ID: "added rule", Server: server, UserMessage: tools[0], Action: call.Review}))
		if err != nil {
			t.Fatal(err)
		}
		p, _ := policy.Parse("p.yaml", out, policy.Machine)
		entry, rule := p.Servers[len(p.Servers)-1], p.Rules[len(p.Rules)-1]
		if entry.Name != server || !slices.Equal(entry.Read, tools) || rule.UserMessage != tools[0] || rule.Action != call.Review {
			t.Fatalf("read back wrongly:\n%s", out)
		}
	})
}

func TestUnsafeChangesAreRefused(t *testing.T) {
	for src, want := range map[string]string{
		"version: 1\nservers:\n  a: &both\n    match: npm:a\n  b: *both\n": "an alias shares",
		"version: 1\nservers: [":        "not valid YAML",
		"version: 1\nmode: sometimes\n": "p.yaml:2",
	} {
		_, err := amend.Apply("p.yaml", []byte(src), policy.Machine, amend.SetServer(amend.Server{Name: "a", Match: []string{"npm:a"}, Read: []string{"x"}}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", src, err, want)
		}
	}
}
