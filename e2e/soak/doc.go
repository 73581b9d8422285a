// Package soak runs hooks, proxies and a gateway together while their processes are killed at random.
package soak
