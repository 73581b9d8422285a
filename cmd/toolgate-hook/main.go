// Toolgate-hook is run by a coding agent around each MCP call.
package main

import "toolgate/internal/hook"

func main() { hook.Main() }
