package inventory_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/k3yard/k3yard/internal/inventory"
)

const (
	cleanLines = "root@10.0.0.1:22\nops@web.example.com:2222\n"
	cleanTable = "address,port,user\n10.0.0.1,22,root\nweb.example.com,2222,ops\n"
	cleanINI   = "[web]\n10.0.0.1 ansible_user=root ansible_port=22\nweb.example.com:2222\n[web:vars]\nansible_user=ops\n"
)

var cleanHosts = []string{"10.0.0.1 port=22 user=root", "web.example.com port=2222 user=ops"}

// read shows each entry as its address and whatever else it sets.
func read(t *testing.T, text string) (hosts []string, notes string) {
	t.Helper()
	entries, noted, problems := inventory.ReadList(text)
	require.Empty(t, problems, "%q", text)
	for _, e := range entries {
		host := e.Address
		for _, field := range [][2]string{
			{"name", e.Name}, {"port", e.Port}, {"user", e.User}, {"private", e.Private}, {"via", e.Bastion}, {"password", e.Password}, {"sudo", e.SudoPassword},
		} {
			if field[1] != "" {
				host += " " + field[0] + "=" + field[1]
			}
		}
		hosts = append(hosts, host)
	}
	return hosts, strings.Join(noted, "\n")
}

type reading struct {
	text  string
	hosts []string
	// note is part of what the notes say. If it is empty, there are none.
	note string
}

func checkReadings(t *testing.T, readings map[string]reading) {
	for name, want := range readings {
		t.Run(name, func(t *testing.T) {
			hosts, notes := read(t, want.text)
			assert.Equal(t, want.hosts, hosts)
			assert.Contains(t, notes, want.note)
			assert.Equal(t, want.note == "", notes == "", notes)
		})
	}
}

func TestAListReadsTheSameHoweverItWasSaved(t *testing.T) {
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	above := func(text string) func(string) string { return func(list string) string { return text + list } }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(list string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(list)
			require.NoError(t, err)
			return encoded
		}
	}
	for name, change := range map[string]func(string) string{
		"clean":              replace(),
		"CRLF":               replace("\n", "\r\n"),
		"CR":                 replace("\n", "\r"),
		"blank lines":        replace("\n", "\n\n \n"),
		"indented":           replace("\n", " \n\t"),
		"non-breaking space": replace("\n", "\u00a0\n\u200b", " ", "\u00a0"),
		"semicolons":         replace(",", ";"),
		"tabs":               replace(",", "\t"),
		"padded pipes":       replace(",", " | "),
		"capitals":           func(list string) string { return strings.ReplaceAll(strings.ToUpper(list), "OPS", "ops") },
		"BOM":                above("\ufeff"),
		"title":              above("Our servers, as of December\n\n"),
		"title of one word":  above("Production\n"),
		"title in capitals":  above("PRODUCTION\n"),
		"title apart":        above("acme\n\n"),
		"underlined title":   above("Servers\n=======\n"),
		"title in a row":     above("Servers,,\n,,\n"),
		"comment":            above("# host, user and port\n\n"),
		"fenced":             func(list string) string { return "```text\n" + list + "```\n" },
		"no last line break": strings.TrimSpace,
		"UTF-16LE":           utf16(unicode.LittleEndian),
		"UTF-16BE":           utf16(unicode.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			for _, list := range []string{cleanLines, cleanTable, cleanINI} {
				hosts, _ := read(t, change(list))
				assert.Equal(t, cleanHosts, hosts, "%q", change(list))
			}
		})
	}
}

func TestLinesAreReadAsSSHTakesThem(t *testing.T) {
	checkReadings(t, map[string]reading{
		"parts are optional":    {text: "a\nu@b\nc:2", hosts: []string{"a", "b user=u", "c port=2"}},
		"IPv6":                  {text: "fd00::1\n[fd00::2]\nu@[fd00::3]:2\nu@fd00::4", hosts: []string{"fd00::1", "fd00::2", "fd00::3 port=2 user=u", "fd00::4 user=u"}},
		"URL":                   {text: "ssh://u@a:2/\nSSH://[::1]", hosts: []string{"a port=2 user=u", "::1"}},
		"command":               {text: "ssh -p 2 u@a\n$ ssh b -p3 -l v -J j@c:4\nd -p 5", hosts: []string{"a port=2 user=u", "b port=3 user=v via=j@c:4", "d port=5"}},
		"key file":              {text: "ssh -i ~/.ssh/id a", hosts: []string{"a"}, note: "cannot read your files"},
		"other option":          {text: "ssh -A -o Port=2 a", hosts: []string{"a port=2"}, note: "Of ssh's options"},
		"comments":              {text: "# a\nb # old\n// c", hosts: []string{"b"}},
		"several":               {text: "10.0.0.1, 10.0.0.2;u@a.example\nn1 n2\nu@x|u@y", hosts: []string{"10.0.0.1", "10.0.0.2", "a.example user=u", "n1", "n2", "x user=u", "y user=u"}},
		"bullets":               {text: "- a\n2. \"b\"", hosts: []string{"a", "b"}},
		"user of a realm":       {text: "u@corp.example@a", hosts: []string{"a user=u@corp.example"}},
		"one column":            {text: "Hostname\na", hosts: []string{"a"}, note: "Line 1 was passed over as a title."},
		"subheadings":           {text: "Servers:\na\nBig workers:\nb", hosts: []string{"a", "b"}, note: "Lines 1 and 3 were passed over as a title."},
		"capitalised names":     {text: "Alpha\nBeta", hosts: []string{"alpha", "beta"}},
		"name above an address": {text: "Nas\n10.0.0.1", hosts: []string{"nas", "10.0.0.1"}, note: "Line 1 was read as a host."},
		"capitals in a user":    {text: "Ops@a", hosts: []string{"a user=Ops"}, note: "capital letters"},
	})
}

func TestTablesAreReadByTheirHeader(t *testing.T) {
	checkReadings(t, map[string]reading{
		"synonyms in any order": {
			text:  "SSH User,Jump_Host,Private IP,Sudo password,IP Address (public),Alias\nu,j,10.1.0.1,s,10.0.0.1,A",
			hosts: []string{"10.0.0.1 name=a user=u private=10.1.0.1 via=j sudo=s"},
		},
		"host beside an address": {text: "hostname,ip\na,10.0.0.1", hosts: []string{"10.0.0.1 name=a"}},
		"host with its user":     {text: "name,host\na,u@b:2", hosts: []string{"b name=a port=2 user=u"}},
		"sep line":               {text: "sep=:\nhost:user\na:u", hosts: []string{"a user=u"}},
		"quotes":                 {text: "\"host\",\"password\"\n\"a\",\" x,\"\"y \" \n", hosts: []string{`a password= x,"y `}},
		"padded password":        {text: "host|password|user\na | x | u", hosts: []string{"a user=u password=x"}, note: "Spaces around passwords"},
		"password first":         {text: "password,host\n#x,a", hosts: []string{"a password=#x"}},
		"empty cells":            {text: "host\tport\tuser\na\t\tu\nb\tN/A\t-\nc\n\t\t", hosts: []string{"a user=u", "b", "c"}},
		"empty first column":     {text: ";host;user\n;a;u", hosts: []string{"a user=u"}},
		"Markdown":               {text: "| host | user |\n|---|:--|\n| a | u |", hosts: []string{"a user=u"}},
		"header as a comment":    {text: "# host,user\na,u", hosts: []string{"a user=u"}},
		"unknown columns":        {text: "host,Rack,OS\na,\"1\n2\",caf\xe9", hosts: []string{"a"}, note: `columns were passed over: "Rack" and "OS".`},
		"column without header":  {text: "host,user,\na,u,x", hosts: []string{"a user=u"}, note: "Column 3 has no header"},
		"title like a header":    {text: "Hosts, December\naddress,rack\na,1", hosts: []string{"a"}, note: "Line 1 was passed over as a title."},
		"header again":           {text: "host,user\na,u\nhost,user\nb,u", hosts: []string{"a user=u", "b user=u"}, note: "Line 3 was passed over as a repeat"},
		"comments":               {text: "host,user\n#a,u\n# the 19\" rack\nb,u", hosts: []string{"b user=u"}, note: "Lines 2 and 3 were passed over as a comment."},
		"other comments":         {text: "name,host\n// x,a\n;y,a\nz,b", hosts: []string{"b name=z"}, note: "Lines 2 and 3 were passed over as a comment."},
		"key file":               {text: "host,key\na,~/.ssh/id", hosts: []string{"a"}, note: "cannot read your files"},
	})
}

func TestInventoriesAreReadAsAnsibleReadsThem(t *testing.T) {
	via := func(args string) string { return "[g]\na\n[g:vars]\nansible_ssh_common_args=" + args }
	checkReadings(t, map[string]reading{
		"variables": {
			text:  `A ansible_ssh_host=10.0.0.1 ansible_ssh_port=2 ansible_ssh_user=u ansible_ssh_pass="x y#" ansible_become_password='"z' # old`,
			hosts: []string{`10.0.0.1 name=a port=2 user=u password=x y# sudo="z`},
		},
		"ranges":         {text: "w[09:10]-[a:b]:2\nn[0:4:4]", hosts: []string{"w09-a port=2", "w09-b port=2", "w10-a port=2", "w10-b port=2", "n0", "n4"}},
		"IPv6":           {text: "[g]\nfd00::1\n[fd00::2]:2", hosts: []string{"fd00::1", "fd00::2 port=2"}},
		"several groups": {text: "[g]\na ansible_port=2\n[h]\nA ansible_user=u", hosts: []string{"a port=2 user=u"}},
		"host, child, parent, all": {
			text: "d\n[z]\nc\n[z:children]\ng\n[g]\na ansible_user=own\nb\n[g:vars]\nansible_user=child\n" +
				"[z:vars]\nansible_user=parent\nansible_port = 2 # ssh\n[all:vars]\nansible_user='all'",
			hosts: []string{"d user=all", "c port=2 user=parent", "a port=2 user=own", "b port=2 user=child"},
		},
		"siblings by name": {text: "[h]\na\n[g]\na\n[h:vars]\nansible_user=h\n[g:vars]\nansible_user=g", hosts: []string{"a user=h"}},
		"siblings by priority": {
			text: "[h]\na\n[g]\na\n[h:vars]\nansible_user=h\n[g:vars]\nansible_user=g\nansible_group_priority=2", hosts: []string{"a user=g"},
		},
		"ssh form wins":      {text: "a ansible_user=own\n[all:vars]\nansible_ssh_user=all", hosts: []string{"a user=all"}},
		"quotes in quotes":   {text: `a ansible_password="'1 2'"`, hosts: []string{"a password=1 2"}},
		"ungrouped":          {text: "a\nb\n[g]\nb\n[ungrouped:vars]\nansible_user=u", hosts: []string{"a user=u", "b"}},
		"password of groups": {text: "[g]\na\n[g:vars]\nansible_password=x #y\nansible_become_pass=\"z\" # old", hosts: []string{"a password=x #y sudo=z"}},
		"ProxyJump":          {text: via("'-o ProxyJump=u@j:2'"), hosts: []string{"a via=u@j:2"}},
		"-J":                 {text: via("-J j"), hosts: []string{"a via=j"}},
		"ProxyCommand":       {text: via(`'-o ProxyCommand="ssh -W %h:%p -q -p 2 u@j"'`), hosts: []string{"a via=u@j:2"}, note: "Of ssh's options"},
		"netcat":             {text: via(`-o "ProxyCommand ssh j nc %h %p"`), hosts: []string{"a via=j"}},
		"bastion in a group": {text: "j ansible_host=10.0.0.1\na\n[all:vars]\nansible_ssh_common_args=-J 10.0.0.1", hosts: []string{"10.0.0.1 name=j", "a via=10.0.0.1"}},
		"Jinja":              {text: "a ansible_password={{ vault_a }} ansible_user=\"{{ u }}\"", hosts: []string{"a"}, note: "Line 1 has a Jinja or vault value for password"},
		"vault":              {text: "a\n[all:vars]\nansible_become_password=!vault |", hosts: []string{"a"}, note: "Line 3 has a Jinja or vault value"},
		"Jinja bastion":      {text: via("-J {{ jump }}"), hosts: []string{"a"}, note: "Give the bastion beside the list."},
		"other variables":    {text: "a ansible_become=yes Rack=1", hosts: []string{"a"}, note: "variables were passed over: ansible_become and rack."},
		"key file":           {text: "a ansible_ssh_private_key_file=~/id", hosts: []string{"a"}, note: "cannot read your files"},
		"misspelt group":     {text: "[web]\na\n[wbe:vars]\nansible_user=u", hosts: []string{"a"}, note: "Line 3 names a group that has no section"},
	})
}

func TestEntriesKeepTheirLines(t *testing.T) {
	for text, want := range map[string][]int{
		"Our hosts\r\n\r\na\r\n#\r\nb":              {3, 5},
		"Title\nhost,notes\n\na,\"1\n2\"\nb,\n":     {4, 6},
		"[g]\na\n\n[h]\nb\na ansible_user=u\n[g]\n": {2, 5},
	} {
		entries, _, problems := inventory.ReadList(text)
		require.Empty(t, problems)
		require.Len(t, entries, 2)
		assert.Equal(t, want, []int{entries[0].Line, entries[1].Line})
	}
}

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestAListThatCannotBeReadNamesTheCauseAndTheLineButNoPassword(t *testing.T) {
	for _, c := range []struct {
		text, cause string
		line        int
	}{
		{"# nothing\n", "has no hosts", 0},
		{"host,user\n", "has no hosts", 0},
		{"PK\x03\x04hunter2", "spreadsheet", 0},
		{"a\x00\n\x00", "UTF-16 without", 0},
		{"---\nall:\n  hosts:\n    a:", "YAML", 2},
		{"web:\n  hosts:\n    a:", "YAML", 2},
		{"Host a\n  HostName 10.0.0.1", "ssh_config", 2},
		{"Host a\n  User u", "ssh_config", 2},
		{`[{"host": "a"}]`, "JSON", 1},
		{"$ANSIBLE_VAULT;1.1;AES256\n6162", "Vault", 1},
		{"a ssh-ed25519 AAAAC3", "known_hosts", 1},
		{"Hostname  IP  Password\na  10.0.0.1  hunter2", "only spaces", 2},
		{"10.0.0.1 root hunter2", "row of a table", 1},
		{"a\nb,u,hunter2", "row of a table", 2},
		{"root@10.0.0.1 hunter2.x", "row of a table", 1},
		{"10.0.0.1 p@hunter2.x", "row of a table", 1},
		{"root@a.example hunter2.x", "row of a table", 1},
		{"10.0.0.1 hunter2.x", "row of a table", 1},
		{"server,root,hunter2", "No host was found", 1},
		{"u:hunter2@a", "no colon", 1},
		{"a\nb:hunter2", "A port is", 2},
		{"a\n10.0.0.256", "no IPv4 address", 2},
		{"10.0.0.0/24", "range", 1},
		{"ssh -p 2 a hunter2", "nothing to run", 1},
		{"a\nssh b -p", "lacks its value", 2},
		{"name,user\na,u", "no column of addresses", 1},
		{"10.0.0.1\nhost,user\na,u", "above the header", 1},
		{"host,password\na,x\nb,\"hunter2\nc,x", "quote", 3},
		{"host,password\na,hunter2,x", "3 cells", 2},
		{"host,password\na;hunter2", "separator", 2},
		{"host,password\n,hunter2", "no address", 2},
		{"host,password\na,hunter2\xe9", "UTF-8", 2},
		{"host,bastion only\na,maybe", "yes or no", 2},
		{"[g]\na ansible_password='hunter2", "quote", 2},
		{"[g]\na ansible_password=x hunter2", "name=value", 2},
		{"[g]\na\n[g:vars]\nhunter2", "name=value", 4},
		{"[g]\na\n[g:var]\n", "A section is", 3},
		{"[g:children]\nh\n[h:children]\ng", "its own children", 1},
		{"[g]\na:1\na:2", "another port", 3},
		{"a ansible_host={{ ip }}", "Jinja", 1},
		{`a ansible_ssh_common_args='-o ProxyCommand="sshpass -p hunter2 ssh j"'`, "runs no ProxyCommand", 1},
		{"w[3:1]", "goes upward", 1},
		{"w[01:100]", "same length", 1},
		{"w[0:999999999]", "more than 500", 1},
		{"w[1:30][1:30]", "more than 500", 1},
		{"a[1:300]\nb[1:300]", "more than 500", 2},
		{numbered(600, "h%d\n"), "more than 500", 501},
		{"host,user\n" + numbered(600, "h%d,u\n"), "more than 500", 502},
		{numbered(41, "[g%d]\nh[1:500]\n"), "20000 members", 82},
		{numbered(1100, "[g%d]\n"), "1000 groups", 1001},
		{strings.Repeat("\n", 20_001), "20000 lines", 0},
		{"a\n" + strings.Repeat("b ", 40_000), "64 KiB", 2},
		{strings.Repeat("#", inventory.MaxListBytes+1), "1 MiB", 0},
	} {
		t.Run(c.cause, func(t *testing.T) {
			entries, notes, problems := inventory.ReadList(c.text)
			assert.Empty(t, entries)
			require.Len(t, problems, 1)
			assert.Contains(t, problems[0].Message, c.cause)
			assert.Equal(t, c.line, problems[0].Line)
			assert.NotContains(t, fmt.Sprint(problems, notes), "hunter2")
		})
	}
}

func FuzzAnyListGivesSafeHostsOrAProblem(f *testing.F) {
	for _, seed := range []string{
		cleanLines, cleanTable, cleanINI, "ssh -p 2 -J u@[fd00::1]:2 a", "sep=;\nTitle\nname;host;bastion;password\n\"É x\";a;b;\"p\"\"\"",
		"[g]\nw[01:03] ansible_ssh_common_args='-o ProxyCommand=\"ssh -W %h:%p j\"'\n[p:children]\ng\n[p:vars]\nansible_password={{ x }}",
	} {
		f.Add(seed)
	}
	nodeName := regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)
	f.Fuzz(func(t *testing.T, text string) {
		entries, _, problems := inventory.ReadList(text)
		require.NotEqual(t, len(entries) == 0, len(problems) == 0)
		drafts, problems := inventory.Prepare(entries, byPassword, nil)
		require.True(t, len(problems) > 0 || len(drafts) >= len(entries))
		hosts := map[string]inventory.Host{}
		for _, d := range drafts {
			require.Regexp(t, nodeName, d.Host.Name)
			require.LessOrEqual(t, len(d.Host.Name), 63)
			require.NotContains(t, hosts, d.Host.Name)
			hosts[d.Host.Name] = d.Host
		}
		for _, h := range hosts {
			if h.Bastion != "" {
				require.Contains(t, hosts, h.Bastion)
				require.Empty(t, hosts[h.Bastion].Bastion)
			}
		}
	})
}
