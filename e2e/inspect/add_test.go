package inspect_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAddPinsTheCurrentRelease(t *testing.T) {
	l := newLaptop(t)
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/@acme/mcp":
			_, _ = io.WriteString(w, `{"dist-tags": {"latest": "1.4.2", "next": "2.0.0-beta.1"}}`)
		case "/pypi/acme-mcp/json":
			_, _ = io.WriteString(w, `{"info": {"version": "0.9"}}`)
		default:
			http.NotFound(w, r)
		}
	}))
	defer index.Close()

	// Where no setting names an index, the launchers are asked.
	for program, answer := range map[string]string{"npm": index.URL + "/", "uv": "acme-mcp==0.8"} {
		if err := os.Chmod(l.Write("bin/"+program, "#!/bin/sh\necho "+answer+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	l.Env = append(l.Env, "PATH="+filepath.Join(l.Home, "bin"))
	l.expect("mcp add acme --agent cursor -- npx @acme/mcp", 0, "1.4.2")
	l.expect("mcp add acme --agent cursor --replace -- uvx acme-mcp", 0, "0.8")

	l.Env = append(l.Env, "npm_config_registry="+index.URL, "UV_DEFAULT_INDEX="+index.URL+"/simple")

	for command, want := range map[string]string{
		"npx -y @acme/mcp --headless":      `"@acme/mcp@1.4.2"`,
		"npx @acme/mcp@next":               `"@acme/mcp@2.0.0-beta.1"`,
		"npx --package=@acme/mcp mcp":      `"--package=@acme/mcp@1.4.2"`,
		"cmd /c npx -y @acme/mcp@latest":   `"@acme/mcp@1.4.2"`,
		"npx @acme/mcp@1.0.0":              `"@acme/mcp@1.0.0"`,
		"uvx acme_mcp":                     `"acme_mcp==0.9"`,
		"uvx --from acme-mcp[db] acme-mcp": `"acme-mcp[db]==0.9"`,
	} {
		l.expect("mcp add acme --agent cursor --replace -- "+command, 0)
		if config := l.read(".cursor/mcp.json"); !strings.Contains(config, want) {
			t.Errorf("%s: want %s in %s", command, want, config)
		}
	}
	l.expect("mcp audit --offline", 0)
	l.expect("mcp add other --agent cursor -- npx no-such-package", 1, "HTTP 404", "--no-pin")
	l.expect("mcp add other --agent cursor -- npx @acme/mcp@^1", 1, `no release tagged "^1"`)
}
