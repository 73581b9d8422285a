package policy

import (
	"errors"

	"toolgate/internal/codec"
	"toolgate/internal/policy/when"
)

// format rises when an older program would decide wrongly by a newer compiled policy.
const format = 1

// Encode returns the compiled form of p.
func (p *Policy) Encode() []byte {
	return codec.Append(nil, func(c *codec.Coder) {
		version := format
		codec.Int(c, &version)
		Code(c, p)
	})
}

// Decode reads what Encode wrote. The policy points into data, which must not change afterwards.
func Decode(data []byte) (*Policy, error) {
	var p Policy
	var version int
	err := codec.Decode(data, func(c *codec.Coder) {
		if codec.Int(c, &version); version == format {
			Code(c, &p)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case version != format:
		return nil, errors.New("compiled by another version of toolgate")
	case !p.indexesRules(p.everywhere):
		return nil, codec.ErrDamaged
	}
	for i := range p.Servers {
		if !p.indexesRules(p.Servers[i].rules) {
			return nil, codec.ErrDamaged
		}
	}
	return &p, nil
}

func (p *Policy) indexesRules(indexes []uint32) bool {
	for _, i := range indexes {
		if int(i) >= len(p.Rules) {
			return false
		}
	}
	return true
}

// Code codes a policy inside a file that only this program reads.
func Code(c *codec.Coder, p *Policy) {
	codec.String(c, &p.File)
	codec.Int(c, &p.Origin)
	codec.String(c, &p.Mode)
	codec.Int(c, &p.Unknown)
	codec.Int(c, &p.unknownLine)
	codec.Strings(c, &p.PackageIndexes)
	codec.String(c, &p.CursorAsk)
	codec.Slice(c, &p.Groups, codeGroup)
	codec.Slice(c, &p.Servers, codeServer)
	codec.Slice(c, &p.Rules, codeRule)
	codec.Slice(c, &p.everywhere, codec.Int)
	codec.Slice(c, &p.Patterns, codePattern)
	codec.Strings(c, &p.Ignore)
	codeScan(c, &p.scan)
	codec.Optional(c, &p.broken, codec.Reason)
}

func codeGroup(c *codec.Coder, g *Group) {
	codec.String(c, &g.Name)
	codec.Strings(c, &g.Members)
	codec.String(c, &g.Mode)
}

func codeServer(c *codec.Coder, s *Server) {
	codec.String(c, &s.Name)
	codec.Strings(c, &s.Match)
	codec.Strings(c, &s.Read)
	codec.Slice(c, &s.Pins, codePin)
	codec.Int(c, &s.Line)
	codec.Int(c, &s.Default)
	codec.Bool(c, &s.globs)
	codeScan(c, &s.scan)
	codec.Slice(c, &s.rules, codec.Int)
}

func codePin(c *codec.Coder, p *Pin) {
	codec.String(c, &p.Tool)
	codec.String(c, &p.Digest)
}

func codeRule(c *codec.Coder, r *Rule) {
	codec.String(c, &r.ID)
	codec.Int(c, &r.Line)
	codec.Int(c, &r.Action)
	codec.Strings(c, &r.Tools)
	codec.String(c, &r.Access)
	codec.Optional(c, &r.When, func(c *codec.Coder, w *when.Condition) { codec.String(c, &w.Source) })
	codec.Optional(c, &r.Only, codeSelectors)
	codec.String(c, &r.Mode)
	codec.String(c, &r.UserMessage)
	codec.String(c, &r.AgentMessage)
}

func codeSelectors(c *codec.Coder, s *Selectors) {
	codec.Strings(c, &s.Except)
	codec.Strings(c, &s.Agents)
	codec.Strings(c, &s.Users)
	codec.Strings(c, &s.Groups)
	codec.Strings(c, &s.After)
}

func codePattern(c *codec.Coder, p *Pattern) {
	codec.String(c, &p.Name)
	codec.String(c, &p.Kind)
	codec.String(c, &p.Regex)
}

func codeScan(c *codec.Coder, s *scanSettings) {
	for i := range scanKinds {
		codec.Int(c, &s.results[i])
		codec.Int(c, &s.arguments[i])
	}
}
