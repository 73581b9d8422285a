// Package mcptest has MCP servers for tests: a program for stdio, and a remote one behind OAuth.
package mcptest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/internal/filelock"
	"toolgate/internal/rig"
)

var build = sync.OnceValues(func() (string, error) {
	bin := rig.Checkout("bin", "mcptest")
	lock, err := filelock.Open(filepath.Join(bin, ".lock"), os.O_CREATE|os.O_RDWR, filelock.Exclusive, 10*time.Minute)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", "build", "-o", bin+string(filepath.Separator), "./internal/inspect/mcptest/server")
	cmd.Dir = rig.Checkout()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return exec.LookPath(filepath.Join(bin, "server"))
})

// Program builds the stdio server in ./server, once, and returns its path.
func Program(t testing.TB) string {
	t.Helper()
	program, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// Greeter returns a server with the tools greet and wave, one to a page. Both take a name.
func Greeter() *mcp.Server {
	type person struct {
		Name string `json:"name"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter", Version: "1"}, &mcp.ServerOptions{PageSize: 1})
	for _, tool := range []string{"greet", "wave"} {
		mcp.AddTool(server, &mcp.Tool{Name: tool}, func(_ context.Context, _ *mcp.CallToolRequest, p person) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "hello " + p.Name}}}, nil, nil
		})
	}
	return server
}
