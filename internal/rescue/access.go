package rescue

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
)

const (
	kubeconfigFile = "kubeconfig"
	passwordsFile  = "passwords.txt"
	readmeFile     = "README.txt"
	// DefaultTunnelPort keeps clear of a Kubernetes on the reader's own machine.
	DefaultTunnelPort = 16443
	loopback          = "127.0.0.1"
	// mastersGroup needs no binding, so it works whatever has happened inside the cluster.
	mastersGroup = "system:masters"
	timeLayout   = "2006-01-02 15:04 MST"
)

// access says how the files are to reach the cluster.
type access struct {
	// user is the name in the certificate, which lasts until expires.
	user    string
	expires time.Time
	port    int
	// tunnelled says that k3yard keeps the forward open.
	tunnelled bool
	// program is as for sshFiles.
	program string
}

// onServer is where each server has the API, which its certificate always names.
var onServer = onLoopback(cluster.APIPort)

func onLoopback(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func (k *Kit) hasAPI() bool { return !k.cluster.Spec.External() && len(k.cluster.RunningServers()) > 0 }

// private reports whether the API's best address may be out of the reader's reach.
func (k *Kit) private() bool {
	endpoints := k.cluster.Endpoints()
	if len(endpoints) == 0 {
		return true
	}
	server := k.cluster.Node(endpoints[0].Server)
	return endpoints[0].Private || server != nil && server.BehindBastion
}

func (k *Kit) tunnelContext() string { return k.cluster.Name() + ".tunnel" }

func (k *Kit) accessFiles(a access) ([]File, error) {
	files, err := k.sshFiles(a.program)
	if err != nil {
		return nil, err
	}
	if k.hasAPI() {
		kubeconfig, err := k.kubeconfig(a)
		if err != nil {
			return nil, err
		}
		files = append(files, File{kubeconfigFile, kubeconfig})
	}
	var passwords []byte
	for _, login := range k.cluster.Logins() {
		password := k.secrets.WindowsPassword()
		if login.Name == cluster.RancherLogin {
			password = k.secrets.RancherPassword()
		}
		passwords = fmt.Appendf(passwords, "%s: user %s, password %s\n", login.Title, login.User, password)
	}
	if passwords != nil {
		files = append(files, File{passwordsFile, passwords})
	}
	return files, nil
}

// kubeconfig has a context for each of the API's addresses, and one for a forward.
func (k *Kit) kubeconfig(a access) ([]byte, error) {
	client, err := k.secrets.ClientCA.IssueClient(a.user, []string{mastersGroup}, a.expires)
	if err != nil {
		return nil, err
	}
	entry := func(name, address, proxy string) kube.Kubeconfig {
		return kube.Kubeconfig{Name: name, Server: "https://" + address, ProxyURL: proxy, CA: k.secrets.ServerCA.Cert, Client: client}
	}
	var entries []kube.Kubeconfig
	for i, endpoint := range k.cluster.Endpoints() {
		name := k.cluster.Name() + ".admin"
		if i > 0 {
			name += "." + cmp.Or(endpoint.Server, endpoint.Balancer)
		}
		entries = append(entries, entry(name, endpoint.Address, k.account.Proxy))
	}
	place := len(entries)
	if a.tunnelled || k.private() {
		place = 0
	}
	return kube.Render(slices.Insert(entries, place, entry(k.tunnelContext(), onLoopback(a.port), ""))...)
}

// guide says how to use the access files, from inside their folder.
func (k *Kit) guide(a access) string {
	var text strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	if k.cluster.Unreviewed {
		say("This record comes from a backup and has not been reviewed, so the machines may have changed.\n")
	}
	k.guideToSSH(say)
	k.guideToAPI(say, a)
	return text.String()
}

type sayer func(format string, args ...any)

func (k *Kit) guideToSSH(say sayer) {
	const shown = 10
	say("SSH:")
	for _, m := range k.machines[:min(len(k.machines), shown)] {
		say("  ssh -F %s %s", configFile, m.alias)
	}
	if more := len(k.machines) - shown; more > 0 {
		say("  %s has %d more.", configFile, more)
	}
	for _, gap := range k.gaps {
		say("  %s", gap)
	}
	uses := func(match func(*machine) bool) bool { return slices.ContainsFunc(k.machines, match) }
	if uses(func(m *machine) bool { return m.Secret.Password != "" || m.Secret.SudoPassword != "" }) {
		say("  The passwords that ssh and sudo ask for are in %s.", hostsFolder)
	}
	if uses(func(m *machine) bool { return m.Secret.PrivateKey == "" && m.Secret.Password == "" }) {
		say("  The keys and passwords with which k3yard signs in to the hosts belong to the account, and are not here.")
		say("  ssh offers your own keys. Ask an admin to let one of them in.")
	}
	if k.account.Proxy != "" {
		say("  These go through the account's proxy, %s.", k.account.Proxy)
	}
}

func (k *Kit) guideToAPI(say sayer, a access) {
	const kubectl = "  kubectl --kubeconfig " + kubeconfigFile + " get nodes"
	switch {
	case k.cluster.Spec.External():
		say("\nThere is no kubeconfig: someone else runs the control plane, at %s. Ask them for one.", k.cluster.Endpoint())
		return
	case !k.hasAPI():
		say("\nThere is no kubeconfig: no server had come up.")
		return
	}
	say("\nKubernetes, as admin until %s:", a.expires.UTC().Format(timeLayout))
	servers := k.servers()
	forward := func() { say("  ssh -F %s -N -L %s:%s %s", configFile, onLoopback(a.port), onServer, servers[0].alias) }
	switch {
	case a.tunnelled || len(servers) == 0:
		say(kubectl)
	case k.private():
		say("  The API is private. Keep this forward open, through this or any other server, while you use kubectl:")
		forward()
		say(kubectl)
	default:
		say(kubectl)
		say("  If that address does not answer, keep this forward open and add --context %s:", k.tunnelContext())
		forward()
	}
}
