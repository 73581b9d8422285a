// Package release tests what people install: the packages, the archive and a build from source.
package release
