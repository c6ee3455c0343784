package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Flags is a parsed command line.
type Flags struct {
	// Operands are the arguments that are not flags.
	Operands []string
	values   map[string]string
}

// Has reports whether a flag was given, under its first name.
func (f Flags) Has(name string) bool {
	_, given := f.values[name]
	return given
}

// Value returns a flag's argument, or the fallback.
func (f Flags) Value(name, fallback string) string {
	if f.Has(name) {
		return f.values[name]
	}
	return fallback
}

// Int returns a flag's argument as a count, or the fallback.
func (f Flags) Int(name string, fallback int) (int, error) {
	n, err := strconv.Atoi(f.Value(name, strconv.Itoa(fallback)))
	if err != nil || n < 0 {
		return 0, fmt.Errorf("invalid number: %q", f.values[name])
	}
	return n, nil
}

// Parse reads the arguments in the GNU manner. Each word of spec is one flag:
// its names joined by "|", and a final "=" if it takes an argument. The word
// "+" ends the flags at the first operand. At least `least` operands are needed.
func (p *Process) Parse(spec string, least int) (Flags, error) {
	parser := flagParser{spec: strings.Fields(spec), rest: p.Args[1:], flags: Flags{values: map[string]string{}}}
	if err := parser.parse(); err != nil {
		return Flags{}, p.Fail(2, "%s: %v", p.Name(), err)
	}
	if len(parser.flags.Operands) < least {
		return Flags{}, p.Fail(2, "%s: missing operand", p.Name())
	}
	return parser.flags, nil
}

type flagParser struct {
	spec, rest []string
	flags      Flags
}

func (f *flagParser) parse() error {
	for len(f.rest) > 0 {
		arg := f.rest[0]
		f.rest = f.rest[1:]
		var err error
		switch {
		case arg == "--":
			f.flags.Operands, f.rest = append(f.flags.Operands, f.rest...), nil
		case strings.HasPrefix(arg, "--"):
			err = f.long(arg[2:])
		case strings.HasPrefix(arg, "-") && arg != "-":
			err = f.short(arg[1:])
		default:
			f.flags.Operands = append(f.flags.Operands, arg)
			if slices.Contains(f.spec, "+") {
				f.flags.Operands, f.rest = append(f.flags.Operands, f.rest...), nil
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *flagParser) find(name string) (first string, takesValue, known bool) {
	for _, word := range f.spec {
		word, takesValue = strings.CutSuffix(word, "=")
		if names := strings.Split(word, "|"); slices.Contains(names, name) {
			return names[0], takesValue, true
		}
	}
	return "", false, false
}

func (f *flagParser) long(arg string) error {
	name, value, inline := strings.Cut(arg, "=")
	first, takesValue, known := f.find(name)
	if !known || len(name) == 1 || (inline && !takesValue) {
		return fmt.Errorf("unrecognized option '--%s'", arg)
	}
	if takesValue && !inline {
		return f.takeNext(first)
	}
	f.flags.values[first] = value
	return nil
}

func (f *flagParser) short(letters string) error {
	for i := range len(letters) {
		first, takesValue, known := f.find(letters[i : i+1])
		switch {
		case !known:
			return fmt.Errorf("invalid option -- '%c'", letters[i])
		case !takesValue:
			f.flags.values[first] = ""
		case i+1 == len(letters):
			return f.takeNext(first)
		default:
			f.flags.values[first] = letters[i+1:]
			return nil
		}
	}
	return nil
}

func (f *flagParser) takeNext(name string) error {
	if len(f.rest) == 0 {
		return fmt.Errorf("option requires an argument -- '%s'", name)
	}
	f.flags.values[name], f.rest = f.rest[0], f.rest[1:]
	return nil
}
