#!/usr/bin/env bash
# Prints THIRD_PARTY_NOTICES.md, then the licence files of Go and of every module that either program
# links on any system. It fails for a module that has none.
set -euo pipefail
shopt -s nullglob nocaseglob
export LC_ALL=C
cd "$(dirname "$0")/.."

# linked prints a template for each linked package that is not ours or Go's.
linked() {
  for system in linux darwin windows; do
    GOOS=$system go list -deps -f "{{if and .Module (not .Module.Main)}}$1{{end}}" ./cmd/...
  done | sort -u
}

# quote prints the licence files in folders below a root.
quote() {
  local root=$1 folder file
  shift
  for folder; do
    for file in "$folder"/{*licen[cs]e*,copying*,notice*,patents*}; do
      [[ -f $file && $file != *.go ]] || continue
      printf '\n%s:\n\n~~~~\n%s\n~~~~\n' "${file#"$root"/}" "$(<"$file")"
    done
  done
}

section() {
  local title=$1 files
  shift
  files=$(quote "$@")
  [ -n "$files" ] || { echo "$title has no licence file" >&2; exit 1; }
  printf '\n## %s\n%s\n' "$title" "$files"
}

cat THIRD_PARTY_NOTICES.md
# Some distributions keep Go's own licence elsewhere. That of the modules which it vendors is the same.
go=$(go env GOROOT)
[ -f "$go/LICENSE" ] || go=$go/src/vendor/golang.org/x/net
section "Go $(go env GOVERSION)" "$go" "$go"

packages=$(linked '{{.Module.Path}} {{.Module.Version}}|{{.Module.Dir}}|{{.Dir}}')
cut -d'|' -f1,2 <<<"$packages" | uniq | while IFS='|' read -r module root; do
  # A package can hold code under a licence of its own.
  folders=("$root")
  while IFS='|' read -r _ _ folder; do
    [ "$folder" = "$root" ] || folders+=("$folder")
  done < <(grep -F "$module|" <<<"$packages")
  section "$module" "$root" "${folders[@]}"
done
