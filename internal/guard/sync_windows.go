package guard

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached gives the process a console of its own without a window. With no console at all, each
// program that it starts would open one on the screen.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}
