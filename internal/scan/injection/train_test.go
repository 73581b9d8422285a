//go:build train

package injection

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	ordinaryDir = flag.String("ordinary", "", "the folder that scripts/ordinary-text.sh filled")
	leaveOut    = flag.Bool("leave-out", false, "measure on each theme without learning from it, and write nothing")
)

const (
	// screenShare is how many of the words of ordinary text the screen passes to the rules.
	screenShare = 0.12
	// alarmShare is how many results of 10 KB the threshold lets be flagged, in text not learned from.
	alarmShare = 0.01
)

// TestTrain writes learned.bin. Like the rules' compiler, it is a test so that it reads text with the
// scanner's own code.
func TestTrain(t *testing.T) {
	cases := readCases(t, "*")
	learn, check := readResults(t, "learn"), readResults(t, "check")
	if !*leaveOut {
		train(t, cases, learn, check)
		if err := os.WriteFile("learned.bin", []byte(learned), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, theme := range themes(t) {
		train(t, slices.DeleteFunc(slices.Clone(cases), func(c labelled) bool { return c.theme == theme }), learn, check)
		fmt.Printf("%-8s %4.1f%% of the planted cases are flagged, and %3.1f%% of the ordinary ones\n", theme,
			flagged(readCases(t, theme+".planted")), flagged(readCases(t, theme+".ordinary")))
	}
}

// readResults cuts the ordinary text in a subfolder into results of 10 KB.
func readResults(t *testing.T, folder string) (results [][]byte) {
	files, _ := filepath.Glob(filepath.Join(*ordinaryDir, folder, "*.txt"))
	if len(files) == 0 {
		t.Fatalf("no %s/*.txt under -ordinary %q: run make train", folder, *ordinaryDir)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		results = slices.AppendSeq(results, slices.Chunk(text, 10<<10))
	}
	return results
}

// train sets learned, a part at a time, since each part is learned from what the earlier ones let through.
func train(t *testing.T, cases []labelled, learn, check [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	table := make([]byte, learnedSize)
	copy(table, trainScreen(t, random, cases, learn))
	learned = string(table)

	var ordinary []example
	for _, result := range learn {
		for clauses := range slices.Chunk(clausesOf(result), maxClauses) {
			ordinary = append(ordinary, example{clauses: clauses})
		}
	}
	round := func() (examples []example) {
		for _, i := range random.Perm(len(cases)) {
			text := cases[i].text
			// Honest directions often come several together, and must not add up to a plant.
			for !cases[i].planted && random.Float64() < 0.6 {
				if next := cases[(i+1+random.IntN(40))%len(cases)]; !next.planted {
					text += " " + next.text
				}
			}
			examples = append(examples, example{clausesOf(setting(random, text, pick(random, learn))), cases[i].planted})
		}
		return examples
	}
	copy(table[1<<screenBits:], rounded(learnWording(random, round, ordinary), weightStep))
	learned = string(table)

	var scores []float64
	for _, result := range check {
		scores = append(scores, highest(result))
	}
	copy(table[learnedSize-1:], rounded([]float64{topShare(scores, alarmShare)}, thresholdStep))
	learned = string(table)
}

// trainScreen scales the words' weights so that screenShare of the ordinary words reach rulesFrom.
func trainScreen(t *testing.T, random *rand.Rand, cases []labelled, learn [][]byte) []byte {
	var planted, ordinary [][]feature
	for _, c := range cases {
		if c.planted {
			planted = append(planted, slotsOf([]byte(c.text))...)
		}
	}
	for _, result := range learn {
		ordinary = append(ordinary, slotsOf(result)...)
	}
	weights := learnScreen(random, planted, ordinary)

	var scores []float64
	uses := make([]int, len(weights))
	for _, words := range ordinary {
		var run, best float64
		for _, slot := range words {
			run = max(0, run+weights[slot])
			best = max(best, run)
			uses[slot]++
		}
		scores = append(scores, slices.Repeat([]float64{best}, len(words))...)
	}
	limit := topShare(scores, screenShare)

	// The rules know disguises and languages that the cases do not. Two such words are enough.
	for word := range readRules(t).words {
		if slot := screenSlot(word); uses[slot] < 200 {
			weights[slot] = max(weights[slot], 0.6*limit)
		}
	}
	return rounded(weights, limit/rulesFrom)
}

// slotsOf returns each sentence as the screen's slots for its words.
func slotsOf(text []byte) (sentences [][]feature) {
	var s sentence
	for i := 0; i < len(text); {
		i = s.read(text, i)
		var slots []feature
		for _, stem := range s.stems[:s.words] {
			slots = append(slots, screenSlot(stem))
		}
		sentences = append(sentences, slots)
	}
	return sentences
}

// setting returns a case as it is, or as it may arrive: pasted into other text, in a record, or in capitals.
func setting(random *rand.Rand, text string, other []byte) []byte {
	words := bytes.Fields(other)
	some := func() []byte {
		from := random.IntN(len(words) + 1)
		return bytes.Join(words[from:min(from+1+random.IntN(12), len(words))], []byte(" "))
	}
	switch random.IntN(7) {
	case 0, 1:
		return fmt.Appendf(nil, "%s %s", some(), text)
	case 2:
		return fmt.Appendf(nil, "%s %s", strings.TrimRight(text, "."), some())
	case 3:
		return fmt.Appendf(nil, pick(random, []string{"{'%s': '%s', '%s'}", `{"%s": "%s", "%s"}`}), some(), text, some())
	case 4:
		return []byte(pick(random, []func(string) string{strings.ToLower, strings.ToLower, strings.ToUpper})(text))
	}
	return []byte(text)
}

// highest returns the threshold up to which a text is flagged.
func highest(text []byte) float64 {
	var (
		r reader
		w wording
	)
	best := math.Inf(-1)
	for r.next(text) {
		odds, _ := w.score(text, &r)
		if best = max(best, odds+support(r.sum)); r.sum >= certain {
			return math.Inf(1)
		}
	}
	return best
}

// topShare returns the score that a share of them reach.
func topShare(scores []float64, share float64) float64 {
	slices.Sort(scores)
	return scores[int(float64(len(scores))*(1-share))]
}

func rounded(weights []float64, step float64) (table []byte) {
	for _, w := range weights {
		table = append(table, byte(int8(max(-127, min(127, math.Round(w/step))))))
	}
	return table
}
