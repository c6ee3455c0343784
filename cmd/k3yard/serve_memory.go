package main

import (
	"os"
	"runtime/debug"
)

// heapSlack is how far, in percent, the heap may outgrow what is in use. Go's own 100 would
// double the memory of a process that mostly waits, to spare collections that it hardly needs.
const heapSlack = 50

// limitHeapSlack yields to GOGC.
func limitHeapSlack() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapSlack)
	}
}
