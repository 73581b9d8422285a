package personal

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolgate/internal/call"
)

func found(text string) (all []string) {
	Find([]byte(text), func(_ call.Kind, typ string, start, end int) {
		all = append(all, typ+" "+text[start:end])
	})
	return all
}

// In each case the value to find stands between « and ». Values are invented, or are the specimens
// that their issuers print.
var findings = map[string][]string{
	"card": {
		"Charge «4539 1488 0343 6467» today", "«4539-1488-0343-6467»", "«4539148803436467»", "paid with «4539148803436467».",
		`{"cardNumber":«4539148803436467»}`, `{"card":{"number":"«4539148803436467»"}}`, "«4539 1488 0343 6467» 12/29",
		"amex «3714 820591 73642»", "order 12, card «4539148803436467»", `{"n":"«4539148803436467»","cvv":"123"}`,
		`- textbox "Card number" [ref=e7]: "«4539148803436467»"`, "卡号：«4539148803436467»",
	},
	"iban": {
		"to «DE02120300000000202051».", "«GB33 BUKB 2020 1555 5555 55» is mine", "iban: «nl02abna0123456789»",
		"«FR76 3000 6000 0112 3456 7890 189»", "«NO9386011117947»",
	},
	"us-ssn": {
		"«536-22-8174»", "my SSN is «536228174»", `{"social_security_number": «536228174»}`, "SSN:\n«536 22 8174»",
		`{"type": "ssn", "value": "«536228174»"}`, "tax_id=«536228174»", "<ssn>«536228174»</ssn>",
		"id,name,ssn\n536228175,\"Lee, Jo\",«536228174»\n", "id\tSSN\r\n536228175\t«536228174»\r\n",
		"| id | SSN |\n|---|---|\n| 1 | none |\n| 536228175 | «536228174» |",
		"    id     |    ssn\n-----------+-----------\n 536228175 | «536228174»\n(1 row)",
		"ID         SSN\n536228175  «536228174»", `{"type":"text","text":"id,ssn` + "\n" + `536228175,«536228174»"}`,
	},
	"us-itin":           {"ITIN «912-70-4418»"},
	"ca-sin":            {"SIN: «130 692 544»"},
	"uk-nino":           {"«JG103759A»", "NI number «JG 10 37 59 A»"},
	"uk-nhs":            {"NHS number «943 476 5919»"},
	"es-dni":            {"DNI «48291736Q»", "dni: «48291736-Q»"},
	"es-nie":            {"«X4829173R»"},
	"it-codice-fiscale": {"«RSSMRA85T10A562S»"},
	"fr-nir":            {"«1 84 03 75 114 062 75»", "nir=«184037511406275»"},
	"de-tax-id":         {"Steuer-ID: «86 095 742 719»"},
	"nl-bsn":            {"BSN «283947160»"},
	"pl-pesel":          {"PESEL «44051401359»"},
	"se-personnummer":   {"personnummer «811228-9874»"},
	"br-cpf":            {"«529.982.247-25»", `"cpf":"«52998224725»"`},
	"mx-curp":           {"«GOMC850412HDFRRL07»"},
	"in-aadhaar":        {"Aadhaar «2341 2341 2346»"},
	"in-pan":            {"PAN: «BNZPM2501F»"},
	"cn-resident-id":    {"身份证号«11010519491231002X»"},
	"kr-rrn":            {"주민등록번호 «850412-1829374»"},
	"au-tfn":            {"TFN «876 543 210»"},
	"email":             {"<«jo.lee+bills@mail.example.co.uk»>", "write to «o'neil@example.com».", "'«4155550132@sms.example»'"},
	"phone": {
		"«+44 20 7946 0958»", "«+14155550132»", "«(415) 555-0132»", "«+1 (415) 555-0132»", "«415.555.0132»", "«020 7946 0958»",
		"«01 99 00 12 34»", "«415-555-0132»-fax", `{"mobile":"«4155550132»"}`, "«+44 (0)20 7946 0958»", "电话：«13800138123»",
	},
}

var unmark = strings.NewReplacer("«", "", "»", "")

func TestFindsEachTypeExactly(t *testing.T) {
	for typ, cases := range findings {
		for _, marked := range cases {
			_, rest, _ := strings.Cut(marked, "«")
			value, _, _ := strings.Cut(rest, "»")
			if got := found(unmark.Replace(marked)); !slices.Equal(got, []string{typ + " " + value}) {
				t.Errorf("%q: got %q, want a %s", marked, got, typ)
			}
		}
	}
}

func TestLeavesLookAlikesAlone(t *testing.T) {
	for _, text := range []string{
		"card 4242 4242 4242 4242", "card 4111111111111111", "card 5555555555554444", "card 378282246310005",
		"card 4000 0566 5566 5556", "card 4000002500003155", "card 4539 1488 0343 6468", "card 9539148803436466",
		`{"id":4539148803436467}`, "trace_id=4539148803436467", "order 4539148803436467 shipped", `{"card_id":"4539148803436467"}`,
		"/files/4539148803436467", "0.4539148803436467", "[4539148803436467, 2]", "a4539148803436467f", "1021 4539 1488 0343 6467 8812",
		"id,total\n4539148803436467,3", "00000000-4539-1488-0343-6467aabbccdd",
		"DE03120300000000202051", "DE021203000000002020511", "de02120300000000202051",
		"536228174", "000-22-8174", "666-22-8174", "536-00-8174", "123-45-6789", "part 536-22-8174", "A-536-22-8174", "ssn=null id=536228174",
		"ssn,id\nnone,536228174", "BSN 283947161", "529.982.247-26", "RSSMRA85T10A562T", "DNI 48291736A", "QQ123456C",
		"2026-03-14 15:08:09", "1768633718", "192.168.100.200", "v1.234.567.8901", "+2026-03-14", "+12.34567890", "12 345 678 9012",
		"git@example.com:a/b.git", "postgres://app:word@db.example.com/x", "icon@2x.png", "left-pad@1.3.0", "@scope/name",
	} {
		if got := found(text); got != nil {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestKeyLabelsEveryElementOfItsArray(t *testing.T) {
	list := strings.Repeat(`"536228174", `, 99) + `"536228174"]`
	if got := found(`{"ssns": [` + list + `, "rows": [` + list + `}`); len(got) != 100 {
		t.Errorf("got %d findings, want 100", len(got))
	}
}

func TestHeadingHoldsForEveryRowOfItsTableOnly(t *testing.T) {
	var text strings.Builder
	for _, heading := range []string{"id,ssn", "id,count"} {
		fmt.Fprintf(&text, "\n%s\n", heading)
		for i := range 2000 {
			fmt.Fprintf(&text, "%d,%d\n", 417391001+i, 536221001+i)
		}
	}
	if got := found(text.String()); len(got) != 2000 {
		t.Errorf("got %d findings, want 2000", len(got))
	}
}

func TestDoesNotAllocate(t *testing.T) {
	var text []byte
	for _, cases := range findings {
		text = append(text, unmark.Replace(strings.Join(cases, "\n\n")+"\n\n")...)
	}
	if n := testing.AllocsPerRun(3, func() { Find(text, func(call.Kind, string, int, int) {}) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzSpansAreInTheText(f *testing.F) {
	for _, cases := range findings {
		for _, marked := range cases {
			f.Add([]byte(unmark.Replace(marked)))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		Find(text, func(_ call.Kind, typ string, start, end int) {
			if start < 0 || end <= start || end > len(text) {
				t.Errorf("%s at %d-%d in %d bytes", typ, start, end, len(text))
			}
		})
	})
}
