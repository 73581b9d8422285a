package policy_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"toolgate/internal/policy"
)

// The manual's policies must have no problems, and its tests must pass on the first of them.
func TestTheManualsExamplesHold(t *testing.T) {
	page, err := os.ReadFile("../../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	first, ran := compile(t, blocks[0][1], policy.Machine), 0
	for _, block := range blocks {
		var examples []policy.Example
		var problems policy.Problems
		switch src := block[1]; {
		case strings.HasPrefix(src, "tests:"):
			examples, problems = first.ParseExamples("manual", []byte(src))
		case strings.HasPrefix(src, "version:"):
			_, problems = policy.Parse("manual", []byte(src), policy.Machine)
		default:
			_, problems = policy.Parse("manual", []byte(src), policy.Repository)
		}
		if problems != nil {
			t.Errorf("%v in\n%s", problems, block[1])
		}
		for _, e := range examples {
			ran++
			if v := (policy.Set{first}).Decide(&e.Call); !e.Passes(&v) {
				t.Errorf("%s: got %s", e.Name, summary(v))
			}
		}
	}
	if ran == 0 {
		t.Error("the manual shows no test")
	}
}
