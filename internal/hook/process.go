package hook

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// agentProcess returns the id of the agent's process, which stands for a conversation that has no id.
// On Linux it looks past the shell that the agent ran the hook's command in.
func agentProcess() int {
	pid := os.Getppid()
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return pid
	}
	// The line starts: pid (name) state parent
	if fields := strings.Fields(string(stat)); len(fields) > 3 && slices.Contains([]string{"(sh)", "(bash)", "(dash)", "(zsh)"}, fields[1]) {
		if parent, err := strconv.Atoi(fields[3]); err == nil {
			return parent
		}
	}
	return pid
}
