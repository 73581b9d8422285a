// Toolgate sets up, inspects and reports on the governance of MCP calls.
package main

import (
	"os"

	"toolgate/internal/cli"
)

func main() { os.Exit(cli.Main()) }
