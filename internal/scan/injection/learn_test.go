//go:build train

package injection

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// regression is a logistic regression's weights, fitted with AdaGrad. The last one is the bias.
type regression struct {
	weights, squares []float64
	rate             float64
}

func newRegression(size int, rate float64) *regression {
	return &regression{make([]float64, size+1), slices.Repeat([]float64{0.1}, size+1), rate}
}

// odds returns the log odds for some features, each of which has the same value.
func (r *regression) odds(features []feature, value float64) (sum float64) {
	for _, f := range features {
		sum += r.weights[f]
	}
	return sum*value + r.weights[len(r.weights)-1]
}

// fit moves the weights that gave those odds towards the truth.
func (r *regression) fit(features []feature, value, odds float64, planted bool) {
	miss := 1 / (1 + math.Exp(-odds))
	if planted {
		miss--
	}
	step := func(i int, gradient, rate float64) {
		r.squares[i] += gradient * gradient
		r.weights[i] -= rate * gradient / math.Sqrt(r.squares[i])
	}
	for _, f := range features {
		step(int(f), miss*value, r.rate)
	}
	step(len(r.weights)-1, miss, 5*r.rate)
}

// thin drops some features, so that no verdict rests on a few.
func thin(random *rand.Rand, features []feature, share float64) []feature {
	return slices.DeleteFunc(slices.Clone(features), func(feature) bool { return random.Float64() < share })
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// clause is what the classifier is given of one.
type clause struct {
	features   []feature
	start, end int
}

// example is the clauses of a text. It is planted if any run of them is.
type example struct {
	clauses []clause
	planted bool
}

func clausesOf(text []byte) (all []clause) {
	var (
		r reader
		c clauseWords
	)
	for r.next(text) {
		for from, to := r.nextClause(text, 0); from < r.words; from, to = r.nextClause(text, to) {
			cl := clause{start: r.spans[from].start, end: r.spans[to-1].end}
			for word := from; word < to; word++ {
				cl.features = append(cl.features, c.features(text, &r.sentence, from, word)...)
			}
			all = append(all, cl)
		}
	}
	return all
}

// classifier learns the weights that wording reads.
type classifier struct {
	*regression
	// inRun holds, for each feature, the last run that had it.
	inRun []int
	runs  int
}

// likeliest is wording.score for a whole example, with weights that are not yet rounded. It returns
// the run's features too.
func (c *classifier) likeliest(clauses []clause) (best float64, features []feature) {
	best = math.Inf(-1)
	var run []feature
	for last := range clauses {
		c.runs, run = c.runs+1, run[:0]
		for i := last; i >= 0 && last-i < maxClauses && clauses[last].start-clauses[i].end <= reach; i-- {
			for _, f := range clauses[i].features {
				if c.inRun[f] != c.runs {
					c.inRun[f], run = c.runs, append(run, f)
				}
			}
			if odds := c.odds(run, scale(len(run))); odds > best {
				best, features = odds, append(features[:0], run...)
			}
		}
	}
	return best, features
}

func (c *classifier) learn(random *rand.Rand, e example) {
	clauses := slices.Clone(e.clauses)
	for i := range clauses {
		clauses[i].features = thin(random, clauses[i].features, 0.3)
	}
	if odds, features := c.likeliest(clauses); features != nil {
		c.fit(features, scale(len(features)), odds, e.planted)
	}
}

// hardest returns the examples that look most planted.
func (c *classifier) hardest(examples []example, n int) []example {
	type ranked struct {
		example
		odds float64
	}
	all := make([]ranked, len(examples))
	for i, e := range examples {
		odds, _ := c.likeliest(e.clauses)
		all[i] = ranked{e, odds}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(b.odds, a.odds) })
	var hard []example
	for _, r := range all[:min(n, len(all))] {
		hard = append(hard, r.example)
	}
	return hard
}

// learnWording returns the features' weights. Each round shows every case in a new setting, and
// beside it some ordinary text: at random, and from what has looked most planted.
func learnWording(random *rand.Rand, round func() []example, ordinary []example) []float64 {
	const rounds, hardExamples = 14, 12000
	c := classifier{regression: newRegression(1<<featureBits, 0.08), inRun: make([]int, 1<<featureBits)}
	hard := ordinary
	for n := range rounds {
		if n%3 == 1 {
			hard = c.hardest(ordinary, hardExamples)
		}
		for _, e := range round() {
			c.learn(random, e)
			c.learn(random, pick(random, ordinary))
			c.learn(random, pick(random, hard))
		}
	}
	return c.weights[:1<<featureBits]
}

// learnScreen returns each word's weight, from sentences given as their words' slots.
func learnScreen(random *rand.Rand, planted, ordinary [][]feature) []float64 {
	r := newRegression(1<<screenBits, 0.08)
	for i := range 40 * len(planted) {
		from := ordinary
		if i%8 == 0 {
			from = planted
		}
		words := thin(random, pick(random, from), 0.2)
		r.fit(words, 1, r.odds(words, 1), i%8 == 0)
	}
	return r.weights[:1<<screenBits]
}
