package identity

import (
	"path/filepath"
	"strings"

	"toolgate/internal/mask"
)

// program identifies a plain program or script.
func (l *launch) program(command string, args []string) {
	path := slashed(command)
	if strings.Contains(path, "/") {
		path = l.portable(l.absolute(path))
	}
	l.server.Identity = "command:" + mask.Text(path)
	if at := strings.LastIndex(path, "/node_modules/"); at >= 0 {
		l.doubt("it runs a path inside node_modules, which could hold anything")
		parts := strings.Split(path[at+len("/node_modules/"):], "/")
		if name := parts[0]; strings.HasPrefix(name, "@") && len(parts) > 1 {
			l.server.Identity = "npm:" + name + "/" + parts[1]
		} else if isPackageName(name) {
			l.server.Identity = "npm:" + name
		} else if owner := l.binOwner(l.absolute(command)); owner != "" {
			l.server.Identity = "npm:" + owner
		}
	}
	l.targets(args)
}

// binOwner returns the package that a link in node_modules/.bin leads into, or "".
func (l *launch) binOwner(path string) string {
	if !l.view.Exists(path) {
		return ""
	}
	target, _ := filepath.EvalSymlinks(path) // a broken link has no owner
	parts := strings.Split(slashed(target), "/")
	for i := len(parts) - 3; i >= 0; i-- {
		if parts[i] == "node_modules" && strings.HasPrefix(parts[i+1], "@") {
			return parts[i+1] + "/" + parts[i+2]
		} else if parts[i] == "node_modules" && isPackageName(parts[i+1]) {
			return parts[i+1]
		}
	}
	return ""
}

// unpublished identifies a launcher's package that comes from a path, a repository or a URL.
func (l *launch) unpublished(spec string) {
	if path := slashed(spec); strings.HasPrefix(path, ".") || isAbsolute(path) || isArchive(path) && !strings.Contains(path, ":") {
		l.program(l.absolute(path), nil)
		return
	}
	if scheme, rest, isURL := strings.Cut(spec, "://"); isURL {
		_, hostport, tail := mask.SplitURL(rest)
		spec = mask.URL(scheme + "://" + hostport + tail)
	}
	l.server.Identity = "command:" + spec
}

func isInterpreter(name string) bool {
	return among(strings.TrimRight(name, "0123456789."), "node nodejs bun deno tsx ts-node python pythonw py pypy ruby perl php java dotnet pwsh powershell")
}

// interpreter identifies the script or module that an interpreter is given.
func (l *launch) interpreter(name string, args []string) bool {
	python := strings.HasPrefix(name, "py")
	const (
		inline = "-e --eval -p --print -c -command -encodedcommand"
		loads  = "-r --require --import --loader --experimental-loader --preload --import-map -cp -classpath --class-path --env-file --env-file-if-exists --rcfile --init-file"
	)
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		flag, _, assigned := strings.Cut(args[0], "=")
		switch {
		case python && strings.HasPrefix(flag, "-m"):
			module, rest := flag[2:], args[1:]
			if module == "" && len(rest) > 0 {
				module, rest = rest[0], rest[1:]
			}
			l.module(module, rest)
			return true
		case among(flag, inline) || among(strings.ToLower(flag), "-command -encodedcommand") ||
			python && !strings.HasPrefix(flag, "--") && strings.Contains(flag, "c") && !strings.ContainsAny(flag, "WX"):
			l.server.Identity = "command:" + name
			l.doubt("it runs code that is written in its definition")
			return true
		case among(flag, "--env-file --env-file-if-exists") && (assigned || len(args) > 1):
			if _, path, _ := strings.Cut(args[0], "="); assigned {
				l.envFile(path)
			} else {
				args = args[1:]
				l.envFile(args[0])
			}
		case among(flag, loads) || strings.HasPrefix(flag, "-javaagent") || strings.HasPrefix(flag, "-agent") || among(name, "ruby perl") && len(flag) > 2 && strings.ContainsAny(flag[1:2], "rIM"):
			l.unknownFlag(name, option{name: flag})
			if !assigned && len(args) > 1 && among(flag, loads) {
				args = args[1:]
			}
		case !assigned && len(args) > 1 && (python && among(flag, "-W -X") || among(strings.ToLower(flag), "-executionpolicy --title --conditions")):
			args = args[1:]
		case !assigned && !python && strings.HasPrefix(flag, "--") && len(args) > 2 && !isHarmlessSwitch(flag):
			l.unknownFlag(name, option{name: flag}) // the next word could be its value, and not the script
		}
	}
	switch {
	case len(args) == 0:
		return false
	case strings.Contains(args[0], ":") && !isAbsolute(slashed(args[0])), name == "go" && strings.Contains(args[0], "@"):
		spec := args[0]
		if name == "go" {
			spec, l.server.Version, _ = strings.Cut(spec, "@")
		}
		l.unpublished(spec)
		l.targets(args[1:])
	case name == "dotnet" && args[0] == "run":
		project := "."
		if len(args) > 2 && args[1] == "--project" {
			project = args[2]
		}
		l.program(l.absolute(project), args[1:])
	default:
		l.program(l.absolute(args[0]), args[1:])
	}
	return true
}

func isHarmlessSwitch(flag string) bool {
	return strings.HasPrefix(flag, "--no-") || strings.HasPrefix(flag, "--allow-") || strings.HasPrefix(flag, "--unstable") ||
		among(flag, "--enable-source-maps --experimental-strip-types --experimental-vm-modules --experimental-sqlite --trace-warnings --use-system-ca --use-openssl-ca --quiet --bun --login")
}

// module identifies `python -m`, which prefers a module in the folder that it starts in.
func (l *launch) module(name string, args []string) {
	l.server.Identity = "command:" + name
	top, _, _ := strings.Cut(name, ".")
	if l.dir != "" && (l.view.Exists(filepath.Join(l.dir, top)) || l.view.Exists(filepath.Join(l.dir, top+".py"))) {
		l.server.Identity = "command:" + l.portable(l.absolute(name))
	}
	l.targets(args)
}
