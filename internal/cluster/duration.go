package cluster

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var leadingDays = regexp.MustCompile(`^(\d{1,4})d`)

// mostDays is what leadingDays reads. A longer time is written in hours.
const mostDays = 9999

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

// FormatDuration writes a length of time to the second, as ParseDuration reads it: 7d, 1d12h, 1h30m.
func FormatDuration(length time.Duration) string {
	length = max(length.Round(time.Second), time.Second)
	var text strings.Builder
	for _, unit := range []struct {
		size   time.Duration
		letter string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}} {
		if count := length / unit.size; unit.size == day && count > mostDays {
			continue
		} else if count > 0 {
			text.WriteString(strconv.Itoa(int(count)) + unit.letter)
		}
		length %= unit.size
	}
	return text.String()
}
