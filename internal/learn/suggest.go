package learn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"toolgate/internal/call"
	"toolgate/internal/policy"
	"toolgate/internal/policy/amend"
	"toolgate/internal/record"
	"toolgate/internal/text"
)

const (
	// suggestedBytes is where the list of servers ends, which leaves room under policy.MaxSize.
	suggestedBytes = policy.MaxSize / 2
	// listedBytes is where a list in a comment ends.
	listedBytes = 72
	// maxAsked is how many tools a rule lists.
	maxAsked = 200
	// maxWritten is the length of the longest identity or tool that is written into a policy. The
	// record may have cut a longer one.
	maxWritten = 500
)

// Seen is what a suggestion is made from.
type Seen struct {
	Servers []record.Server
	// Tools are the sums by tool, most called first.
	Tools []record.Usage
	// Current is the policy in force, whose pins are kept. It may be nil.
	Current *policy.Policy
	// Changed holds the identities whose pins would refuse a recorded call.
	Changed map[string]bool
}

// suggestion gathers the parts of a policy.
type suggestion struct {
	*Seen
	servers, rules strings.Builder
	taken          map[string]bool
}

// Suggest returns the text of a policy that only observes, and would deny none of what was seen.
func Suggest(seen *Seen) string {
	tools := map[string][]record.Usage{}
	for _, t := range seen.Tools {
		tools[t.Identity] = append(tools[t.Identity], t)
	}
	s := suggestion{Seen: seen, taken: map[string]bool{}}
	var calls int64
	left := 0
	for i := range seen.Servers {
		if calls += seen.Servers[i].Calls; s.servers.Len()+s.rules.Len() < suggestedBytes {
			s.add(&seen.Servers[i], tools[seen.Servers[i].Identity])
		} else {
			left++
		}
	}
	if left > 0 {
		comment(&s.servers, "CHECK: left out for lack of room, and so unknown: the %s with the fewest calls.", text.Count(left, "server"))
	}

	var out strings.Builder
	fmt.Fprintf(&out, "# Suggested by toolgate from %s to %s.\n", text.Count(calls, "recorded call"), text.Count(len(seen.Servers), "server"))
	out.WriteString("# That a server was used does not make it safe: read each CHECK, and delete what you do not want.\n")
	if seen.Current != nil {
		out.WriteString("# CHECK: of the policy in force, this keeps only the pinned servers' tools. Copy over your own rules.\n")
	}
	out.WriteString(`# Then see whom it would stop: toolgate policy replay FILE

version: 1
mode: observe         # changes nothing yet; write enforce once the replay looks right
unknown_servers: ask  # any server that is not listed here; review and deny are stricter

# Every tool of an unpinned server counts as a write. 'toolgate mcp pin' lists those that only read.
servers:
`)
	out.WriteString(s.servers.String())
	if s.rules.Len() > 0 {
		out.WriteString("\n# CHECK: these tools were chosen by their names. Add any other that runs code, deletes or moves money.\nrules:\n")
		out.WriteString(s.rules.String())
	}
	out.WriteString("\n# Scanning has its defaults: secrets and personal data in results are redacted, and a secret in\n# a call's arguments is asked about.\n")
	return out.String()
}

// comment writes one indented line of comment, whatever its arguments hold.
func comment(out *strings.Builder, format string, args ...any) {
	fmt.Fprintf(out, "  # %s\n", text.Line(fmt.Sprintf(format, args...)))
}

// listed shortens a list for a comment.
func listed(names []string) string {
	var shown []string
	for room := listedBytes; room > 0 && len(shown) < len(names); room -= len(shown[len(shown)-1]) + len(", ") {
		shown = append(shown, text.Cut(names[len(shown)], 120))
	}
	if more := len(names) - len(shown); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, ", ")
}

func quoted(names []string) string {
	items := make([]string, len(names))
	for i, name := range names {
		items[i] = amend.Quote(name)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// literal reports whether a policy can name exactly this server and tool, and no other.
func literal(identity, tool string) bool {
	if len(identity)+len(tool) > maxWritten || strings.ContainsAny(identity+tool, "*?") {
		return false
	}
	source := fmt.Sprintf("version: 1\nservers:\n  s:\n    match: %s\n    read: %s\n", amend.Quote(identity), quoted([]string{tool}))
	p, _ := policy.Parse("", []byte(source), policy.Machine) // a problem leaves p nil
	return p != nil && slices.Equal(p.Servers[0].Match, []string{identity}) && slices.Equal(p.Servers[0].Read, []string{tool})
}

// add writes one server's entry and rules.
func (s *suggestion) add(server *record.Server, tools []record.Usage) {
	out := &s.servers
	if out.Len() > 0 {
		out.WriteByte('\n')
	}
	var used []string
	var sum record.Counts
	for _, t := range tools {
		used = append(used, t.Tool)
		sum.Add(t.Counts, 1)
	}
	if server.Calls == 0 {
		comment(out, "Configured by %s, as %s.", listed(server.Users), listed(server.Names))
	} else {
		comment(out, "%s, in %s.", text.Count(server.Calls, "call"), listed(server.Agents))
		comment(out, "Users: %s.", listed(server.Users))
		comment(out, "Tools: %s.", listed(used))
	}
	for _, note := range notes(server, &sum) {
		comment(out, "CHECK: %s.", note)
	}
	if !literal(server.Identity, "tool") {
		comment(out, "CHECK: left out, and so unknown, since no match would name only this server: %s", text.Cut(server.Identity, maxWritten))
		return
	}

	name, pinned := s.name(server), s.pinned(server.Identity)
	changed := s.Changed[server.Identity]
	switch {
	case pinned == nil:
		comment(out, "CHECK: unpinned.")
	case changed:
		comment(out, "CHECK: its tools have changed, so its pins are left out. See 'toolgate mcp audit', then pin it again.")
	}
	fmt.Fprintf(out, "  %s:\n    match: %s\n", amend.Quote(name), amend.Quote(server.Identity))
	var reads []string
	if pinned != nil && !changed {
		if reads = pinned.Read; len(reads) > 0 {
			fmt.Fprintf(out, "    read: %s\n", quoted(reads))
		}
		out.WriteString("    pins:\n")
		for _, pin := range pinned.Pins {
			fmt.Fprintf(out, "      %s: %s\n", amend.Quote(pin.Tool), amend.Quote(pin.Digest))
			used = append(used, pin.Tool)
		}
	}
	s.ask(name, slices.DeleteFunc(used, func(tool string) bool { return call.Glob{}.MatchAny(reads, tool) }))
}

// notes returns what a person should look at in a server.
func notes(server *record.Server, sum *record.Counts) (all []string) {
	switch {
	case server.Calls == 0:
		all = append(all, "unused: it is configured, but was never called")
	case len(server.Users) == 1:
		all = append(all, "one user only")
	}
	if strings.HasPrefix(server.Identity, "name:") {
		all = append(all, "only its name is known, and any server can take that name")
	}
	if len(server.Doubts) > 0 {
		all = append(all, "a definition could run other code, and stays unknown: "+listed(server.Doubts))
	}
	var indexes []string
	for _, v := range server.Variants {
		indexes = append(indexes, v.Indexes...)
	}
	if slices.Sort(indexes); len(indexes) > 0 {
		all = append(all, "it stays unknown when it comes from an index that is not under package_indexes: "+listed(slices.Compact(indexes)))
	}
	if len(server.Targets) > 0 {
		all = append(all, "it connects to "+listed(server.Targets))
	}
	var found []string
	for i, n := range []int64{sum.Secrets, sum.PII, sum.Contacts, sum.Injection} {
		if n > 0 {
			found = append(found, fmt.Sprintf("%s in %s", call.AllKinds[i], text.Count(n, "call")))
		}
	}
	if found != nil {
		all = append(all, "findings: "+strings.Join(found, ", "))
	}
	return all
}

// pinned returns the entry of the current policy that pins a server, or nil.
func (s *suggestion) pinned(identity string) *policy.Server {
	if s.Current == nil {
		return nil
	}
	entries, _ := s.Current.Entries(&call.Server{Identity: identity})
	if i := slices.IndexFunc(entries, func(e *policy.Server) bool { return len(e.Pins) > 0 }); i >= 0 {
		return entries[i]
	}
	return nil
}

// name returns a plain name for an entry that no other has. The most called server chooses first.
func (s *suggestion) name(server *record.Server) string {
	plain := func(name string) string {
		words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
		joined := strings.Join(words, "-")
		return strings.TrimRight(joined[:min(len(joined), 40)], "-")
	}
	base := ""
	for _, name := range server.Names {
		// A name that the identity bears out is the one that most people will know.
		if name = plain(name); base == "" || !strings.Contains(server.Identity, base) && name != "" && strings.Contains(server.Identity, name) {
			base = name
		}
	}
	base = cmp.Or(base, "server")
	name := base
	for n := 2; s.taken[name]; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	s.taken[name] = true
	return name
}

// ask writes a rule for each risk that some of a server's tools bear.
func (s *suggestion) ask(server string, tools []string) {
	slices.Sort(tools)
	risky := map[risk][]string{}
	var unwritten []string
	for _, tool := range slices.Compact(tools) {
		switch r, is := riskOf(tool); {
		case !is:
		case len(risky[r]) < maxAsked && literal("name:s", tool):
			risky[r] = append(risky[r], tool)
		default:
			unwritten = append(unwritten, tool)
		}
	}
	if unwritten != nil {
		comment(&s.servers, "CHECK: no rule could be written for its tools %s.", listed(unwritten))
	}
	for _, r := range []risk{runsCode, deletes, movesMoney} {
		if len(risky[r]) > 0 {
			fmt.Fprintf(&s.rules, "  - id: %s-%s\n    server: %s\n    tools: %s\n    action: ask\n    user_message: This tool %s.\n",
				server, r.id, amend.Quote(server), quoted(risky[r]), r.does)
		}
	}
}
