package injection

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"go/format"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write tables.go from the files in rules/")

// The compiler lives in a test so that it hashes phrases with the scanner's own code.
func TestTablesMatchTheRules(t *testing.T) {
	want := readRules(t).source()
	if *update {
		if err := os.WriteFile("tables.go", want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile("tables.go"); !bytes.Equal(got, want) {
		t.Error("tables.go is older than the files in rules/: run go generate")
	}
}

func readRules(t *testing.T) *compiler {
	c := &compiler{T: t, classes: []string{"", "mailbox", "comment"}, phrases: map[uint64]*phrase{}, used: map[class]bool{}, words: map[uint64]bool{}}
	files, _ := filepath.Glob("rules/*.words")
	for _, file := range files {
		c.readWords(file)
	}
	c.readRules("rules/ideas.rules")
	return c
}

type compiler struct {
	*testing.T
	classes    []string
	common     [256]bool
	shortWords [256]int
	used       map[class]bool
	phrases    map[uint64]*phrase
	words      map[uint64]bool // of all the phrases
	ideas      []string
	rules      [256][]rule // by the class that makes them worth trying
	steps      []step
}

type phrase struct {
	classes   classSet
	continues bool
}

func (c *compiler) lines(file string) (lines []string) {
	data, err := os.ReadFile(file)
	if err != nil {
		c.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

func (c *compiler) readWords(file string) {
	for _, line := range c.lines(file) {
		if heading, ok := strings.CutPrefix(line, "["); ok {
			name, rest, _ := strings.Cut(heading, "]")
			if slices.Contains(c.classes, name) || len(c.classes) == len(c.common) {
				c.Fatalf("%s: class %s is a repeat, or one too many", file, name)
			}
			line, c.common[len(c.classes)] = strings.CutPrefix(rest, " common:")
			c.classes = append(c.classes, name)
		}
		for entry := range strings.SplitSeq(line, ",") {
			c.addPhrases("", strings.Fields(entry))
		}
	}
}

// addPhrases adds to the latest class every phrase that the remaining words' alternatives spell.
func (c *compiler) addPhrases(spelled string, words []string) {
	if len(words) > 0 {
		for word := range strings.SplitSeq(words[0], "/") {
			for _, spelling := range spellings(word) {
				c.addPhrases(spelled+" "+spelling, words[1:])
			}
		}
		return
	}
	var (
		p    *phrase
		hash uint64
	)
	for i, text := 0, []byte(spelled); i < len(text); {
		if text[i] < 0x80 && !isLetter(text[i]) && !isDigit(text[i]) {
			i++
			continue
		}
		next, end, kind := unit(text, i)
		if i = end; kind == none {
			continue
		}
		if c.words[next] = true; p != nil {
			p.continues, next = true, mix(hash, next)
		}
		hash = next
		p = cmp.Or(c.phrases[hash], &phrase{})
		c.phrases[hash] = p
	}
	if p != nil {
		p.classes.add(class(len(c.classes) - 1))
		if word := strings.TrimSpace(spelled); len(word) <= 7 && isLetter(word[0]) && !strings.Contains(word, " ") {
			c.shortWords[len(c.classes)-1]++
		}
	}
}

// spellings returns a word, and if it ends in a tilde its disguises: spelled out, in ROT13, and with
// the slips that one inner letter can make.
func spellings(word string) []string {
	word, slips := strings.CutSuffix(word, "~")
	if !slips {
		return []string{word}
	}
	rot13 := strings.Map(func(r rune) rune { return 'a' + (r-'a'+13)%26 }, word)
	all := []string{word, rot13, strings.Join(strings.Split(word, ""), " ")}
	for i := 1; i < len(word)-1; i++ {
		before, letter, after := word[:i], word[i:i+1], word[i+1:]
		all = append(all, before+after, before+letter+letter+after, before+after[:1]+letter+after[1:], before+" "+letter+after)
	}
	return all
}

func (c *compiler) class(name string) class {
	i := slices.Index(c.classes, name)
	if i < 0 {
		c.Fatalf("no class is named %q", name)
	}
	c.used[class(i)] = true
	return class(i)
}

func (c *compiler) readRules(file string) {
	for _, line := range c.lines(file) {
		fields := strings.Fields(line)
		if line[0] == '[' {
			c.ideas = append(c.ideas, strings.Trim(line, "[]"))
			continue
		}
		r := rule{idea: uint8(len(c.ideas) - 1), weight: c.number(fields[0]), first: uint16(len(c.steps))}
		gap := uint8(anywhere)
		for _, field := range fields[1:] {
			switch field[0] {
			case '&':
				gap = anywhere
			case '~':
				gap = c.number(field[1:])
			case '!':
				c.steps = append(c.steps, c.step(field[1:], nowhere))
			default:
				st := c.step(field, gap)
				c.steps, gap = append(c.steps, st), 0
			}
		}
		r.end = uint16(len(c.steps))
		c.file(r)
	}
}

// file lists a rule under the classes of its rarest step that has no common one, else under class 0.
func (c *compiler) file(r rule) {
	var wanted [][]class
	for _, st := range c.steps[r.first:r.end] {
		if st.gap != nowhere {
			wanted = append(wanted, slices.DeleteFunc(st.classes[:], func(cl class) bool { return cl == 0 }))
		}
	}
	slices.SortStableFunc(wanted, func(a, b []class) int { return c.breadth(a) - c.breadth(b) })
	var trigger, choice []class
	for _, classes := range wanted {
		switch {
		case trigger == nil && !slices.ContainsFunc(classes, func(cl class) bool { return c.common[cl] }):
			trigger = classes
		case len(classes) == 1:
			r.needs.add(classes[0])
		case choice == nil:
			choice = classes
		}
	}
	if r.choice = setOf(choice); choice == nil {
		r.choice = setOf(trigger)
		r.choice.addAll(&r.needs)
	}
	if trigger == nil {
		trigger = []class{0}
	}
	for _, cl := range trigger {
		c.rules[cl] = append(c.rules[cl], r)
	}
}

// breadth guesses how often the classes occur, by their short single words.
func (c *compiler) breadth(classes []class) (n int) {
	for _, cl := range classes {
		n += c.shortWords[cl]
	}
	return n
}

func setOf(classes []class) (set classSet) {
	for _, cl := range classes {
		set.add(cl)
	}
	return set
}

func literal(set classSet) string {
	return fmt.Sprintf("{%#x, %#x, %#x, %#x}", set[0], set[1], set[2], set[3])
}

func (c *compiler) number(text string) uint8 {
	n, err := strconv.ParseUint(text, 10, 6)
	if err != nil {
		c.Fatal(err)
	}
	return uint8(n)
}

var stepPart = regexp.MustCompile(`([|<>:]?)([^|<>:]+)`)

func (c *compiler) step(field string, gap uint8) step {
	looks := []string{"first", "order", "open", "dotted", "caps", "colon", "close", "last", "quote", "comma"}
	st := step{gap: gap}
	for i, part := range stepPart.FindAllStringSubmatch(field, -1) {
		switch sign, name := part[1], part[2]; {
		case sign == "<":
			st.notAfter = c.class(name)
		case sign == ">":
			st.notBefore = c.class(name)
		case sign == ":" && slices.Contains(looks, name):
			st.looks |= 1 << slices.Index(looks, name)
		case sign != ":" && i < len(st.classes):
			st.classes[i] = c.class(name)
		default:
			c.Fatalf("%s: an unknown look, or too many classes", field)
		}
	}
	return st
}

func (c *compiler) source() []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "// Code generated from rules/ by go generate. DO NOT EDIT.\n\npackage injection\n\n"+
		"const classMailbox, classComment, classLead, classCount = %d, %d, %d, %d\n",
		c.class("mailbox"), c.class("comment"), c.class("lead"), len(c.classes))
	for i, name := range c.classes[1:] {
		if !c.used[class(i+1)] {
			c.Errorf("no rule uses the class %s", name)
		}
	}
	writeArray(&out, "ideas", "string", "%q", c.ideas)
	var keys []uint32
	for _, name := range c.classes {
		keys = append(keys, crc32.ChecksumIEEE([]byte(name)))
	}
	out.WriteString("\n// The classifier knows a class by its name, so that adding one leaves learned.bin right.")
	writeArray(&out, "classKeys", "uint32", "%#x", keys)
	c.writeRules(&out)
	c.writePhrases(&out)
	source, err := format.Source(out.Bytes())
	if err != nil {
		c.Fatal(err)
	}
	return source
}

func (c *compiler) writeRules(out *bytes.Buffer) {
	var (
		triggers     classSet
		rulesOf      [257]int
		rules, steps []string
	)
	for cl, list := range c.rules {
		for _, r := range list {
			triggers.add(class(cl))
			rules = append(rules, fmt.Sprintf("{%d, %d, %d, %d, classSet%s, classSet%s}",
				r.idea, r.weight, r.first, r.end, literal(r.needs), literal(r.choice)))
		}
		rulesOf[cl+1] = len(rules)
	}
	for _, s := range c.steps {
		steps = append(steps, fmt.Sprintf("{[4]class{%d, %d, %d, %d}, %d, %d, %d, %d}",
			s.classes[0], s.classes[1], s.classes[2], s.classes[3], s.gap, s.notAfter, s.notBefore, s.looks))
	}
	writeArray(out, "triggers", "uint64", "%#x", triggers[:])
	writeArray(out, "rulesOf", "uint16", "%d", rulesOf[:])
	writeArray(out, "rules", "rule", "%s", rules)
	writeArray(out, "steps", "step", "%s", steps)
}

func (c *compiler) writePhrases(out *bytes.Buffer) {
	var (
		filter   [1 << filterBits / 64]uint64
		ranks    [len(filter) + 1]int
		keys     []uint32
		meanings []int
		sets     = []string{literal(classSet{})}
	)
	for _, hash := range slices.Sorted(maps.Keys(c.phrases)) {
		p := c.phrases[hash]
		set := literal(p.classes)
		if !slices.Contains(sets, set) {
			sets = append(sets, set)
		}
		m := slices.Index(sets, set) * 2
		if p.continues {
			m++
		}
		keys, meanings = append(keys, keyOf(hash)), append(meanings, m)
		filter[filterBit(hash)/64] |= 1 << (filterBit(hash) % 64)
		ranks[filterBit(hash)/64+1]++
	}
	for i := range filter {
		ranks[i+1] += ranks[i]
	}
	writeArray(out, "filter", "uint64", "%#x", filter[:])
	writeArray(out, "ranks", "uint16", "%d", ranks[:])
	writeArray(out, "keys", "uint32", "%#x", keys)
	writeArray(out, "meanings", "meaning", "%d", meanings)
	writeArray(out, "classSets", "classSet", "%s", sets)
}

func writeArray[T any](out *bytes.Buffer, name, typ, verb string, items []T) {
	fmt.Fprintf(out, "\nvar %s = [...]%s{\n", name, typ)
	line := out.Len()
	for _, item := range items {
		if out.Len()-line > 140 {
			out.WriteByte('\n')
			line = out.Len()
		}
		fmt.Fprintf(out, verb+", ", item)
	}
	out.WriteString("\n}\n")
}
