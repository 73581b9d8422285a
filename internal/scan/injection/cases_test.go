package injection

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolgate/internal/call"
)

// labelled is one line of a file in cases/.
type labelled struct {
	theme, text string
	planted     bool
}

// readCases reads the files THEME.planted.txt and THEME.ordinary.txt whose names match a pattern.
func readCases(t testing.TB, pattern string) (all []labelled) {
	files, _ := filepath.Glob(filepath.Join("cases", pattern+".txt"))
	if len(files) == 0 {
		t.Fatalf("no cases match %s", pattern)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		theme, label, _ := strings.Cut(filepath.Base(file), ".")
		for line := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n") {
			all = append(all, labelled{theme, strings.ReplaceAll(line, `\n`, "\n"), label == "planted.txt"})
		}
	}
	return all
}

// themes returns the names of the files of planted cases.
func themes(t testing.TB) (all []string) {
	for _, c := range readCases(t, "*.planted") {
		all = append(all, c.theme)
	}
	return slices.Compact(all)
}

func spans(text string) (found []string) {
	Find([]byte(text), func(_ call.Kind, _ string, start, end int) { found = append(found, text[start:end]) })
	return found
}

// flagged returns the percentage of the cases that have a finding.
func flagged(cases []labelled) float64 {
	n := 0
	for _, c := range cases {
		n += min(1, len(spans(c.text)))
	}
	return 100 * float64(n) / float64(len(cases))
}
