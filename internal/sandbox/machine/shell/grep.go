package shell

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

func grep(_ context.Context, p *Process) error {
	flags, err := p.Parse("q|quiet s|no-messages v|invert-match i|ignore-case x|line-regexp w|word-regexp "+
		"c|count o|only-matching F|fixed-strings E|extended-regexp e|regexp= m|max-count=", 0)
	if err != nil {
		return err
	}
	names := flags.Operands
	source := flags.Value("e", "")
	if !flags.Has("e") {
		if len(names) == 0 {
			return p.Fail(2, "Usage: grep [OPTION]... PATTERNS [FILE]...")
		}
		source, names = names[0], names[1:]
	}
	pattern, err := compilePattern(source, flags)
	if err != nil {
		return p.Fail(2, "grep: %v", err)
	}
	limit, err := flags.Int("m", 1<<30)
	if err != nil {
		return p.Fail(2, "grep: %v", err)
	}
	found := false
	err = p.filter(names, func(text string) (string, error) {
		out, count := search(text, pattern, flags, limit)
		found = found || count > 0
		return out, nil
	})
	switch {
	case err != nil && flags.Has("s"):
		return Exit(2)
	case err != nil:
		return p.Fail(2, "grep: %v", err)
	case !found:
		return Exit(1)
	}
	return nil
}

func search(text string, pattern *regexp.Regexp, flags Flags, limit int) (out string, count int) {
	var shown strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if count == limit || pattern.MatchString(line) == flags.Has("v") {
			continue
		}
		count++
		if flags.Has("o") {
			line = strings.Join(pattern.FindAllString(line, -1), "\n")
		}
		shown.WriteString(line + "\n")
	}
	switch {
	case flags.Has("q"):
		return "", count
	case flags.Has("c"):
		return fmt.Sprintln(count), count
	}
	return shown.String(), count
}

var basicOperator = regexp.MustCompile(`\\.|[+?|(){}]`)

func compilePattern(source string, flags Flags) (*regexp.Regexp, error) {
	switch {
	case flags.Has("F"):
		source = regexp.QuoteMeta(source)
	case !flags.Has("E"):
		// In a basic expression these operators need the backslash.
		source = basicOperator.ReplaceAllStringFunc(source, func(token string) string {
			switch {
			case len(token) == 1:
				return `\` + token
			case strings.ContainsAny(token, "+?|(){}"):
				return token[1:]
			}
			return token
		})
	}
	source = "(?:" + strings.ReplaceAll(source, "\n", "|") + ")"
	if flags.Has("w") {
		source = `\b` + source + `\b`
	}
	if flags.Has("x") {
		source = "^" + source + "$"
	}
	if flags.Has("i") {
		source = "(?i)" + source
	}
	return regexp.Compile(source)
}
