// Package manual holds the README and the docs to the code: their links, command lines and policies,
// the command reference, and the layers of the architecture.
package manual

//go:generate go test -run TestTheReferenceIsCurrent -update
