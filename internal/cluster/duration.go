package cluster

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var leadingDays = regexp.MustCompile(`^(\d{1,4})d`)

// DurationError says that a text is no length of time.
type DurationError string

func (e DurationError) Error() string {
	return Quote(string(e)) + " is not a length of time such as 30m, 8h or 7d."
}

// ParseDuration reads a positive length of time. It knows days, which Go's own does not.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	var days int
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		days, _ = strconv.Atoi(match[1])
		rest = "0s" + rest[len(match[0]):]
	}
	length, err := time.ParseDuration(rest)
	if length += time.Duration(days) * 24 * time.Hour; err != nil || length <= 0 {
		return 0, DurationError(text)
	}
	return length, nil
}
