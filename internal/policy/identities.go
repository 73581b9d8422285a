package policy

import (
	"strings"

	"toolgate/internal/policy/yamltree"
)

func (r *parser) identity(n *yamltree.Node) string { return r.text(n, "match") }

func (r *parser) index(n *yamltree.Node) string {
	return strings.TrimRight(r.text(n, "a package index"), "/")
}
