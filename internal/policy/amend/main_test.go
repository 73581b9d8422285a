package amend_test

import (
	"flag"
	"testing"
)

// TestMain makes the property tests repeatable. -rapid.seed=0 draws a new seed.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // rapid declares the flag
	m.Run()
}
