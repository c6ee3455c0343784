package inventory_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

type (
	entry       = inventory.Entry
	credentials = inventory.Credentials
)

var byPassword = entry{Credentials: credentials{Password: "hunter2"}}

func account() []*inventory.Host {
	return []*inventory.Host{
		{Name: "jump", Address: "192.0.2.1", Port: 22},
		{Name: "inner", Address: "10.0.0.9", Port: 22, Bastion: "jump"},
	}
}

func prepareOne(t *testing.T, e entry) inventory.Draft {
	t.Helper()
	drafts, problems := inventory.Prepare([]entry{e}, byPassword, account())
	require.Empty(t, problems)
	require.Len(t, drafts, 1)
	return drafts[0]
}

func requireProblem(t *testing.T, problems cluster.Problems, field, cause string) {
	t.Helper()
	require.Len(t, problems, 1, cause)
	assert.Equal(t, field, problems[0].Location, cause)
	assert.Contains(t, problems[0].Message, cause)
	assert.NotContains(t, problems[0].Message, "hunter2")
}

func refuseOne(t *testing.T, e entry, field, cause string) {
	t.Helper()
	e.Line = 7
	drafts, problems := inventory.Prepare([]entry{e}, byPassword, account())
	assert.Empty(t, drafts)
	requireProblem(t, problems, field, cause)
	assert.Equal(t, 7, problems[0].Line)
}

func prepareList(t *testing.T, text string, defaults entry) (hosts []string) {
	t.Helper()
	entries, _, problems := inventory.ReadList(text)
	require.Empty(t, problems)
	defaults.Credentials = byPassword.Credentials
	drafts, problems := inventory.Prepare(entries, defaults, account())
	require.Empty(t, problems)
	for _, d := range drafts {
		host := d.Host.Name + " " + d.Host.User + "@" + d.Host.Endpoint()
		if d.Host.Bastion != "" {
			host += " via " + d.Host.Bastion
		}
		if d.Host.BastionOnly {
			host += " only"
		}
		assert.Equal(t, "hunter2", d.Secret.Password)
		hosts = append(hosts, host)
	}
	return hosts
}

func TestAnEntryIsTidiedButItsPasswordsAreNot(t *testing.T) {
	assert.Equal(t, inventory.Draft{
		Line: 3, Secret: remote.Secret{Password: " a\u00a0", SudoPassword: "\tb"},
		Host: inventory.Host{
			Name: "buro-web-01", Address: "fd00::a", Port: 2222, User: "root", SignIn: inventory.ByPassword, Bastion: "jump",
			Private: []netip.Addr{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fd01::1")},
		},
	}, prepareOne(t, entry{
		Line: 3, Name: " Büro Web_01 ", Address: "\u00a0ROOT@[FD00:0::A]:2222\r\n", Private: "FD01::1, 10.0.0.1/24", Bastion: " JUMP ",
		Credentials: credentials{Password: " a\u00a0", SudoPassword: "\tb"},
	}))
}

func TestDefaultsFillInWhatAnEntryLeavesOut(t *testing.T) {
	assert.Equal(t, []string{"a root@a:22"}, prepareList(t, "A.", entry{}))
	assert.Equal(t, []string{"a ops@a:2 via jump", "b u@b:3 via jump"}, prepareList(t, "a\nu@b:3", entry{User: "ops", Port: "2", Bastion: "jump"}))

	defaults := entry{Credentials: credentials{PrivateKey: openSSHKey(t, newKey(t), ""), SudoPassword: "s"}}
	drafts, problems := inventory.Prepare([]entry{{Address: "a"}, {Address: "b", Credentials: byPassword.Credentials}}, defaults, nil)
	require.Empty(t, problems)
	assert.Equal(t, inventory.ByKey, drafts[0].Host.SignIn)
	assert.Equal(t, remote.Secret{Password: "hunter2", SudoPassword: "s"}, drafts[1].Secret)
}

func TestAFaultOfTheDefaultsIsToldOnceAndWithoutALine(t *testing.T) {
	for field, defaults := range map[string]entry{
		"privateKey": {},
		"port":       {Port: "x", Credentials: byPassword.Credentials},
		"bastion":    {Bastion: "inner", Credentials: byPassword.Credentials},
		"password":   {Credentials: credentials{Password: "hunter2\n"}},
	} {
		_, problems := inventory.Prepare([]entry{{Line: 1, Address: "a"}, {Line: 2, Address: "b"}}, defaults, account())
		requireProblem(t, problems, field, "")
		assert.Zero(t, problems[0].Line)
	}
}

func TestDerivedNamesAreUniqueAndSafe(t *testing.T) {
	long := strings.Repeat("a", 62)
	hosts := prepareList(t, "name,host\n,jump\n,new\n,b\nb,c\n,d:1\n,d:2\n,::1\n,fd00::\n,"+long+".example\n,"+long+".test", entry{})
	for i := range hosts {
		hosts[i], _, _ = strings.Cut(hosts[i], " ")
	}
	assert.Equal(t, []string{"jump-2", "new-2", "b-2", "b", "d-1", "d-2", "ip-1", "fd00", long, long[1:] + "-2"}, hosts)
}

func TestABastionIsFoundOrAdded(t *testing.T) {
	for text, want := range map[string][]string{
		"ssh -J u@192.0.2.1 a":               {"a ops@a:22 via jump"},
		"ssh -J j:2 a\nj:2":                  {"a ops@a:22 via j", "j ops@j:2"},
		"name,host,via\nJump 2,j\n,a,Jump 2": {"jump-2 ops@j:22", "a ops@a:22 via jump-2"},
		"ssh -J u@j:2 a\nssh -J j:2 b":       {"a ops@a:22 via j", "b ops@b:22 via j", "j u@j:2 only"},
		"ssh -J j 10.0.0.9":                  {"10.0.0.9 ops@10.0.0.9:22 via j", "j ops@j:22 only"},
		"ssh -J j j:2":                       {"j ops@j:2 via j-2", "j-2 ops@j:22 only"},
	} {
		assert.Equal(t, want, prepareList(t, text, entry{User: "ops"}))
	}
	assert.Equal(t, []string{"a root@a:22 via j", "j root@j:22"}, prepareList(t, "a\nj", entry{Bastion: "j"}))

	_, problems := inventory.Prepare([]entry{{Address: "a", Bastion: "j", Credentials: byPassword.Credentials}}, entry{}, nil)
	requireProblem(t, problems, "bastion", "Add it as a host first")
}

func TestEachFieldIsRefusedAtItsName(t *testing.T) {
	for _, c := range []struct {
		entry        entry
		field, cause string
	}{
		{entry{}, "address", "Give the host's"},
		{entry{Address: "hunter2!"}, "address", "no DNS name"},
		{entry{Address: "010.0.0.1"}, "address", "leading zeros"},
		{entry{Address: "https://a"}, "address", "URL"},
		{entry{Address: "0.0.0.0"}, "address", "one machine"},
		{entry{Address: "fe80::1%eth0"}, "address", "zone"},
		{entry{Address: "::ffff:192.0.2.1"}, "address", `as "jump"`},
		{entry{Address: "10.0.0.9", Bastion: "jump"}, "address", `as "inner"`},
		{entry{Address: "a", Name: "Jump"}, "name", "already named"},
		{entry{Address: "a", Name: "Import"}, "name", "reserved"},
		{entry{Address: "a", Name: "../"}, "name", "needs a letter"},
		{entry{Address: "a", Name: strings.Repeat("a", 64)}, "name", "63"},
		{entry{Address: "a", Port: "65536"}, "port", "1 to 65535"},
		{entry{Address: "a:2", Port: "3"}, "port", "another port"},
		{entry{Address: "u@a", User: "v"}, "user", "another user"},
		{entry{Address: "a", User: "-o x"}, "user", "no user's name"},
		{entry{Address: "a", Private: "10.0.0.0/24"}, "privateAddress", "not a name or a range"},
		{entry{Address: "a", Private: "10.0.0.1 10.0.0.2"}, "privateAddress", "at most one"},
		{entry{Address: "a", Bastion: "a"}, "bastion", "its own"},
		{entry{Address: "a", Bastion: "inner"}, "bastion", "itself behind"},
		{entry{Address: "a", Bastion: "j,k"}, "bastion", "several"},
		{entry{Address: "a", Bastion: "u:hunter2@j"}, "bastion", "no colon"},
		{entry{Address: "a", Credentials: credentials{Password: "hunter2\r"}}, "password", "line break"},
		{entry{Address: "a", Credentials: credentials{SudoPassword: "hunter2\nid"}}, "sudoPassword", "line break"},
	} {
		refuseOne(t, c.entry, c.field, c.cause)
	}
}

func TestAListIsCheckedAsAWhole(t *testing.T) {
	for cause, text := range map[string]string{
		"Line 1 has the same": "u@a\nv@A:22",
		"itself behind":       "ssh -J b a\nssh -J c b",
		"at most 500 hosts":   "[g]\nh[1:498] ansible_ssh_common_args='-J j'",
	} {
		entries, _, _ := inventory.ReadList(text)
		_, problems := inventory.Prepare(entries, byPassword, account())
		require.Len(t, problems, 1, cause)
		assert.Contains(t, problems[0].Message, cause)
	}
}

func checkedHost(t *testing.T) (inventory.Host, entry) {
	at := time.Unix(1, 0)
	return inventory.Host{
		Account: "lab", Name: "web", Address: "a", Port: 22, User: "ops", SignIn: inventory.ByPassword, Private: []netip.Addr{netip.MustParseAddr("10.0.0.1")},
		HostKey: publicLine(t, newKey(t)), Report: inventory.Report{At: at}, Unclean: &inventory.Lease{ID: "old"}, AddedAt: at,
	}, entry{Name: "other", Address: "a", User: "ops", Private: "10.0.0.1"}
}

func TestAnEditThatChangesNothingKeepsEverything(t *testing.T) {
	host, edit := checkedHost(t)
	trusted, _, _, _, err := ssh.ParseAuthorizedKey([]byte(host.HostKey))
	require.NoError(t, err)
	secret := remote.Secret{Password: "hunter2"}
	for _, edit.HostKey = range []string{"", host.HostKey, ssh.FingerprintSHA256(trusted)} {
		draft, problems := inventory.Revise(host, secret, edit, append(account(), &host))
		require.Empty(t, problems)
		assert.Equal(t, inventory.Draft{Host: host, Secret: secret}, draft)
	}
}

func TestAnotherWayToAHostKeepsItsKeyAndClearsItsChecksUnlessItIsLeased(t *testing.T) {
	for name, change := range map[string]func(*entry){
		"address":  func(e *entry) { e.Address = "b" },
		"port":     func(e *entry) { e.Port = "2" },
		"user":     func(e *entry) { e.User = "" },
		"bastion":  func(e *entry) { e.Bastion = "192.0.2.1" },
		"password": func(e *entry) { e.SudoPassword = "new" },
	} {
		host, edit := checkedHost(t)
		change(&edit)
		for _, host.Lease = range []*inventory.Lease{nil, {ID: "held"}} {
			draft, problems := inventory.Revise(host, remote.Secret{Password: "hunter2"}, edit, account())
			require.Empty(t, problems, name)
			assert.Equal(t, host.HostKey, draft.Host.HostKey, name)
			assert.Equal(t, host.Lease, draft.Host.Lease, name)
			assert.Equal(t, host.Lease == nil, draft.Host.Report.At.IsZero(), name)
		}
	}
}

func TestAnotherFingerprintEndsTheTrustInTheOldKey(t *testing.T) {
	host, edit := checkedHost(t)
	edit.HostKey = ssh.FingerprintSHA256(signer(t, newKey(t)).PublicKey())
	draft, problems := inventory.Revise(host, remote.Secret{Password: "hunter2"}, edit, nil)
	require.Empty(t, problems)
	assert.Empty(t, draft.Host.HostKey)
	assert.Equal(t, edit.HostKey, draft.Host.Fingerprint)
}

func TestAnEditIsRefusedWhereItWouldBreakAClusterOrABastion(t *testing.T) {
	host, _ := checkedHost(t)
	host.Lease = &inventory.Lease{ID: "held"}
	for _, c := range []struct {
		entry        entry
		field, cause string
	}{
		{entry{Address: "a", Private: "10.0.0.2"}, "privateAddress", "Release it first"},
		{entry{Address: "a", BastionOnly: true}, "bastionOnly", "Release it first"},
		{entry{Address: "192.0.2.1"}, "address", `as "jump"`},
		{entry{Address: "a", Bastion: "web"}, "bastion", "its own"},
		{entry{Address: "a", Bastion: "inner"}, "bastion", "itself behind"},
		{entry{Address: "a", Bastion: "unknown"}, "bastion", "Add it as a host first"},
	} {
		_, problems := inventory.Revise(host, remote.Secret{Password: "hunter2"}, c.entry, account())
		requireProblem(t, problems, c.field, c.cause)
	}
	_, problems := inventory.Revise(host, remote.Secret{}, entry{Address: "a", Bastion: "jump"}, append(account(), &inventory.Host{Name: "x", Bastion: "web"}))
	requireProblem(t, problems, "bastion", `the bastion of "x"`)

	draft, problems := inventory.Revise(host, remote.Secret{Password: "hunter2"}, entry{Address: "a"}, nil)
	require.Empty(t, problems)
	assert.Equal(t, host.Private, draft.Host.Private)
}

func TestNewCredentialsReplaceTheWayOfSigningIn(t *testing.T) {
	host, edit := checkedHost(t)
	key, secret := newKey(t), remote.Secret{Password: "hunter2"}
	for _, step := range []struct {
		given credentials
		want  string
	}{
		{credentials{PrivateKey: openSSHKey(t, key, "")}, "key  hunter2"},
		{credentials{Certificate: certificate(t, key, func(*ssh.Certificate) {})}, "certificate  hunter2"},
		{credentials{SudoPassword: "s"}, "certificate  s"},
		{credentials{Password: "p"}, "password p s"},
	} {
		edit.Credentials = step.given
		draft, problems := inventory.Revise(host, secret, edit, nil)
		require.Empty(t, problems)
		host, secret = draft.Host, draft.Secret
		assert.Equal(t, step.want, fmt.Sprint(host.SignIn, " ", secret.Password, " ", secret.SudoPassword))
	}
}
