package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/internal/call"
	"toolgate/internal/host"
	"toolgate/internal/identity"
	"toolgate/internal/mask"
	"toolgate/internal/text"
)

const indexTimeout = 20 * time.Second

// Unpinned reports whether a server is a package or an image that can change under its definition.
func Unpinned(s *call.Server) bool {
	kind, _, _ := strings.Cut(s.Identity, ":")
	release, _, _ := strings.Cut(strings.TrimPrefix(s.Version, "v"), "-")
	numbered := release != "" && '0' <= release[0] && release[0] <= '9' && !strings.ContainsAny(s.Version, "*<>|, ")
	switch kind {
	case "npm":
		if s.Version == "" && strings.Contains(s.Launch, "node_modules") {
			return false // an installed copy, which fetches nothing
		}
		return !numbered || strings.Count(release, ".") < 2 || strings.Contains(strings.ToLower(release), ".x")
	case "pypi":
		return !numbered
	case "oci":
		return !strings.Contains(s.Version, "sha256:") && (!numbered || !strings.Contains(release, "."))
	}
	return false
}

// pinPackage writes the current release of a definition's package into its arguments, unless they
// name an exact one. It returns what it pinned, or "".
func pinPackage(ctx context.Context, v *host.View, d *call.Definition, index string) (string, error) {
	s := identity.Of(v, d)
	if !Unpinned(&s) {
		return "", nil
	}
	kind, name, _ := strings.Cut(s.Identity, ":")
	if kind == "oci" {
		return "", fmt.Errorf("the image %s has no version tag or digest", name)
	}
	if len(s.Indexes) > 0 {
		index = cmp.Or(index, s.Indexes[0])
	}
	version, err := currentRelease(ctx, v, kind, name, cmp.Or(s.Version, "latest"), index)
	if err != nil {
		return "", fmt.Errorf("finding the version of %s: %w", name, err)
	}
	// Which argument is the package depends on the launcher's flags. Identifying the result tells.
	for i, arg := range d.Args {
		trial := *d
		trial.Args = slices.Clone(d.Args)
		trial.Args[i] = withVersion(kind, arg, version)
		if got := identity.Of(v, &trial); got.Identity == s.Identity && got.Version == version {
			d.Args = trial.Args
			return name + " " + version, nil
		}
	}
	return "", fmt.Errorf("the version of %s cannot be written into this command", name)
}

// withVersion treats an argument as a package, perhaps after "--flag=", and gives it a version.
func withVersion(kind, arg, version string) string {
	start := 1 // past the @ of a scope
	if strings.HasPrefix(arg, "--") {
		start = strings.IndexByte(arg, '=') + 2
	}
	if start < len(arg) {
		if n := strings.IndexByte(arg[start:], '@'); n >= 0 {
			arg = arg[:start+n]
		}
	}
	if kind == "npm" {
		return arg + "@" + version
	}
	return arg + "==" + version
}

// currentRelease asks a package index which version a tag stands for.
func currentRelease(ctx context.Context, v *host.View, kind, name, tag, index string) (string, error) {
	var answer struct {
		Tags map[string]string `json:"dist-tags"`
		Info struct {
			Version string `json:"version"`
		} `json:"info"`
	}
	var address string
	if kind == "npm" {
		address = strings.TrimRight(cmp.Or(index, npmIndex(v, name)), "/") + "/" + url.PathEscape(name)
	} else {
		// The JSON API stands beside the "simple" one that installers are pointed at.
		address = strings.TrimSuffix(strings.TrimRight(cmp.Or(index, "https://pypi.org"), "/"), "/simple") + "/pypi/" + url.PathEscape(name) + "/json"
	}
	if err := fetchJSON(ctx, address, &answer); err != nil {
		return "", fmt.Errorf("%s: %w", mask.URL(address), err)
	}
	version := answer.Tags[tag]
	if kind == "pypi" && tag == "latest" {
		version = answer.Info.Version
	}
	if !regexp.MustCompile(`^\d[\w.+!-]*$`).MatchString(version) {
		return "", fmt.Errorf("the index has no release tagged %q", tag)
	}
	return version, nil
}

// npmIndex returns the index that the user's own npm settings name for a package.
func npmIndex(v *host.View, name string) string {
	data, _ := v.ReadFile(filepath.Join(v.Home, ".npmrc")) // without it, npm uses the public index too
	settings := text.Pairs(data)
	scope, _, _ := strings.Cut(name, "/")
	return cmp.Or(settings[scope+":registry"], settings["registry"], "https://registry.npmjs.org")
}

func fetchJSON(ctx context.Context, address string, into any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("it is not a URL")
	}
	req.Header.Set("Accept", "application/vnd.npm.install-v1+json, application/json")
	resp, err := (&http.Client{Timeout: indexTimeout}).Do(req)
	if err != nil {
		return errors.Unwrap(err) // the rest quotes the address unmasked
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	return json.UnmarshalRead(io.LimitReader(resp.Body, host.MaxConfig), into)
}
