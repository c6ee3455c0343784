//go:build linux

package main

import (
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const frontProxyName = "system:auth-proxy"

func (s *server) issueLeaves() error {
	critical := s.config.Critical
	local := []string{"localhost", "127.0.0.1", "::1", s.name, s.ip.String()}
	api := slices.Concat(local, s.config.TLSSANs, []string{
		s.config.AdvertiseAddress.String(), critical.ServiceCIDRs[0].Addr().Next().String(),
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + critical.ClusterDomain,
	})
	etcd := serverLeaf("etcd", local...)
	etcd.Usages = append(etcd.Usages, x509.ExtKeyUsageClientAuth)

	s.leaves = map[string]keyPair{}
	files := map[string][]byte{}
	var problems error
	add := func(name string, ca k3sconfig.CA, leaf k3sconfig.Leaf) {
		pair, err := issue(ca, leaf)
		if err == nil {
			pair, err = keepLeaf(tlsFile(name), pair)
		}
		s.leaves[name], problems = pair, errors.Join(problems, err)
	}
	add("serving-kube-apiserver", s.cas.Server, serverLeaf("kube-apiserver", api...))
	add("client-admin", s.cas.Client, clientLeaf("system:admin", "system:masters"))
	add("client-kube-apiserver", s.cas.Client, clientLeaf("system:apiserver", "system:masters"))
	add("client-controller", s.cas.Client, clientLeaf("system:kube-controller-manager"))
	add("client-scheduler", s.cas.Client, clientLeaf("system:kube-scheduler"))
	add("client-auth-proxy", s.cas.RequestHeader, clientLeaf(frontProxyName))
	add("etcd/server-client", s.cas.EtcdServer, etcd)
	add("etcd/peer-server-client", s.cas.EtcdPeer, etcd)
	add("etcd/client", s.cas.EtcdServer, clientLeaf("etcd-client"))

	files[adminKubeconfig] = kubeconfig(supervisorURL, s.cas.Server.CertPEM, s.leaves["client-admin"])
	for _, user := range []string{"controller", "scheduler"} {
		files[kubeconfigOf(user)] = kubeconfig(innerURL, s.cas.Server.CertPEM, s.leaves["client-"+user])
	}
	admin, err := trusting(s.cas.Server.CertPEM, s.leaves["client-admin"])
	s.kube = newREST(innerURL, admin)
	return errors.Join(problems, err, writeFiles(files))
}

func kubeconfigOf(user string) string { return serverDir + "/cred/" + user + ".kubeconfig" }

func (s *server) startControlPlane(ctx context.Context) error {
	if err := s.launch(ctx, kubernetesProgram("kube-apiserver"), s.apiserverFlags()...); err != nil {
		return err
	}
	err := until(ctx, "for the API server", 500*time.Millisecond, func(ctx context.Context) error {
		return s.kube.get(ctx, "/readyz", nil)
	})
	if err != nil {
		return err
	}
	if err := s.launch(ctx, kubernetesProgram("kube-controller-manager"), s.controllerFlags()...); err != nil {
		return err
	}
	scheduler := slices.Concat(electedFlags("scheduler"), s.extraFlags("kube-scheduler-arg"))
	return s.launch(ctx, kubernetesProgram("kube-scheduler"), scheduler...)
}

func (s *server) apiserverFlags() []string {
	flags := []string{
		"--bind-address=127.0.0.1", "--secure-port=6444",
		"--advertise-address=" + s.config.AdvertiseAddress.String(),
		"--service-cluster-ip-range=" + commaList(s.config.Critical.ServiceCIDRs),
		"--anonymous-auth=false", "--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction", "--allow-privileged=true",
		"--tls-cert-file=" + tlsFile("serving-kube-apiserver.crt"),
		"--tls-private-key-file=" + tlsFile("serving-kube-apiserver.key"),
		"--client-ca-file=" + tlsFile("client-ca.crt"),
		"--requestheader-client-ca-file=" + tlsFile("request-header-ca.crt"),
		"--requestheader-allowed-names=" + frontProxyName,
		"--requestheader-username-headers=" + userHeader, "--requestheader-group-headers=" + groupHeader,
		"--etcd-servers=" + localEtcdURL, "--etcd-cafile=" + tlsFile("etcd/server-ca.crt"),
		"--etcd-certfile=" + tlsFile("etcd/client.crt"), "--etcd-keyfile=" + tlsFile("etcd/client.key"),
		"--service-account-issuer=https://kubernetes.default.svc." + s.config.Critical.ClusterDomain,
		"--service-account-key-file=" + serviceKeyFile, "--service-account-signing-key-file=" + serviceKeyFile,
		"--kubelet-certificate-authority=" + tlsFile("server-ca.crt"),
		"--kubelet-client-certificate=" + tlsFile("client-kube-apiserver.crt"),
		"--kubelet-client-key=" + tlsFile("client-kube-apiserver.key"),
		"--kubelet-preferred-address-types=InternalIP,ExternalIP",
		// Debian's etcd cannot stream lists. Refused outright, clients list instead.
		"--feature-gates=WatchList=false",
	}
	if _, encrypted := s.bootstrap.Files[encryptionFile]; encrypted {
		flags = append(flags, "--encryption-provider-config="+encryptionFile)
	}
	return append(flags, s.extraFlags("kube-apiserver-arg")...)
}

func (s *server) controllerFlags() []string {
	return slices.Concat(electedFlags("controller"), []string{
		"--allocate-node-cidrs=true",
		"--cluster-cidr=" + commaList(s.config.Critical.ClusterCIDRs),
		"--service-cluster-ip-range=" + commaList(s.config.Critical.ServiceCIDRs),
		"--use-service-account-credentials=true", "--service-account-private-key-file=" + serviceKeyFile,
		"--root-ca-file=" + tlsFile("server-ca.crt"),
	}, s.extraFlags("kube-controller-manager-arg"))
}

// electedFlags has longer leases than usual, because a whole cluster shares a few busy cores.
func electedFlags(user string) []string {
	return []string{
		"--kubeconfig=" + kubeconfigOf(user), "--secure-port=0",
		"--leader-elect-lease-duration=20s", "--leader-elect-renew-deadline=17s", "--leader-elect-retry-period=2s",
	}
}
