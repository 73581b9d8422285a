package when_test

import (
	"errors"
	"strings"
	"testing"

	"toolgate/internal/call"
	"toolgate/internal/policy/when"
)

func outcome(t *testing.T, source string, in *when.Input) string {
	t.Helper()
	if err := when.Check(source); err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	switch holds, err := (&when.Condition{Source: source}).Holds(in); {
	case errors.Is(err, when.ErrHidden):
		return "hidden"
	case err != nil:
		if cause := when.Cause(err, true); strings.Contains(cause, "private") {
			t.Errorf("%s: the cause quotes an argument: %s", source, cause)
		}
		return "fails"
	case holds:
		return "true"
	}
	return "false"
}

func TestConditionsFailWhereExprWouldGuess(t *testing.T) {
	for _, c := range [][3]string{
		{`args.n > 5`, `{"n":6}`, "true"},
		{`args.n > 5`, `{"n":5.0}`, "false"},
		{`args.n <= 5 and not (args.n < 5) and args.n >= 5`, `{"n":5e0}`, "true"},
		{`1 < args.n < 3`, `{"n":2}`, "true"},
		{`args.n > 5`, `{}`, "fails"},
		{`args.n > 5`, `{"n":"private"}`, "fails"},
		{`args.n > 5`, `{"n":1,"N":9}`, "fails"},
		{`(args.n ?? 0) > 5`, `{"N":9}`, "fails"},
		{`args.task == "a"`, `{"task":"b","tas\u212a":"a"}`, "fails"},
		{`(args.n ?? 0) > 5`, `{}`, "false"},
		{`(args.a.b ?? args.c ?? 7) > 5`, `{}`, "true"},
		{`(args.a ?? args.c) == 5`, `{}`, "fails"},
		{`args?.force == true`, `{}`, "false"},
		{`args?.force == true`, `{"force":"true"}`, "fails"},
		{`args.options?.force == true`, `{}`, "false"},
		{`args.options?.deep.force != true`, `{}`, "true"},
		{`args.a.b?.c == 1`, `{}`, "fails"},
		{`args.options?.force == true`, `{"options":"private"}`, "fails"},
		{`args.force == true`, `{"force":"true"}`, "fails"},
		{`args.force != true`, `{"force":1}`, "fails"},
		{`args.force == true`, `{"force":null}`, "fails"},
		{`args.force == nil`, `{"force":null}`, "true"},
		{`args.force`, `{"force":true}`, "true"},
		{`args.force`, `{"force":"yes"}`, "fails"},
		{`!args.force`, `{"force":0}`, "fails"},
		{`args.force && true`, `{"force":null}`, "fails"},
		{`args.force ? true : false`, `{"force":null}`, "fails"},
		{`"n" in args && args.n > 5`, `{}`, "false"},
		{`"n" in args`, `{"N":1}`, "fails"},
		{`"n" not in args`, `{"m":1}`, "true"},
		{`get(args, "n") == 1`, `{}`, "false"},
		{`get(args, "n") == 1`, `{"N":1}`, "fails"},
		{`args["dry-run"] == true`, `{"dry-run":true}`, "true"},
		{`let a = args; a.n == 1`, `{}`, "fails"},
		{`args.env in ["prod", "live"]`, `{"env":"dev"}`, "false"},
		{`args.env in ["prod", "live"]`, `{"env":["prod"]}`, "fails"},
		{`args.id in [1, "one"]`, `{"id":2}`, "false"},
		{`args.id in 1..3`, `{"id":"2"}`, "fails"},
		{`"admin" in args.roles`, `{"roles":["user",["admin"]]}`, "fails"},
		{`"admin" in args.roles`, `{"roles":"admin"}`, "fails"},
		{`args.ids == [1, 2]`, `{"ids":[1,2.0]}`, "true"},
		{`args.ids == [1, 2]`, `{"ids":[1,"2"]}`, "fails"},
		{`args.o == {a: 1}`, `{"o":{"a":"1"}}`, "fails"},
		{`args.ids[-1] == 2 && args.ids[0:1] == [1]`, `{"ids":[1,2]}`, "true"},
		{`any(args.items, .price > 5)`, `{"items":[{"price":1},{"price":6}]}`, "true"},
		{`any(args.items, .price > 5)`, `{"items":[{"price":1},{"Price":6}]}`, "fails"},
		{`args.sql matches "(?i)^\\s*drop"`, `{"sql":" DROP table"}`, "true"},
		{`args.sql matches "drop"`, `{"sql":null}`, "fails"},
		{`args.sql contains "drop"`, `{"sql":["drop"]}`, "fails"},
		{`args?.sql not contains "drop"`, `{}`, "true"},
		{`split(lower(args.to), "@")[1] endsWith "example.com"`, `{"to":"A@Example.com"}`, "true"},
		{`int(args.n) > 5`, `{"n":"private"}`, "fails"},
		{`date(args.day) > date("2020-01-01")`, `{"day":"2021-01-01"}`, "true"},
		{`args.id == 9007199254740993`, `{"id":9007199254740992}`, "false"},
		{`args.id == 9007199254740993`, `{"id":9007199254740993.0}`, "fails"},
		{`args.n > 50000`, `{"n":18446744073709551617}`, "true"},
		{`args.n > 50000`, `{"n":1e999}`, "true"},
		{`args.a == args.b`, `{"a":18446744073709551617,"b":18446744073709551616}`, "fails"},
		{`args.a * args.b > 100`, `{"a":4294967296,"b":4294967296}`, "true"},
		{`args.a * 2 % 4 == 2`, `{"a":3}`, "true"},
		{`args.a + 1 > 100`, `{"a":9223372036854775807}`, "fails"},
		{`sum(args.n) > 100`, `{"n":[9223372036854775807,2]}`, "true"},
		{`sum(args.o, .n) > 100`, `{"o":[{"n":9223372036854775807},{"n":2}]}`, "true"},
		{`len(repeat("x", args.n)) > 0`, `{"n":4000000000}`, "fails"},
		{`let r = 1..1000; all(r, all(r, all(r, true)))`, `{}`, "fails"},
		{`count(1..100000, # > 5) > 5`, `{}`, "true"},
		{`len(reduce(1..60, #acc + #acc, "x")) > 0`, `{}`, "fails"},
		{`"db.prod" in server.targets && server.version == "2" && server.name == "db"`, `{}`, "true"},
		{`agent == "codex" && user endsWith "@example.com"`, `{}`, "true"},
		{`tool == "get_env"`, `{}`, "true"},
		{`tool == "get-env"`, `{}`, "fails"},
		{`tool in ["GET_ENV"]`, `{}`, "fails"},
		{`tool startsWith "set"`, `{}`, "false"},
	} {
		in := when.Input{
			Arguments: when.Arguments{JSON: []byte(c[1])}, Entry: "db", Agent: "codex", User: "dev@example.com",
			Reading: call.Reading{Tool: "get_env", Spelling: call.OnlyUnderscores, Server: call.Server{Version: "2", Targets: []string{"db.prod"}}},
		}
		if got := outcome(t, c[0], &in); got != c[2] {
			t.Errorf("%s on %s: %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestAMaskedArgumentIsNeverGuessed(t *testing.T) {
	for source, want := range map[string]string{
		`args.n > 5`:                        "true",
		`args.auth.user == "a"`:             "true",
		`"auth" in args`:                    "true",
		`args.n < 5 && args.auth.key == ""`: "false",
		`args.auth.key == "***"`:            "hidden",
		`(args.auth?.key ?? "") == ""`:      "hidden",
		`toJSON(args) contains "sk"`:        "hidden",
		`len(args.cut) > 1`:                 "hidden",
	} {
		in := when.Input{Arguments: when.Arguments{JSON: []byte(`{"n":6,"auth":{"user":"a","key":"***"},"cut":[1]}`), Hidden: []string{"/auth/key", "/cut/7"}}}
		if got := outcome(t, source, &in); got != want {
			t.Errorf("%s: %s, want %s", source, got, want)
		}
	}
}

func TestMistakesAreFoundBeforeAnyCall(t *testing.T) {
	for source, want := range map[string]string{
		`arg.n > 5`:            "unknown name arg",
		`server.host == "a"`:   "has no field host",
		`tool == 5`:            "mismatched types",
		`args.n >`:             "unexpected token",
		`tool`:                 "expected bool",
		`now() > date(args.d)`: "no clock",
		`args.s.Trim() == ""`:  "built-in functions",
		`$env.tool == "a"`:     "$env",
		`args.s matches "("`:   "missing closing )",
	} {
		if err := when.Check(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}
