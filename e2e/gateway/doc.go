// Package gateway tests gateways and laptops together, as processes.
package gateway
