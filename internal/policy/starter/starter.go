// Package starter holds the files that a person starts a policy from.
package starter

import _ "embed"

// Policy is a commented policy that is safe to apply as it is.
//
//go:embed policy.yaml
var Policy string

// Tests are examples that Policy passes.
//
//go:embed policy.test.yaml
var Tests string

// Schema is the JSON Schema of a policy, for editors.
//
//go:embed policy.schema.json
var Schema string
