//go:build real && linux

package bench

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// step is one command or request of a script, which is run several times over and so must end as it
// began. Its texts may hold $round, an organisation's vars, and the $id, $token and $version of the
// latest JSON answer that had one.
type step struct {
	// line is a command's arguments, or a request's method and address.
	line string
	// input is the standard input or the body. want must be in the answer.
	input, want string
}

// runner takes a step, and returns the answer and how long it took.
type runner func(step) (string, time.Duration)

// world is where a script runs, at one size.
type world struct {
	vars map[string]string
	run  runner
}

var remembered = regexp.MustCompile(`"(id|token|version)":"?([\w-]+)`)

func (w world) take(b *testing.B, s step, round int) time.Duration {
	w.vars["round"] = fmt.Sprint(round)
	fillIn := func(text string) string { return os.Expand(text, func(name string) string { return w.vars[name] }) }
	answer, took := w.run(step{line: fillIn(s.line), input: strings.ReplaceAll(fillIn(s.input), "ROUND", fmt.Sprint(round))})
	if !strings.Contains(answer, fillIn(s.want)) {
		b.Fatalf("%s answered %.500q, want %q", s.line, answer, s.want)
	}
	if strings.Count(answer, "\n") <= 1 && strings.HasPrefix(answer, "{") {
		for _, found := range slices.Backward(remembered.FindAllStringSubmatch(answer[:min(len(answer), 500)], -1)) {
			w.vars[found[1]] = found[2]
		}
	}
	return took
}

// grow runs a script in a world of the usual size and one of ten times it, in turns with the limit.
// It prints each step's medians, and how they compare with each other and with the limit.
func grow(b *testing.B, rounds int, script []step, limitName string, limit func() time.Duration, worlds [2]world) {
	var limits []time.Duration
	times := make([][2][]time.Duration, len(script))
	for round := 1; round <= rounds; round++ {
		for n, s := range script {
			limits = append(limits, limit())
			for i, w := range worlds {
				times[n][i] = append(times[n][i], w.take(b, s, round))
			}
		}
	}
	least := millis(quantile(limits, 0.5))
	fmt.Printf("  %-78s %9s %9s %7s  against %s, %.2f ms\n", "median ms", "usual", "10×", "growth", limitName, least)
	var steepest float64
	for n, s := range script {
		usual, large := millis(quantile(times[n][0], 0.5)), millis(quantile(times[n][1], 0.5))
		steepest = max(steepest, large/usual)
		fmt.Printf("  %-78s %9.2f %9.2f %6.1f× %8.1f× %8.1f×\n", s.line, usual, large, large/usual, usual/least, large/least)
	}
	fmt.Printf("  steepest growth %.1f× (aim: 10)\n", steepest)
}
