package systemd

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

// unitFolders are in rising order of precedence.
var unitFolders = []string{"/usr/lib/systemd/system", "/usr/local/lib/systemd/system", "/etc/systemd/system"}

// directives are those that are simulated or make no difference here. Any
// other spoils its unit, where systemd would only warn.
var directives = map[string][]string{
	"[Unit]": {"Description", "Documentation", "After", "Before", "Wants", "StartLimitIntervalSec"},
	"[Service]": {
		"Type", "Environment", "EnvironmentFile", "ExecStartPre", "ExecStart", "ExecReload", "Restart",
		"RestartSec", "RemainAfterExit", "KillMode", "Delegate", "TimeoutStartSec", "TimeoutStopSec",
		"LimitNOFILE", "LimitNPROC", "LimitCORE", "TasksMax",
	},
	"[Install]": {"WantedBy"},
}

// definition is a unit file merged with its drop-ins.
type definition struct {
	file   string
	values map[string][]string
	err    error
}

func (d *definition) last(key string) string {
	if values := d.values[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func readDefinitions(d *disk.Disk) map[string]*definition {
	definitions := map[string]*definition{}
	for name, file := range findFiles(d, "", ".service") {
		def := &definition{file: file, values: map[string][]string{}}
		def.read(d, file)
		dropIns := findFiles(d, name+".d", ".conf")
		for _, dropIn := range slices.Sorted(maps.Keys(dropIns)) {
			def.read(d, dropIns[dropIn])
		}
		if n := len(def.values["ExecStart"]); n == 0 || (n > 1 && def.last("Type") != "oneshot") {
			def.err = errors.Join(def.err, errors.New("a service needs exactly one ExecStart"))
		}
		definitions[name] = def
	}
	return definitions
}

func findFiles(d *disk.Disk, subfolder, extension string) map[string]string {
	found := map[string]string{}
	for _, folder := range unitFolders {
		entries, _ := d.ReadDir(path.Join(folder, subfolder)) // most folders do not exist
		for _, entry := range entries {
			if path.Ext(entry.Name()) == extension {
				found[entry.Name()] = path.Join(folder, subfolder, entry.Name())
			}
		}
	}
	return found
}

func (d *definition) read(from *disk.Disk, file string) {
	data, err := from.Read(file)
	d.err = errors.Join(d.err, err)
	section := ""
	for line := range strings.Lines(strings.ReplaceAll(string(data), "\\\n", " ")) {
		line = strings.TrimSpace(line)
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[':
			section = line
		case !slices.Contains(directives[section], key):
			d.err = errors.Join(d.err, fmt.Errorf("%s: unknown key '%s' in section %s", file, key, section))
		case strings.Contains(strings.ReplaceAll(value, "%%", ""), "%"):
			d.err = errors.Join(d.err, fmt.Errorf("%s: %s has a specifier", file, key))
		case value == "":
			delete(d.values, key)
		default:
			d.values[key] = append(d.values[key], strings.ReplaceAll(value, "%%", "%"))
		}
	}
}

var (
	word     = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s"'])+`)
	quoted   = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`)
	unescape = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\\`, `\`, `\n`, "\n")
	variable = regexp.MustCompile(`\$\$|\$\{\w+\}`)
	bareWord = regexp.MustCompile(`^\$\w+$`)
)

func splitWords(line string) []string {
	words := word.FindAllString(line, -1)
	for i := range words {
		words[i] = quoted.ReplaceAllStringFunc(words[i], func(q string) string { return unescape.Replace(q[1 : len(q)-1]) })
	}
	return words
}

// expandCommand applies systemd's rules, which are not the shell's: ${NAME}
// expands anywhere, even in quotes, and $NAME only as a word of its own.
func expandCommand(line string, env map[string]string) []string {
	var args []string
	for _, w := range splitWords(line) {
		if bareWord.MatchString(w) {
			args = append(args, splitWords(env[w[1:]])...)
			continue
		}
		args = append(args, variable.ReplaceAllStringFunc(w, func(v string) string {
			if v == "$$" {
				return "$"
			}
			return env[v[2:len(v)-1]]
		}))
	}
	return args
}

func (d *definition) environment(from *disk.Disk) (map[string]string, error) {
	assignments := splitWords(strings.Join(d.values["Environment"], " "))
	for _, file := range d.values["EnvironmentFile"] {
		file, optional := strings.CutPrefix(file, "-")
		data, err := from.Read(file)
		if err != nil && !optional {
			return nil, fmt.Errorf("failed to load environment files: %w", err)
		}
		for line := range strings.Lines(string(data)) {
			assignments = append(assignments, strings.Join(splitWords(line), " "))
		}
	}
	env := map[string]string{}
	for _, assignment := range assignments {
		if name, value, ok := strings.Cut(assignment, "="); ok && !strings.HasPrefix(name, "#") {
			env[name] = value
		}
	}
	return env, nil
}
