GO ?= go
LINT ?= .tools/conda/bin/golangci-lint

.PHONY: build demo test test-real tools bench lint clean

build: ## both programs, in bin/
	$(GO) build -ldflags '-s -w' -o bin/ ./cmd/...

demo: build ## calls through the real hook, in a scratch directory
	bin/toolgate demo

test: ## needs only Go
	$(GO) test ./...

tools: ## pinned agents, MCP servers and linters, in .tools/
	scripts/tools.sh

test-real: tools ## real agents, MCP servers, PostgreSQL and Chromium
	$(GO) test -tags real -run '^TestReal' -timeout 30m ./...

bench: tools ## every benchmark; BENCH=Hook picks some
	$(GO) test -tags real -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 3h ./bench

lint: tools
	test -z "$$(gofmt -l cmd internal bench e2e | tee /dev/stderr)"
	$(GO) vet -tags real ./...
	$(LINT) run

clean:
	rm -rf bin dist
