//go:build bench

package main

import (
	"slices"
	"time"
)

// timings are the lengths of one kind of work.
type timings []time.Duration

func (t *timings) time(work func() error) error {
	began := time.Now()
	err := work()
	*t = append(*t, time.Since(began))
	return err
}

// percentile is by nearest rank, in milliseconds.
func (t *timings) percentile(percent int) float64 {
	sorted := slices.Sorted(slices.Values(*t))
	return inMilliseconds(sorted[(len(sorted)*percent+99)/100-1])
}

func inMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
