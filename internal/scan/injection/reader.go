package injection

// Most text needs no close look. The screen, which costs one look-up a word, picks the sentences that
// the rules read (about a ninth of ordinary text) and the clauses that the classifier does.
const (
	screenBits = 17
	// rulesFrom is the screen's score from which the rules read a sentence.
	rulesFrom = 40
	// wordingFrom is the score from which the classifier reads a clause, and wordingNearFrom the same
	// where the rules have found something.
	wordingFrom, wordingNearFrom = 50, 15
)

func screenSlot(stem uint64) feature { return feature(stem >> (64 - screenBits)) }

// screen scores the most suspect stretch of some words.
func screen(stems []uint64) (best int) {
	table, run := learned[:1<<screenBits], 0
	for _, stem := range stems {
		run = max(0, run+int(int8(table[screenSlot(stem)])))
		best = max(best, run)
	}
	return best
}

// reader goes through the sentences that are worth a close look, with what the rules make of each.
type reader struct {
	sentence
	evidence
	rest, clausesFrom int
}

func (r *reader) next(text []byte) bool {
	for r.rest < len(text) {
		if r.rest = r.read(text, r.rest); r.words == 0 {
			continue
		}
		suspicion, nearby := screen(r.stems[:r.words]), r.start() < r.expires
		if suspicion < rulesFrom && !nearby && !r.unusual {
			continue
		}
		r.findPhrases(text)
		found, ok := r.weigh(text, nearby)
		r.gather(&found, ok, r.start(), r.end)
		if nearby || r.weight >= naming {
			r.clausesFrom = wordingNearFrom
			return true
		}
		if r.clausesFrom = wordingFrom; suspicion >= wordingFrom {
			return true
		}
	}
	return false
}

// nextClause returns the sentence's first clause, at or after a word, that the classifier is to read.
func (r *reader) nextClause(text []byte, word int) (from, to int) {
	for from = word; from < r.words; from = to {
		if to = r.clauseEnd(text, from); screen(r.stems[from:to]) >= r.clausesFrom {
			break
		}
	}
	return from, to
}
