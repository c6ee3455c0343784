package remote

import (
	"bytes"
	"io"
)

// outputMark is the first line that a script prints. Before it comes what the user's
// start-up files print, such as a greeting in .bashrc, which would spoil answers and snapshots.
const outputMark = "k3yard-output"

func marked(script string) string { return "echo " + outputMark + "; " + script }

// afterMark passes on only what follows outputMark.
type afterMark struct {
	to     io.Writer
	found  bool
	before tail
}

func (w *afterMark) Write(p []byte) (int, error) {
	if w.found {
		return w.to.Write(p)
	}
	_, _ = w.before.Write(p)
	var rest []byte
	if _, rest, w.found = bytes.Cut(w.before, []byte(outputMark+"\n")); len(rest) == 0 {
		return len(p), nil
	}
	_, err := w.to.Write(rest)
	return len(p), err
}
