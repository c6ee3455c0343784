package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxProblems bounds the answer to a file that is wrong throughout.
const maxProblems = 200

// Problem is one thing wrong with one field.
type Problem struct {
	// Location is the field's path, such as "pools[0].count", or empty for the whole document.
	Location string `json:"location"`
	Message  string `json:"message"`
	// Line is where the field stands in the file, or zero if there was no file.
	Line int `json:"line,omitempty"`
}

func (p Problem) String() string {
	text := p.Message
	if p.Location != "" {
		text = p.Location + ": " + text
	}
	if p.Line > 0 {
		text = fmt.Sprintf("line %d: %s", p.Line, text)
	}
	return text
}

// Problems is everything wrong with some input.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Err returns the problems as an error, or nil if there are none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// Addf records a problem.
func (ps *Problems) Addf(location, format string, args ...any) {
	if len(*ps) < maxProblems {
		*ps = append(*ps, Problem{Location: location, Message: fmt.Sprintf(format, args...)})
	}
}

// refuse records a field that is set, and would have no effect.
func (ps *Problems) refuse(set bool, location, why string) {
	if set {
		ps.Addf(location, "%s Leave this out.", why)
	}
}

// Merge adds the later problems, except for fields that are already known to
// be wrong: a value that could not be read is not also missing or unknown.
func (ps Problems) Merge(later Problems) Problems {
	merged := slices.Clone(ps)
	for _, p := range later {
		if !ps.covers(p.Location) {
			merged = append(merged, p)
		}
	}
	return merged
}

func (ps Problems) covers(location string) bool {
	return slices.ContainsFunc(ps, func(p Problem) bool {
		rest, found := strings.CutPrefix(location, p.Location)
		return found && p.Location != "" && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// Quote shows a user's text in a message, cut to a readable length.
func Quote(text string) string { return strconv.Quote(clip(text)) }

func clip(text string) string {
	const most = 70
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Nearest returns the known word that is most like the given one.
func Nearest(word string, known []string) string {
	word = strings.ToLower(clip(word))
	best, bestDistance := "", 0
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		distance := 2 * levenshtein.ComputeDistance(word, lower)
		if len(word) > 2 && (strings.Contains(lower, word) || strings.Contains(word, lower)) {
			distance = min(distance, 3)
		}
		if best == "" || distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Either joins choices as "a, b or c".
func Either(words []string) string { return joinLast(words, " or ") }

// All joins words as "a, b and c".
func All(words []string) string { return joinLast(words, " and ") }

func joinLast(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + conjunction + words[len(words)-1]
}

// Count writes a number with its noun, such as "1 server" or "3 servers".
func Count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "s"):
		return fmt.Sprintf("%d %ses", n, noun)
	default:
		return fmt.Sprintf("%d %ss", n, noun)
	}
}
