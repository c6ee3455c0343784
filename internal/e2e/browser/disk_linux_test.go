package browser

import "testing"

func TestAFullDiskIsShownAndKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	b.visit("/teams/new")
	makeRoom, err := dashboard.FillDisk()
	b.must(err)
	b.excuse(`507`)
	b.fill("Name", "payments")
	b.press("Create team")
	b.sees("#flash", "k3yard's disk is full")
	b.holds("input[name=name]", "payments")
	b.audit("disk-full-refusal")

	b.visit("/clusters/nowhere")
	b.sees("main > .note", "k3yard's disk is full")
	b.sees(".empty", "Request ")
	b.audit("disk-full")
	b.must(makeRoom())
}
