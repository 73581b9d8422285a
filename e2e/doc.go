// Package e2e tests the built programs from outside. Tests named TestReal need the build tag "real"
// and the agents, servers and browser of 'make test-real'.
package e2e
