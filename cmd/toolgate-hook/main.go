// Toolgate-hook is run by a coding agent around each MCP call.
package main

func main() {}
