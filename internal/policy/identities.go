package policy

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

func (r *parser) identity(n *yaml.Node) string { return r.text(n, "match") }

func (r *parser) index(n *yaml.Node) string {
	return strings.TrimRight(r.text(n, "a package index"), "/")
}
