// Package formats opens what each release has stored, so that no later one can stop reading it.
package formats
