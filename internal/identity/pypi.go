package identity

import (
	"path/filepath"
	"strings"
)

const (
	uvHarmless = "-q --quiet -v --verbose -n --no-cache --isolated --refresh --offline --native-tls --no-progress " +
		"--prerelease --color --python-preference --no-config --refresh-package -U --upgrade --frozen --locked --no-sync --no-dev --extra --group"
	uvIndexes = "-i --index --index-url --default-index --extra-index-url"
	uvValues  = uvIndexes + " --from --spec -w --with --with-editable --with-requirements -p --python --prerelease --color " +
		"--python-preference --refresh-package -f --find-links -c --constraints --overrides --pip-args --config-file --cache-dir " +
		"--directory --project --env-file --index-strategy --extra --group --package"
)

// uvOptions handles the flags that uv's commands and pipx share, and returns the package of --from.
func (l *launch) uvOptions(launcher string, args []string) (from string, rest []string) {
	options, rest := parseOptions(args, func(name string) bool { return among(name, uvValues) })
	for _, o := range options {
		switch {
		case o.name == "--from" || o.name == "--spec":
			from = o.value
		case among(o.name, uvIndexes):
			if name, address, named := strings.Cut(o.value, "="); named && isPackageName(name) {
				o.value = address
			}
			l.index(o.value)
		case among(o.name, "-w --with --with-editable --with-requirements"):
			l.doubt("it installs an extra package")
		case o.name == "--directory":
			l.dir = l.absolute(o.value)
		case (o.name == "-p" || o.name == "--python") && !strings.ContainsAny(o.value, `/\`):
		case !among(o.name, uvHarmless):
			l.unknownFlag(launcher, o)
		}
	}
	l.indexVariables("UV_INDEX UV_INDEX_URL UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL UV_FIND_LINKS PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS")
	l.inheritedPaths("UV_CONFIG_FILE UV_OVERRIDE UV_TOOL_DIR UV_PYTHON PIP_CONFIG_FILE PYTHONHOME")
	return from, rest
}

func (l *launch) pypi(launcher string, args []string) bool {
	from, rest := l.uvOptions(launcher, args)
	if len(rest) == 0 {
		return false
	}
	spec := rest[0]
	if from != "" {
		spec = from
	}
	name, version := splitPyPI(spec)
	switch {
	case !isPackageName(name):
		l.unpublished(spec)
	case isAlias(version):
		l.server.Identity = "pypi:" + pypiName(name)
		l.doubt("its package name is an alias for other code")
	default:
		l.server.Identity, l.server.Version = "pypi:"+pypiName(name), version
		if command, _ := splitPyPI(rest[0]); from != "" && !provides(pypiName(name), pypiName(command)) {
			l.doubt("it runs a program that may not be the package's own")
		}
	}
	if launcher == "pipx" && l.view.Exists(filepath.Join(l.dir, "__pypackages__")) {
		l.doubt("the project has its own copy of the package, which would run instead")
	}
	l.targets(rest[1:])
	return true
}

// splitPyPI splits name[extras]==version or name@version.
func splitPyPI(spec string) (name, version string) {
	end := strings.IndexAny(spec, "[@=<>~! ")
	if end <= 0 {
		return spec, ""
	}
	version = spec[end:]
	if version[0] == '[' {
		_, version, _ = strings.Cut(version, "]")
	}
	return spec[:end], strings.TrimLeft(version, "@= ")
}

// pypiName normalises a name as PEP 503 does.
func pypiName(name string) string {
	return strings.Join(strings.FieldsFunc(lowerASCII(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' }), "-")
}

// uvRun identifies `uv run`, which runs a script or a program of the project that it starts in.
func (l *launch) uvRun(args []string) bool {
	if _, args = l.uvOptions("uv", args); len(args) < 2 || args[0] != "run" {
		return false
	}
	if _, args = l.uvOptions("uv", args[1:]); len(args) == 0 {
		return false
	}
	switch name := programName(args[0]); {
	case isInterpreter(name):
		l.run(args)
	case among(name, "mcp fastmcp") && len(args) > 2 && args[1] == "run":
		l.program(l.absolute(args[2]), args[3:])
	default:
		l.program(l.absolute(args[0]), args[1:])
	}
	if !strings.HasPrefix(l.server.Identity, "command:./") && l.untrustedPath(l.dir) && l.view.Exists(l.absolute("pyproject.toml")) {
		l.doubt("uv first installs the project that it starts in")
	}
	return true
}
