package shell

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func orStdin(names []string) []string {
	if len(names) == 0 {
		return []string{"-"}
	}
	return names
}

// filter prints what convert makes of each named file, or of standard input.
func (p *Process) filter(names []string, convert func(text string) (string, error)) error {
	var errs []error
	for _, name := range orStdin(names) {
		data, err := p.Read(name)
		text := string(data)
		if err == nil {
			text, err = convert(text)
		}
		if err == nil {
			err = p.Printf("%s", text)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func cat(_ context.Context, p *Process) error {
	flags, err := p.Parse("", 0)
	if err != nil {
		return err
	}
	return p.filter(flags.Operands, func(text string) (string, error) { return text, nil })
}

func tee(_ context.Context, p *Process) error {
	flags, err := p.Parse("a|append", 0)
	if err != nil {
		return err
	}
	write := p.Disk.Write
	if flags.Has("a") {
		write = p.Disk.Append
	}
	return p.filter(nil, func(text string) (string, error) {
		return text, p.eachPath(flags.Operands, func(name string) error { return write(name, []byte(text), 0o666&^p.Umask) })
	})
}

func head(_ context.Context, p *Process) error {
	return p.slice(func(parts []string, n int) []string { return parts[:n] })
}

func tail(_ context.Context, p *Process) error {
	return p.slice(func(parts []string, n int) []string { return parts[len(parts)-n:] })
}

var oldCount = regexp.MustCompile(`^-\d+$`)

func (p *Process) slice(keep func(parts []string, n int) []string) error {
	if len(p.Args) > 1 && oldCount.MatchString(p.Args[1]) {
		p = p.Child(slices.Concat([]string{p.Args[0], "-n", p.Args[1][1:]}, p.Args[2:])...)
	}
	flags, err := p.Parse("n|lines= c|bytes=", 0)
	if err != nil {
		return err
	}
	unit := "n"
	if flags.Has("c") {
		unit = "c"
	}
	n, err := flags.Int(unit, 10)
	if err != nil {
		return err
	}
	return p.filter(flags.Operands, func(text string) (string, error) {
		parts := slices.Collect(strings.Lines(text))
		if unit == "c" {
			parts = make([]string, len(text))
			for i := range len(text) {
				parts[i] = text[i : i+1]
			}
		}
		count := n
		if p.Name() == "tail" && strings.HasPrefix(flags.Value(unit, ""), "+") {
			count = max(len(parts)-n+1, 0)
		}
		return strings.Join(keep(parts, min(count, len(parts))), ""), nil
	})
}

var fieldRange = regexp.MustCompile(`^([1-9]\d{0,5})(-(\d{1,6})?)?$`)

// fieldSelector reads a list such as 1,3-4,6-.
func fieldSelector(list string) (func(field int) bool, error) {
	var ranges [][2]int
	for item := range strings.SplitSeq(list, ",") {
		m := fieldRange.FindStringSubmatch(item)
		if m == nil {
			return nil, fmt.Errorf("invalid field list '%s'", list)
		}
		from, _ := strconv.Atoi(m[1])
		to, err := strconv.Atoi(m[3])
		if m[2] == "" {
			to = from
		} else if err != nil {
			to = 1 << 30
		}
		ranges = append(ranges, [2]int{from, to})
	}
	return func(field int) bool {
		return slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= field && field <= r[1] })
	}, nil
}

func cut(_ context.Context, p *Process) error {
	flags, err := p.Parse("d|delimiter= f|fields= c|characters=", 0)
	if err != nil {
		return err
	}
	delimiter := flags.Value("d", "\t")
	if len(delimiter) != 1 {
		return errors.New("the delimiter must be a single character")
	}
	if flags.Has("c") {
		delimiter = ""
	}
	selected, err := fieldSelector(flags.Value("f", flags.Value("c", "")))
	if err != nil {
		return err
	}
	return p.filter(flags.Operands, func(text string) (string, error) {
		var out strings.Builder
		for line := range strings.Lines(text) {
			var kept []string
			for i, field := range strings.Split(strings.TrimSuffix(line, "\n"), delimiter) {
				if selected(i+1) || !strings.Contains(line, delimiter) {
					kept = append(kept, field)
				}
			}
			out.WriteString(strings.Join(kept, delimiter) + "\n")
		}
		return out.String(), nil
	})
}

func tr(_ context.Context, p *Process) error {
	flags, err := p.Parse("d|delete s|squeeze-repeats", 1)
	if err != nil {
		return err
	}
	unescape := strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\r`, "\r").Replace
	from, to := unescape(flags.Operands[0]), unescape(flags.Operands[len(flags.Operands)-1])
	if to == "" || (len(from) > 1 && strings.ContainsAny(from+to, `-[\`)) {
		return errors.New("ranges and classes are not simulated")
	}
	return p.filter(nil, func(text string) (string, error) {
		var out []byte
		for _, c := range []byte(text) {
			i := strings.IndexByte(from, c)
			if i >= 0 {
				c = to[min(i, len(to)-1)]
			}
			repeated := len(out) > 0 && out[len(out)-1] == c && strings.IndexByte(to, c) >= 0
			if (i < 0 || !flags.Has("d")) && (!repeated || !flags.Has("s")) {
				out = append(out, c)
			}
		}
		return string(out), nil
	})
}

func wc(_ context.Context, p *Process) error {
	flags, err := p.Parse("l|lines c|bytes", 0)
	if err != nil {
		return err
	}
	if flags.Has("l") == flags.Has("c") || len(flags.Operands) > 1 {
		return errors.New("only -l or -c on one input is simulated")
	}
	return p.filter(flags.Operands, func(text string) (string, error) {
		count := strings.Count(text, "\n")
		if flags.Has("c") {
			count = len(text)
		}
		return strings.Join(append([]string{strconv.Itoa(count)}, flags.Operands...), " ") + "\n", nil
	})
}

func seq(ctx context.Context, p *Process) error {
	flags, err := p.Parse("", 1)
	if err != nil {
		return err
	}
	bounds := flags.Operands
	if len(bounds) == 1 {
		bounds = []string{"1", bounds[0]}
	}
	first, errFirst := strconv.Atoi(bounds[0])
	last, errLast := strconv.Atoi(strings.Join(bounds[1:], " "))
	err = errors.Join(errFirst, errLast)
	for n := first; n <= last && err == nil; n++ {
		err = errors.Join(p.Printf("%d\n", n), ctx.Err())
	}
	return err
}

func base64Code(_ context.Context, p *Process) error {
	flags, err := p.Parse("d|decode w|wrap=", 0)
	if err != nil {
		return err
	}
	width, err := flags.Int("w", 76)
	if err != nil {
		return err
	}
	return p.filter(flags.Operands, func(text string) (string, error) {
		if flags.Has("d") {
			data, err := base64.StdEncoding.DecodeString(text)
			return string(data), err
		}
		encoded := base64.StdEncoding.EncodeToString([]byte(text))
		if width == 0 {
			return encoded, nil
		}
		var out strings.Builder
		for line := range slices.Chunk([]byte(encoded), width) {
			out.WriteString(string(line) + "\n")
		}
		return out.String(), nil
	})
}

func (p *Process) sum(name string) (string, error) {
	data, err := p.Read(name)
	return fmt.Sprintf("%x", sha256.Sum256(data)), err
}

func sha256sum(_ context.Context, p *Process) error {
	flags, err := p.Parse("c|check status quiet", 0)
	if err != nil {
		return err
	}
	if flags.Has("c") {
		return p.filter(flags.Operands, func(list string) (string, error) {
			return p.checkSums(list, flags.Has("status") || flags.Has("quiet"))
		})
	}
	for _, name := range orStdin(flags.Operands) {
		sum, err := p.sum(name)
		if err == nil {
			err = p.Printf("%s  %s\n", sum, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var sumLine = regexp.MustCompile(`(?m)^([0-9a-f]{64}) [ *](.+)$`)

func (p *Process) checkSums(list string, quiet bool) (report string, err error) {
	lines := sumLine.FindAllStringSubmatch(list, -1)
	if lines == nil {
		return "", errors.New("no properly formatted checksum lines found")
	}
	for _, line := range lines {
		if sum, err := p.sum(line[2]); err != nil || sum != line[1] {
			return "", fmt.Errorf("%s: FAILED", line[2])
		}
		if !quiet {
			report += line[2] + ": OK\n"
		}
	}
	return report, nil
}
