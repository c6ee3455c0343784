package inventory

import (
	"regexp"
	"strings"
)

const (
	notUTF8 fault = "This line is not in UTF-8. Save the list as UTF-8, or paste it."
	useOne  fault = " Give user@host:port lines, CSV with a header, or an Ansible INI inventory."
)

// foreignForms are what people may take for a list, each by a line that gives it away.
var foreignForms = []struct {
	line  *regexp.Regexp
	fault fault
}{
	{regexp.MustCompile(`^\$ANSIBLE_VAULT;`), "This is encrypted with Ansible Vault. Give what ansible-vault view prints."},
	{regexp.MustCompile(`^-----BEGIN |^PuTTY-User-Key-File`), "This looks like a key, which has a field of its own." + useOne},
	{regexp.MustCompile(`(?i)^(identityfile|proxyjump|proxycommand)\s+\S|^host\s+\*`), "This looks like an ssh_config." + useOne},
	{regexp.MustCompile(`(?i)^((all|ungrouped|children|vars):$|(- )?(ansible_\w+|address|plugin):\s)`), "This looks like a YAML inventory." + useOne},
	{regexp.MustCompile(`^(\{\s*("|$)|\[\s*([{"]|$))`), "This looks like JSON." + useOne},
	{regexp.MustCompile(`(?i)^(<(\?xml|!doctype|html|table)|\{\\rtf)`), "This looks like a web page or a formatted document." + useOne},
	{regexp.MustCompile(`^\S+\s+(ssh-|ecdsa-)\S+\s+AAAA`), "This looks like a known_hosts or authorized_keys file." + useOne},
}

var (
	configHost    = regexp.MustCompile(`(?i)^host\s+\S`)
	configSetting = regexp.MustCompile(`(?i)^(hostname|user|port)[\s=]`)
)

func foreignFault(lines []string) (int, fault) {
	previous := ""
	for i, raw := range lines {
		line := trim(raw)
		if line == "" || isComment(line) {
			continue
		}
		for _, form := range foreignForms {
			if form.line.MatchString(line) {
				return i + 1, form.fault
			}
		}
		switch {
		case configHost.MatchString(previous) && configSetting.MatchString(line):
			return i + 1, "This looks like an ssh_config." + useOne
		case isSpacedHeader(previous) && len(strings.Fields(line)) > 1:
			return i + 1, "This looks like a table with only spaces between its columns. Separate them with commas or tabs."
		case line == "hosts:" && strings.HasSuffix(previous, ":"):
			return i + 1, "This looks like a YAML inventory." + useOne
		}
		previous = line
	}
	return 0, ""
}

func isSpacedHeader(line string) bool {
	h := readHeader(line, 0, ' ')
	return h.known() > 1 && 2*h.known() > len(h.cells)
}

// binaryFault looks at a file's bytes, and at the text that they were decoded to.
func binaryFault(raw, text string, err error) fault {
	switch {
	case strings.HasPrefix(raw, "PK\x03\x04") || strings.HasPrefix(raw, "\xd0\xcf\x11\xe0"):
		return "This looks like a spreadsheet's own file. Save it as CSV, or copy its cells and paste them."
	case strings.HasPrefix(raw, "%PDF"):
		return "This is a PDF file." + useOne
	case err != nil || strings.ContainsRune(text, 0):
		return "This is not text, or it is UTF-16 without a byte order mark. Save the list as UTF-8, or paste it."
	}
	return ""
}
