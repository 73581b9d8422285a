//go:build unix

package device

import "os"

// Administrator reports whether this process can enrol the whole machine.
func Administrator() bool { return os.Geteuid() == 0 }

// protect lets everyone read a folder, whatever the umask, and only its owner change it.
func protect(dir string) error { return os.Chmod(dir, 0o755) }
