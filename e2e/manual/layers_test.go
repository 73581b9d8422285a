package manual

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"toolgate/internal/rig"
)

// layers returns the row of the architecture's table, from 1 at the top, of each folder that it names.
func layers(t *testing.T, internal fs.FS) map[string]int {
	page, err := os.ReadFile(rig.Checkout("docs", "architecture.md"))
	check(t, err)
	_, table, _ := strings.Cut(string(page), "| Layer | Packages |")
	table, _, _ = strings.Cut(table, "\n#")
	rows := map[string]int{}
	for i, row := range strings.Split(table, "\n") {
		for _, name := range regexp.MustCompile("`([a-z/]+)`").FindAllStringSubmatch(row, -1) {
			if _, err := fs.Stat(internal, name[1]); err != nil {
				t.Errorf("the table names %s, which is not there", name[1])
			}
			rows[name[1]] = i
		}
	}
	return rows
}

// The files are read whatever their build tags, so that this holds on every system.
func TestNoImportPointsUp(t *testing.T) {
	internal := os.DirFS(rig.Checkout("internal"))
	rows := layers(t, internal)
	layer := func(folder string) int {
		for listed := folder; listed != "."; listed = path.Dir(listed) {
			if row, ok := rows[listed]; ok {
				return row
			}
		}
		t.Fatalf("%s is in no layer of docs/architecture.md", folder)
		return 0
	}
	check(t, fs.WalkDir(internal, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), rig.Checkout("internal", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		own := layer(path.Dir(name))
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "toolgate/internal/"); ours && layer(imported) < own {
				t.Errorf("%s imports %s, which is above it in docs/architecture.md", name, imported)
			}
		}
		return nil
	}))
}
