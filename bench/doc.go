// Package bench holds the benchmarks that 'make bench' runs. Each reports ratios from one run.
package bench
