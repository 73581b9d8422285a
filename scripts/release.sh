#!/usr/bin/env bash
# Builds the archives and packages into dist/. It publishes nothing, and needs no remote or tag.
# VERSION sets the version, and TARGETS builds only some, as in TARGETS=linux_amd64,darwin_arm64.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ -z "${VERSION:-}" ]; then
  # Without a tag of its own, a commit is a step towards the changelog's newest release.
  VERSION=$(git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null) ||
    VERSION=$(awk '/^## [0-9]/ { print $2; exit }' CHANGELOG.md)-dev.$(git rev-list --count HEAD)
fi
export VERSION=${VERSION#v} CGO_ENABLED=0

rm -rf bin/package
mkdir -p bin/package/completions
scripts/notices.sh >bin/package/THIRD_PARTY_NOTICES.md
go build -trimpath -ldflags '-s -w' -o bin/package/toolgate ./cmd/toolgate
for shell in bash zsh fish powershell; do
  bin/package/toolgate --dir bin/package completion "$shell" >"bin/package/completions/toolgate.${shell/powershell/ps1}"
done

sed "${TARGETS:+s/targets: .*/targets: [$TARGETS]/}" .goreleaser.yaml |
  "${GORELEASER:-.tools/conda/bin/goreleaser}" release --snapshot --clean --timeout 2h --config -
