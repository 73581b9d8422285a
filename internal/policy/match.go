package policy

import (
	"slices"
	"strings"
	"unicode/utf8"

	"toolgate/internal/call"
)

// glob matches names against patterns in which * is any text and ? is any one character.
type glob struct {
	// fold ignores letter case and what spelling loses.
	fold     bool
	spelling call.Spelling
	// open says that the name may go on, and that any continuation will do.
	open bool
}

func (g glob) match(pattern, name string) bool {
	star, resume := -1, 0
	p, n := 0, 0
	for n < len(name) {
		want, wantSize := utf8.DecodeRuneInString(pattern[p:])
		got, gotSize := utf8.DecodeRuneInString(name[n:])
		switch {
		case want == '*':
			p++
			star, resume = p, n
		case wantSize > 0 && (want == got || want == '?' || g.fold && g.spelling.Fold(want) == g.spelling.Fold(got)):
			p, n = p+wantSize, n+gotSize
		case star < 0:
			return false
		default:
			_, size := utf8.DecodeRuneInString(name[resume:])
			resume += size
			p, n = star, resume
		}
	}
	return g.open || strings.Trim(pattern[p:], "*") == ""
}

func (g glob) matchAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return g.match(pattern, name) })
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?") }

func matchesUser(patterns []string, user string) bool {
	return glob{fold: true}.matchAny(patterns, user)
}

// couldName reports whether the tool that the agent means may be one of patterns.
func couldName(patterns []string, r *call.Reading) bool {
	return glob{fold: true, spelling: r.Spelling, open: r.Cut}.matchAny(patterns, r.Tool)
}

// surelyNames reports whether the tool is one of patterns beyond doubt. The entry may be nil.
func surelyNames(patterns []string, r *call.Reading, entry *Server) bool {
	if r.Cut {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			return strings.HasSuffix(pattern, "*") && glob{}.match(pattern, r.Tool)
		})
	}
	return len(patterns) > 0 && (glob{}.matchAny(patterns, r.Tool) || glob{}.matchAny(patterns, entry.realName(r)))
}

// realName returns the one pinned tool that the agent would send as r.Tool, else r.Tool.
func (s *Server) realName(r *call.Reading) string {
	if s == nil || r.Spelling == call.Exact || r.Cut {
		return r.Tool
	}
	name, found := r.Tool, false
	for _, pin := range s.Pins {
		if r.Spelling.Encode(pin.Tool) != r.Tool {
			continue
		}
		if found {
			return r.Tool
		}
		name, found = pin.Tool, true
	}
	return name
}

func (s *Server) matches(identity string) bool {
	if !s.globs {
		return slices.Contains(s.Match, identity)
	}
	return slices.ContainsFunc(s.Match, func(pattern string) bool { return matchIdentity(pattern, identity) })
}

// matchIdentity matches a host and a path apart, so that a wildcard in a host stays in the host.
func matchIdentity(pattern, identity string) bool {
	scheme, host, path := splitHost(pattern)
	if scheme == "" || host == "*" {
		return glob{}.match(pattern, identity)
	}
	gotScheme, gotHost, gotPath := splitHost(identity)
	if scheme != gotScheme || !(glob{}).match(host, gotHost) {
		return false
	}
	return path == "" && strings.HasSuffix(host, "*") || glob{}.match(path, gotPath)
}

// splitHost takes apart a URL or an image name. The scheme is empty for any other identity.
func splitHost(identity string) (scheme, host, path string) {
	for _, scheme := range [...]string{"https://", "http://", "wss://", "ws://", "oci:"} {
		if rest, ok := strings.CutPrefix(identity, scheme); ok {
			host, path, _ = strings.Cut(rest, "/")
			return scheme, host, path
		}
	}
	return "", "", ""
}

// entries appends the entries that match a server, and reports whether they vouch for it. If they
// do not, it only resembles them.
func (p *Policy) entries(dst []*Server, s *call.Server) (_ []*Server, known bool) {
	for i := range p.Servers {
		if p.Servers[i].matches(s.Identity) {
			dst = append(dst, &p.Servers[i])
		}
	}
	return dst, len(dst) > 0 && !s.Unnamed && len(s.Doubts) == 0 && p.trustsIndexes(s)
}

func (p *Policy) trustsIndexes(s *call.Server) bool {
	if p.Origin != Machine && p.PackageIndexes == nil {
		return true
	}
	for _, index := range s.Indexes {
		if !slices.ContainsFunc(p.PackageIndexes, func(listed string) bool { return matchIdentity(listed, index) }) {
			return false
		}
	}
	return true
}
