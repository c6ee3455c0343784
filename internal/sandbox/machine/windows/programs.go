package windows

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/powershell"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

const programMagic = "MZ simulated rke2 "

// Archive returns the file that a mirror serves as a release of RKE2 for Windows.
func Archive(version string) []byte {
	program := programMagic + version
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	_ = archive.WriteHeader(&tar.Header{Name: "bin/rke2.exe", Mode: 0o755, Size: int64(len(program))}) // It writes to memory.
	_, _ = io.WriteString(archive, program)
	_, _ = archive.Close(), zipper.Close()
	return packed.Bytes()
}

func (s *System) program(ctx context.Context, arguments []string, stdout, stderr io.Writer) (int, error) {
	p := s.System.Command(arguments...)
	p.Stdout, p.Stderr = stdout, stderr
	for i, argument := range arguments {
		if name, err := onDisk(argument); err == nil {
			p.Args[i] = name
		}
	}
	run := map[string]shell.Command{"curl.exe": s.Curl, "tar.exe": s.untar, "icacls.exe": s.restrict}[p.Args[0]]
	if run == nil {
		version, err := s.releaseAt(p.Args[0])
		if err != nil {
			return 0, err
		}
		run = func(_ context.Context, p *shell.Process) error { return s.rke2(p, version) }
	}
	err := run(ctx, p)
	if status, exited := errors.AsType[interp.ExitStatus](err); exited || err == nil {
		return int(status), nil
	}
	if errors.Is(err, powershell.ErrNotSimulated) {
		return 0, err
	}
	p.Warnf("%s: %v", p.Name(), err)
	return 1, nil
}

func (s *System) releaseAt(name string) (string, error) {
	content, _ := s.disk.Read(name) // A missing file is no program either.
	version, isProgram := strings.CutPrefix(string(content), programMagic)
	if !isProgram || !path.IsAbs(name) {
		return "", fmt.Errorf("the term '%s' is not recognized as the name of a cmdlet or operable program", name)
	}
	return version, nil
}

func notSimulated(p *shell.Process) error {
	return fmt.Errorf("%s %w", strings.Join(p.Args, " "), powershell.ErrNotSimulated)
}

func (s *System) rke2(p *shell.Process, version string) error {
	switch strings.Join(p.Args[1:], " ") {
	case "--version":
		return p.Printf("rke2.exe version %s (00000000)\ngo version go1.26\n", version)
	case "agent service --add":
		if s.read().Service != "" {
			return errors.New("the specified service already exists")
		}
		return s.change(func(r *registry) { r.Service = p.Args[0] })
	}
	return notSimulated(p)
}

// restrict knows one use of icacls: leaving a folder to the system and the administrators.
func (s *System) restrict(_ context.Context, p *shell.Process) error {
	if len(p.Args) < 2 || !slices.Equal(p.Args[2:], []string{"/inheritance:r", "/grant:r", "*S-1-5-18:(OI)(CI)F", "*S-1-5-32-544:(OI)(CI)F"}) {
		return notSimulated(p)
	}
	return s.disk.Chmod(p.Args[1], fs.ModeDir|0o700)
}

func (s *System) untar(_ context.Context, p *shell.Process) error {
	if len(p.Args) != 5 || p.Args[1] != "-xzf" || p.Args[3] != "-C" {
		return notSimulated(p)
	}
	if !s.disk.IsDir(p.Args[4]) {
		return errors.New("could not chdir to " + p.Args[4])
	}
	packed, err := s.disk.Read(p.Args[2])
	if err != nil {
		return err
	}
	files, err := unpack(packed, p.Args[4])
	if err != nil {
		return err
	}
	for name, file := range files {
		switch {
		case name == s.read().Service && s.current().hasProcess():
			return errors.New(name + ": Can't unlink already-existing object")
		case bytes.HasPrefix(file.Data, []byte(programMagic)) && !s.hasContainers():
			// RKE2's own installer refuses at this point.
			return errors.New("the Containers feature has to be on, and the machine restarted, before RKE2 is installed")
		}
	}
	return s.disk.Put(files)
}

func unpack(packed []byte, folder string) (map[string]disk.File, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	files := map[string]disk.File{}
	for archive := tar.NewReader(io.LimitReader(unzipped, 1<<20)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		files[path.Join(folder, path.Clean("/"+header.Name))] = disk.File{Mode: 0o644, Data: content}
	}
}
