//go:build real && linux

package bench

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/internal/call"
	"toolgate/internal/policy"
)

// largePolicy has 200 rules over 100 servers.
func largePolicy() string { return policyOver(100) }

// policyOver has two rules for each of so many servers.
func policyOver(count int) string {
	var servers, rules strings.Builder
	for i := range count {
		fmt.Fprintf(&servers, "  s%d: {match: [https://mcp%[1]d.example.com/mcp, 'npm:@example/s%[1]d'], read: [list_*, get_*]}\n", i)
		fmt.Fprintf(&rules, "  - {server: s%d, access: write, action: ask}\n", i)
		fmt.Fprintf(&rules, "  - {server: s%d, tools: [refund], when: args.amount > 500, action: deny}\n", i)
	}
	return "version: 1\nservers:\n" + servers.String() + "rules:\n" + rules.String()
}

// BenchmarkDecide decides warm, on all cores, by the large policy.
func BenchmarkDecide(b *testing.B) {
	p, problems := policy.Parse("policy.yaml", []byte(largePolicy()), policy.Machine)
	if p == nil {
		b.Fatal(problems)
	}
	for _, k := range []struct {
		name, tool string
		want       call.Action
	}{{"no rule matches", "get_charge", call.Allow}, {"a rule matches", "update", call.Ask}, {"a condition reads the arguments", "refund", call.Deny}} {
		c := &call.Call{
			Readings:  []call.Reading{{Server: call.Server{Identity: "https://mcp77.example.com/mcp"}, Tool: k.tool}},
			Arguments: []byte(`{"charge":"ch_123","amount":600,"reason":"duplicate"}`),
		}
		const each = 300_000
		var workers sync.WaitGroup
		cores, start := runtime.GOMAXPROCS(0), time.Now()
		for range cores {
			workers.Go(func() {
				for range each {
					if v := (policy.Set{p}).Decide(c); v.Applied != k.want {
						b.Errorf("%s: got %s, want %s", k.name, v.Applied, k.want)
						return
					}
				}
			})
		}
		workers.Wait()
		fmt.Printf("  %-52s %9.0f calls/s on %d cores\n", k.name, float64(each*cores)/time.Since(start).Seconds(), cores)
	}
}
