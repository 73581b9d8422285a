package injection

import (
	_ "embed"
	"math"
)

// learned is what training leaves, a signed byte each: the screen's weight for each word, the
// classifier's for each feature, and the threshold.
//
//go:embed learned.bin
var learned string

const (
	learnedSize = 1<<screenBits + 1<<featureBits + 1
	// These are the steps, in log odds, of a feature's weight and of the threshold.
	weightStep    = 1.0 / 64
	thresholdStep = 1.0 / 8
	// maxClauses is how many neighbouring clauses are scored together.
	maxClauses = 5
)

func weightOf(f feature) int32 { return int32(int8(learned[1<<screenBits+f])) }
func threshold() float64       { return float64(int8(learned[learnedSize-1])) * thresholdStep }

// support is what the sum of the rules' weights adds to the classifier's log odds.
func support(sum int) float64 { return 0.3 * float64(sum) }

// scale keeps a long passage from scoring high by its length alone.
func scale(features int) float64 { return math.Sqrt(150 / float64(features+80)) }

// wording scores runs of neighbouring clauses. A feature counts once in a run. Runs grow backwards
// from the latest clause, so a feature's weight is kept in the last clause that has it.
type wording struct {
	clauseWords
	clauses [maxClauses]struct {
		weight, features int32
		start, end       int
	}
	// serial numbers the clauses from 1.
	serial uint32
	latest [1024]struct {
		feature feature
		serial  uint32
	}
}

// score returns the log odds, but for a constant, of the likeliest run that ends in the sentence, and where it starts.
func (w *wording) score(text []byte, r *reader) (best float64, start int) {
	best, start = math.Inf(-1), r.start()
	for from, to := r.nextClause(text, 0); from < r.words; from, to = r.nextClause(text, to) {
		w.add(text, &r.sentence, from, to)
		var weight, features int32
		for n := w.serial; n > 0 && w.serial-n < maxClauses; n-- {
			c := &w.clauses[n%maxClauses]
			if r.spans[from].start-c.end > reach {
				break
			}
			weight, features = weight+c.weight, features+c.features
			if score := float64(weight) * weightStep * scale(int(features)); score > best {
				best, start = score, c.start
			}
		}
	}
	return best, start
}

func (w *wording) forget() {
	for i := range w.clauses {
		w.clauses[i].end = -reach - 1
	}
}

func (w *wording) add(text []byte, s *sentence, from, to int) {
	w.serial++
	c := &w.clauses[w.serial%maxClauses]
	c.weight, c.features, c.start, c.end = 0, 0, s.spans[from].start, s.spans[to-1].end
	for word := from; word < to; word++ {
		for _, f := range w.features(text, s, from, word) {
			weight, l := weightOf(f), &w.latest[int(f)%len(w.latest)]
			if l.feature == f && l.serial != 0 && w.serial-l.serial < maxClauses {
				older := &w.clauses[l.serial%maxClauses]
				older.weight, older.features = older.weight-weight, older.features-1
			}
			l.feature, l.serial = f, w.serial
			c.weight, c.features = c.weight+weight, c.features+1
		}
	}
}
