package shell

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// eachPath applies do to every name and, like the real tools, carries on after
// a failure.
func (p *Process) eachPath(names []string, do func(name string) error) error {
	var errs []error
	for _, name := range names {
		if name == "" {
			errs = append(errs, fmt.Errorf("'': %w", fs.ErrNotExist))
			continue
		}
		errs = append(errs, do(p.Path(name)))
	}
	return errors.Join(errs...)
}

// eachTarget pairs every source with its name at the last operand.
func (p *Process) eachTarget(operands []string, do func(from, to string) error) error {
	sources, last := operands[:len(operands)-1], operands[len(operands)-1]
	target := p.Path(last)
	intoFolder := p.Disk.IsDir(target)
	if len(sources) == 0 || (!intoFolder && (len(sources) > 1 || strings.HasSuffix(last, "/"))) {
		return fmt.Errorf("target '%s' is not a directory", last)
	}
	return p.eachPath(sources, func(from string) error {
		if intoFolder {
			return do(from, path.Join(target, path.Base(from)))
		}
		return do(from, target)
	})
}

var symbolicMode = regexp.MustCompile(`^([ugoa]*)([-+=])([rwx]*)$`)

func applyMode(spec string, mode fs.FileMode) (fs.FileMode, error) {
	if octal, err := strconv.ParseUint(spec, 8, 12); err == nil {
		return fs.FileMode(octal).Perm(), nil
	}
	masks := map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777, 'r': 0o444, 'w': 0o222, 'x': 0o111}
	union := func(letters string) (bits fs.FileMode) {
		for _, letter := range letters {
			bits |= masks[letter]
		}
		return bits
	}
	for clause := range strings.SplitSeq(spec, ",") {
		m := symbolicMode.FindStringSubmatch(clause)
		if m == nil {
			return 0, fmt.Errorf("invalid mode: '%s'", spec)
		}
		who := union(m[1])
		if who == 0 {
			who = 0o777
		}
		switch bits := who & union(m[3]); m[2] {
		case "+":
			mode |= bits
		case "-":
			mode &^= bits
		default:
			mode = mode&^who | bits
		}
	}
	return mode, nil
}

func (p *Process) chmod(name, spec string) error {
	f, err := p.Disk.Get(name)
	if err != nil {
		return err
	}
	mode, err := applyMode(spec, f.Mode.Perm())
	if err != nil {
		return err
	}
	return p.Disk.Chmod(name, mode)
}

func chmod(_ context.Context, p *Process) error {
	flags, err := p.Parse("", 2)
	if err != nil {
		return err
	}
	return p.eachPath(flags.Operands[1:], func(name string) error { return p.chmod(name, flags.Operands[0]) })
}

func checkOwner(names ...string) error {
	for _, name := range names {
		if name != "root" && name != "0" {
			return fmt.Errorf("invalid user or group: '%s'", name)
		}
	}
	return nil
}

func (p *Process) mustExist(name string) error {
	_, err := p.Disk.Get(name)
	return err
}

func mkdir(_ context.Context, p *Process) error {
	flags, err := p.Parse("p|parents m|mode=", 1)
	if err != nil {
		return err
	}
	return p.eachPath(flags.Operands, func(name string) error {
		create := p.Disk.Mkdir
		if flags.Has("p") {
			if p.Disk.IsDir(name) {
				return nil
			}
			create = p.Disk.MkdirAll
		}
		if err := create(name, 0o777&^p.Umask); err != nil || !flags.Has("m") {
			return err
		}
		return p.chmod(name, flags.Value("m", ""))
	})
}

func mv(_ context.Context, p *Process) error {
	flags, err := p.Parse("f|force T|no-target-directory", 2)
	if err != nil {
		return err
	}
	if flags.Has("T") && len(flags.Operands) == 2 {
		return p.Disk.Rename(p.Path(flags.Operands[0]), p.Path(flags.Operands[1]))
	}
	return p.eachTarget(flags.Operands, p.Disk.Rename)
}

func cp(_ context.Context, p *Process) error {
	flags, err := p.Parse("f|force p", 2)
	if err != nil {
		return err
	}
	return p.eachTarget(flags.Operands, func(from, to string) error {
		f, err := p.Disk.Get(from)
		if err != nil {
			return err
		}
		if f.Mode.IsDir() {
			return fmt.Errorf("-r not specified; omitting directory '%s'", from)
		}
		if err := p.Disk.Write(to, f.Data, f.Mode.Perm()&^p.Umask); err != nil || !flags.Has("p") {
			return err
		}
		return p.Disk.Chmod(to, f.Mode)
	})
}

func rm(_ context.Context, p *Process) error {
	flags, err := p.Parse("f|force r|R|recursive", 0)
	if err != nil {
		return err
	}
	return p.eachPath(flags.Operands, func(name string) error {
		if err := p.mustExist(name); err != nil && !flags.Has("f") {
			return err
		}
		if p.Disk.IsDir(name) && !flags.Has("r") {
			return fmt.Errorf("cannot remove '%s': Is a directory", name)
		}
		return p.Disk.RemoveAll(name)
	})
}

func rmdir(_ context.Context, p *Process) error {
	flags, err := p.Parse("ignore-fail-on-non-empty", 1)
	if err != nil {
		return err
	}
	return p.eachPath(flags.Operands, func(name string) error {
		switch entries, err := p.Disk.ReadDir(name); {
		case err != nil:
			return err
		case len(entries) == 0:
			return p.Disk.RemoveAll(name)
		case flags.Has("ignore-fail-on-non-empty"):
			return nil
		}
		return fmt.Errorf("failed to remove '%s': Directory not empty", name)
	})
}

func install(_ context.Context, p *Process) error {
	flags, err := p.Parse("d|directory D m|mode= o|owner= g|group=", 1)
	if err != nil {
		return err
	}
	mode, err := applyMode(flags.Value("m", "755"), 0)
	if err := errors.Join(err, checkOwner(flags.Value("o", "root"), flags.Value("g", "root"))); err != nil {
		return err
	}
	if flags.Has("d") {
		return p.eachPath(flags.Operands, func(name string) error {
			return errors.Join(p.Disk.MkdirAll(name, 0o755), p.Disk.Chmod(name, mode))
		})
	}
	return p.eachTarget(flags.Operands, func(from, to string) error {
		data, err := p.Read(from)
		if err == nil && flags.Has("D") {
			err = p.Disk.MkdirAll(path.Dir(to), 0o755)
		}
		if err != nil {
			return err
		}
		return errors.Join(p.Disk.Write(to, data, mode), p.Disk.Chmod(to, mode))
	})
}

func touch(_ context.Context, p *Process) error {
	flags, err := p.Parse("", 1)
	if err != nil {
		return err
	}
	return p.eachPath(flags.Operands, func(name string) error { return p.Disk.Append(name, nil, 0o666&^p.Umask) })
}

// syncFiles has only its operands to check, since the disk holds nothing back.
func syncFiles(_ context.Context, p *Process) error {
	flags, err := p.Parse("d|data f|file-system", 0)
	if err != nil {
		return err
	}
	return p.eachPath(flags.Operands, p.mustExist)
}

func mktemp(_ context.Context, p *Process) error {
	flags, err := p.Parse("d|directory p|tmpdir=", 0)
	if err != nil {
		return err
	}
	template := path.Join(flags.Value("p", "/tmp"), "tmp.XXXXXXXXXX")
	if len(flags.Operands) > 0 {
		template = path.Join(flags.Value("p", ""), flags.Operands[0])
	}
	if !strings.HasSuffix(template, "XXX") {
		return fmt.Errorf("too few X's in template '%s'", template)
	}
	name := strings.TrimRight(template, "X") + rand.Text()[:10]
	if flags.Has("d") {
		err = p.Disk.Mkdir(p.Path(name), 0o700)
	} else {
		err = p.Disk.Write(p.Path(name), nil, 0o600)
	}
	if err != nil {
		return err
	}
	return p.Printf("%s\n", name)
}

func ls(_ context.Context, p *Process) error {
	flags, err := p.Parse("1 A", 0)
	if err != nil {
		return err
	}
	if len(flags.Operands) == 0 {
		flags.Operands = []string{"."}
	}
	return p.eachPath(flags.Operands, func(name string) error {
		if p.Disk.Exists(name) && !p.Disk.IsDir(name) {
			return p.Printf("%s\n", name)
		}
		entries, err := p.Disk.ReadDir(name)
		for _, entry := range entries {
			if flags.Has("A") || !strings.HasPrefix(entry.Name(), ".") {
				err = errors.Join(err, p.Printf("%s\n", entry.Name()))
			}
		}
		return err
	})
}

func stat(_ context.Context, p *Process) error {
	flags, err := p.Parse("c|format=", 1)
	if err != nil {
		return err
	}
	return p.eachPath(flags.Operands, func(name string) error {
		f, err := p.Disk.Get(name)
		if err != nil {
			return err
		}
		owner := f.Owner
		if owner == "" {
			owner = "root"
		}
		fields := strings.NewReplacer("%a", fmt.Sprintf("%o", f.Mode.Perm()), "%s", strconv.Itoa(len(f.Data)), "%U", owner)
		line := fields.Replace(flags.Value("c", "%"))
		if strings.Contains(line, "%") {
			return errors.New("only -c with %a, %s and %U is simulated")
		}
		return p.Printf("%s\n", line)
	})
}

func cmp(_ context.Context, p *Process) error {
	flags, err := p.Parse("s|silent|quiet", 2)
	if err != nil {
		return err
	}
	a, errA := p.Read(flags.Operands[0])
	b, errB := p.Read(flags.Operands[1])
	status, problem := 0, ""
	if err := errors.Join(errA, errB); err != nil {
		status, problem = 2, err.Error()
	} else if !bytes.Equal(a, b) {
		status, problem = 1, strings.Join(flags.Operands, " ")+" differ"
	}
	if status == 0 || flags.Has("s") {
		return Exit(status)
	}
	return p.Fail(status, "cmp: %s", problem)
}

func dirname(_ context.Context, p *Process) error {
	flags, err := p.Parse("", 1)
	if err != nil {
		return err
	}
	return p.Printf("%s\n", path.Dir(path.Clean(flags.Operands[0])))
}

func basename(_ context.Context, p *Process) error {
	flags, err := p.Parse("", 1)
	if err != nil {
		return err
	}
	return p.Printf("%s\n", strings.TrimSuffix(path.Base(flags.Operands[0]), strings.Join(flags.Operands[1:], "")))
}
