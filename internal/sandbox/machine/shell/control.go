package shell

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

func succeed(context.Context, *Process) error { return nil }

func failure(context.Context, *Process) error { return Exit(1) }

// builtin is the program that does the same as the shell's builtin of its name.
func builtin(ctx context.Context, p *Process) error {
	return shell(ctx, p.Child(append([]string{"bash", "-c", `"$0" "$@"`, p.Name()}, p.Args[1:]...)...))
}

func env(ctx context.Context, p *Process) error {
	flags, err := p.Parse("+", 0)
	if err != nil {
		return err
	}
	child := p.Child(flags.Operands...)
	for len(child.Args) > 0 && strings.Contains(child.Args[0], "=") {
		name, value, _ := strings.Cut(child.Args[0], "=")
		child.Env[name], child.Args = value, child.Args[1:]
	}
	if len(child.Args) > 0 {
		return Exit(child.Run(ctx))
	}
	var list strings.Builder
	for _, name := range slices.Sorted(maps.Keys(child.Env)) {
		list.WriteString(name + "=" + child.Env[name] + "\n")
	}
	return p.Printf("%s", list.String())
}

func which(_ context.Context, p *Process) error {
	flags, err := p.Parse("", 1)
	if err != nil {
		return err
	}
	found, ok := p.lookPath(flags.Operands[0])
	if !ok {
		return Exit(1)
	}
	return p.Printf("%s\n", found)
}

// Interval reads a duration in which a bare number means seconds.
func Interval(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text + "s")
	if strings.TrimRight(text, "smh") != text {
		d, err = time.ParseDuration(text)
	}
	if err != nil || d < 0 {
		return 0, fmt.Errorf("invalid time interval '%s'", text)
	}
	return d, nil
}

func sleep(ctx context.Context, p *Process) error {
	flags, err := p.Parse("", 1)
	if err != nil {
		return err
	}
	d, err := Interval(flags.Operands[0])
	if err != nil {
		return err
	}
	return p.Speed.Sleep(ctx, d)
}

func timeout(ctx context.Context, p *Process) error {
	flags, err := p.Parse("+ k|kill-after= s|signal=", 2)
	if err != nil {
		return err
	}
	d, err := Interval(flags.Operands[0])
	if err != nil {
		return err
	}
	// Work that is instant on a real machine does not get faster with Speed,
	// so the limit keeps up to a real second.
	limited, cancel := context.WithTimeout(ctx, max(p.Speed.Real(d), min(d, time.Second)))
	defer cancel()
	status := p.Child(flags.Operands[1:]...).Run(limited)
	if limited.Err() != nil {
		return Exit(124)
	}
	return Exit(status)
}
