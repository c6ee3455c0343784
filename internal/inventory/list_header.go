package inventory

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/remote"
)

// columnHost is the address, or the name if another column is the address.
const columnHost = "host"

// synonyms lists each column's headers, in small letters and without spaces or signs.
var synonyms = map[string]string{
	columnHost: "host hosts hostname server servers node machine fqdn dns dnsname target",
	fieldName:  "name alias label servername nodename machinename inventoryhostname displayname",
	fieldAddress: "address addr ip ips ipaddress ipaddr ipv4 ipv6 ipv4address ipv6address publicip publicipv4 " +
		"publicaddress publicipaddress externalip hostip hostaddress serverip sshhost sshaddress ansiblehost ansiblesshhost",
	fieldPort:         "port sshport portnumber ansibleport ansiblesshport",
	fieldUser:         "user username login loginuser loginname sshuser sshusername remoteuser ansibleuser ansiblesshuser",
	fieldPrivate:      "private privateaddress privateip privateipv4 privateipaddress internal internalip internaladdress lanip nodeip",
	fieldBastion:      "bastion bastionhost jump jumphost jumpbox jumpserver proxyjump via",
	fieldBastionOnly:  "bastiononly",
	fieldHostKey:      "hostkey sshhostkey fingerprint sshfingerprint hostkeyfingerprint",
	fieldPrivateKey:   "privatekey key sshkey sshprivatekey keyfile keypath privatekeyfile privatekeypath identityfile ansiblesshprivatekeyfile",
	fieldPassphrase:   "passphrase keypassphrase",
	fieldCertificate:  "certificate cert sshcertificate",
	fieldPassword:     "password pass passwd pwd pw sshpassword sshpass ansiblepassword ansiblesshpass",
	fieldSudoPassword: "sudopassword sudopass becomepassword becomepass ansiblebecomepassword ansiblebecomepass",
}

var (
	columnsByHeader = func() map[string]string {
		columns := map[string]string{}
		for column, headers := range synonyms {
			for header := range strings.FieldsSeq(headers) {
				columns[header] = column
			}
		}
		return columns
	}()
	notInHeader   = regexp.MustCompile(`\(.*\)|[^\pL\pN=]`)
	separatorLine = regexp.MustCompile(`(?i)^"?sep=(.)`)
)

func columnOf(header string) string {
	return columnsByHeader[notInHeader.ReplaceAllString(strings.ToLower(header), "")]
}

// header is a table's first row.
type header struct {
	// index is its place among the lines.
	index     int
	separator rune
	cells     []string
	// columns says what each cell's column holds, or is empty for one that is passed over.
	columns []string
}

// findHeader takes, of the lines above the first host, the one that names most columns.
func findHeader(lines []string) (header, bool) {
	var best header
	separators, seen := []rune(",;\t|"), 0
	for i, line := range lines {
		if len(words(line)) == 0 {
			continue
		}
		if match := separatorLine.FindStringSubmatch(strings.TrimLeftFunc(line, blank)); match != nil {
			separators = append([]rune(match[1]), separators[len(separators)-4:]...)
			continue
		}
		if isComment(line) && !hasSeparatedRow(line, lines[i+1:]) {
			continue
		}
		for _, separator := range separators {
			if h := readHeader(line, i, separator); h.score() > best.score() {
				best = h
			}
		}
		if seen++; seen > maxTitleLines || best.known() > 1 || section.MatchString(trim(line)) {
			break
		}
	}
	return best, best.known() > 1 || best.has(fieldAddress) || best.has(columnHost)
}

// hasSeparatedRow tells a header that starts with # or with an empty cell from a comment, by the row that follows it.
func hasSeparatedRow(line string, below []string) bool {
	return len(below) > 0 && slices.ContainsFunc([]string{",", ";", "\t", "|"}, func(separator string) bool {
		count := strings.Count(line, separator)
		return count > 0 && count == strings.Count(below[0], separator) && (!isComment(below[0]) || separator == ";" && count > 1)
	})
}

func newCSV(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	// Trimming would swallow the empty cells between tabs.
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

func readHeader(line string, index int, separator rune) header {
	const maxHeaderBytes = 8 << 10
	h := header{index: index, separator: separator}
	if len(line) > maxHeaderBytes {
		return h
	}
	reader := newCSV(trimRowEnd(line), separator)
	reader.LazyQuotes = true
	cells, err := reader.Read()
	if err != nil || slices.ContainsFunc(cells, func(cell string) bool { return hasAddress(cell) || trim(cell) == remote.Root }) {
		return h
	}
	h.cells, h.columns = cells, make([]string, len(cells))
	for i, cell := range cells {
		if column := columnOf(cell); !h.has(column) {
			h.columns[i] = column
		}
	}
	return h
}

func (h *header) has(column string) bool { return slices.Contains(h.columns, column) }

func (h *header) known() int {
	return len(slices.DeleteFunc(slices.Clone(h.columns), func(column string) bool { return column == "" }))
}

// score prefers a header to a title that happens to have a word such as "Servers".
func (h *header) score() int {
	switch {
	case len(slices.DeleteFunc(slices.Clone(h.cells), func(cell string) bool { return trim(cell) == "" })) < 2:
		return 0
	case h.has(fieldAddress):
		return 2*h.known() + 1
	}
	return 2 * h.known()
}

// settleHost decides what a column such as "host" holds.
func (h *header) settleHost() {
	switch at := slices.Index(h.columns, columnHost); {
	case at < 0:
	case !h.has(fieldAddress):
		h.columns[at] = fieldAddress
	case !h.has(fieldName):
		h.columns[at] = fieldName
	default:
		h.columns[at] = ""
	}
}
