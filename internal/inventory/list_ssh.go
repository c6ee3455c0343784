package inventory

import (
	"cmp"
	"net"
	"path"
	"regexp"
	"strings"
)

// flagsWithValue are those of OpenSSH's client.
const flagsWithValue = "BbcDEeFIiJLlmOoPpQRSWw"

var netcat = regexp.MustCompile(`^(\S*/)?(nc|ncat|netcat)\b`)

// splitQuoted splits a line into words as a shell does, but expands nothing. A word that starts with # ends the line.
func splitQuoted(line string) ([]string, fault) {
	var (
		list          []string
		word          strings.Builder
		quote         rune
		open, escaped bool
	)
	for _, r := range line + " " {
		switch {
		case escaped:
			if quote == '"' && r != '"' && r != '\\' {
				word.WriteByte('\\')
			}
			word.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			escaped, open = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'':
			quote, open = r, true
		case r == '#' && !open:
			return list, ""
		case !blank(r):
			word.WriteRune(r)
			open = true
		case open:
			list, open = append(list, word.String()), false
			word.Reset()
		}
	}
	if open {
		return nil, "A quote in this line is not closed, or the line ends in a backslash."
	}
	return list, ""
}

// sshCommand is what k3yard uses of ssh's arguments.
type sshCommand struct {
	user, port, bastion string
	// forwards is set by -W, which makes the command a way to another host.
	forwards bool
	operands []string
}

func (c *sshCommand) destination() destination {
	d := splitDestination(c.operands[0])
	d.user, d.port = cmp.Or(c.user, d.user), cmp.Or(c.port, d.port)
	return d
}

func (l *listing) readSSH(args []string) (sshCommand, fault) {
	var c sshCommand
	for i := 0; i < len(args); i++ {
		flags, isFlag := strings.CutPrefix(args[i], "-")
		if !isFlag {
			c.operands = append(c.operands, args[i])
			continue
		}
		at := strings.IndexAny(flags, flagsWithValue)
		if at < 0 {
			l.noteOptions()
			continue
		}
		value := flags[at+1:]
		if value == "" {
			if i++; i == len(args) {
				return c, "An option of ssh lacks its value."
			}
			value = args[i]
		}
		if wrong := l.setOption(&c, flags[at:at+1], value); wrong != "" {
			return c, wrong
		}
	}
	return c, ""
}

func (l *listing) setOption(c *sshCommand, option, value string) (wrong fault) {
	if at := strings.IndexAny(value, "= \t"); option == "o" && at > 1 {
		option, value = strings.ToLower(value[:at]), strings.Trim(value[at:], "= \t")
	}
	switch option {
	case "p", "P", "port": // PuTTY, scp and a list in capitals all write -P.
		c.port = value
	case "l", "user":
		c.user = value
	case "J", "proxyjump":
		if c.bastion = strings.Trim(value, `"'`); strings.EqualFold(c.bastion, "none") {
			c.bastion = ""
		}
	case "proxycommand":
		c.bastion, wrong = l.readProxyCommand(value)
	case "W":
		c.forwards = true
	case "i", "identityfile":
		l.noteKeyPath()
	default:
		l.noteOptions()
	}
	return wrong
}

func (l *listing) noteOptions() {
	l.note("Of ssh's options, all but the user, the port and the bastion were passed over.")
}

// readProxyCommand finds the bastion in "ssh -W %h:%p bastion" and in "ssh bastion nc %h %p".
func (l *listing) readProxyCommand(text string) (string, fault) {
	const unknown fault = "k3yard runs no ProxyCommand, and finds no single bastion in this one. Write it as ProxyJump=user@host:port."
	if strings.EqualFold(text, "none") {
		return "", ""
	}
	args, wrong := splitQuoted(unquote(text))
	if wrong != "" || len(args) == 0 || path.Base(args[0]) != "ssh" || strings.Contains(strings.ToLower(text), "proxycommand") {
		return "", unknown
	}
	c, wrong := l.readSSH(args[1:])
	relays := len(c.operands) == 1 && c.forwards || len(c.operands) > 1 && netcat.MatchString(c.operands[1])
	if wrong != "" || c.bastion != "" || !relays {
		return "", unknown
	}
	d := c.destination()
	if d.port != "" {
		d.address = net.JoinHostPort(d.address, d.port)
	}
	return strings.TrimPrefix(d.user+"@"+d.address, "@"), ""
}

// unquote takes off a pair of quotes around the whole text.
func unquote(text string) string {
	if n := len(text); n > 1 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : n-1]
	}
	return text
}
