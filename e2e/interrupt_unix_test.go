//go:build unix

package e2e

import (
	"bytes"
	"strings"
	"syscall"
	"testing"
	"time"

	"toolgate/internal/rig"
)

func TestOneSignalEndsACommandThatWaitsForInput(t *testing.T) {
	for _, line := range []string{"scan", "policy explain", "log import -"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			cmd := rig.NewMachine(t).Command("toolgate", strings.Fields(line)...)
			in, err := cmd.StdinPipe()
			if err == nil {
				err = cmd.Start()
			}
			if err == nil {
				_, err = in.Write(bytes.Repeat([]byte(" "), 1<<20)) // more than a pipe holds, so the command is reading
			}
			if err == nil {
				err = cmd.Process.Signal(signal)
			}
			if err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			overdue := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
			if err := cmd.Wait(); !overdue.Stop() || err == nil {
				t.Errorf("%s did not end at the first %v: %v", line, signal, err)
			}
		}
	}
}
