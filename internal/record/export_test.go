package record_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"toolgate/internal/record"
)

func signedExport(t testing.TB, key ed25519.PrivateKey, tools ...string) string {
	var (
		out   bytes.Buffer
		chain record.Chain
	)
	for _, tool := range tools {
		if err := chain.Write(&out, &record.Call{Tool: tool, Arguments: []byte("{}")}); err != nil {
			t.Fatal(err)
		}
	}
	c := record.Checkpoint{Lines: chain.Lines, LinesHash: chain.Hash()}
	c.Sign(key)
	if err := record.WriteCheckpoint(&out, c); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func newKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

func TestExportShowsEveryChange(t *testing.T) {
	key := newKey(1)
	export := signedExport(t, key, "one", "twö 🙂", "three")
	lines := strings.SplitAfter(export, "\n")
	pick := func(numbers ...int) (joined string) {
		for _, n := range numbers {
			joined += lines[n]
		}
		return joined
	}
	windows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(export, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string][2]string{
		"untouched":             {export, ""},
		"saved by PowerShell":   {windows, ""},
		"edited":                {strings.Replace(export, "three", "other", 1), "line 3 was changed"},
		"removed":               {pick(0, 2, 3), "line 2 was changed, or a line before it was removed"},
		"reordered":             {pick(1, 0, 2, 3), "line 1"},
		"last call removed":     {pick(0, 1, 3), "the 2 lines are not the 3"},
		"cut off":               {pick(0, 1), "cut off"},
		"empty":                 {"", "cut off"},
		"added to":              {pick(0, 1, 2, 3, 2), "line 5 was added"},
		"call in the last line": {strings.Replace(export, "}}\n", `},"tool":"forged"}`, 1), "line 4: the checkpoint was changed"},
		"count changed":         {strings.Replace(pick(0, 1, 3), `"lines":3`, `"lines":2`, 1), "signature does not fit"},
		"signed again":          {signedExport(t, newKey(2), "one"), "signed by the key"},
	} {
		v, err := record.VerifyExport(strings.NewReader(c[0]), record.KeyName(key))
		if got := strings.Join(v.Problems, ""); err != nil || !strings.Contains(got, c[1]) || (got == "") != (c[1] == "") {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c[1])
		}
	}
}

func FuzzVerifyExport(f *testing.F) {
	key := newKey(1)
	f.Add(signedExport(f, key, "one", "two"))
	f.Fuzz(func(t *testing.T, export string) {
		if v, err := record.VerifyExport(strings.NewReader(export), record.KeyName(key)); err == nil && len(v.Problems) == 0 && v.Records != 2 {
			t.Errorf("accepted %q", export)
		}
	})
}

func TestSheetHoldsNoFormula(t *testing.T) {
	var out bytes.Buffer
	sheet := record.NewSheet(&out)
	if err := sheet.Row("=1+1", " @SUM(A1)", "\t=1", "a;-2", "+x\n=y", "npm:@scope/name", `{"a":"b,c"}`); err != nil || sheet.Flush() != nil {
		t.Fatal(err)
	}
	got, err := csv.NewReader(&out).Read()
	if want := []string{"'=1+1", "' @SUM(A1)", `\t=1`, "a;'-2", `'+x\n=y`, "npm:@scope/name", `{"a":"b,c"}`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
