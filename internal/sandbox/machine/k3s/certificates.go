package k3s

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

const (
	renewalWindow            = 120 * 24 * time.Hour
	adminCertificate         = k3sconfig.TLSDir + "/client-admin"
	kubeletClientCertificate = agentDir + "/client-kubelet"
)

// certificate is a leaf on a machine's disk, at path with .crt and .key.
type certificate struct {
	path string
	ca   func(*k3sconfig.CAs) k3sconfig.CA
	leaf k3sconfig.Leaf
}

func serverCA(cas *k3sconfig.CAs) k3sconfig.CA     { return cas.Server }
func clientCA(cas *k3sconfig.CAs) k3sconfig.CA     { return cas.Client }
func etcdServerCA(cas *k3sconfig.CAs) k3sconfig.CA { return cas.EtcdServer }
func etcdPeerCA(cas *k3sconfig.CAs) k3sconfig.CA   { return cas.EtcdPeer }

func clientLeaf(name string, groups ...string) k3sconfig.Leaf {
	return k3sconfig.Leaf{CommonName: name, Groups: groups, Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
}

func servingLeaf(name string) k3sconfig.Leaf {
	return k3sconfig.Leaf{CommonName: name, Hosts: []string{"localhost"}, Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
}

var serverCertificates = []certificate{
	{adminCertificate, clientCA, clientLeaf("system:admin", "system:masters")},
	{k3sconfig.TLSDir + "/serving-kube-apiserver", serverCA, servingLeaf("kube-apiserver")},
	{k3sconfig.TLSDir + "/client-kube-apiserver", clientCA, clientLeaf("system:apiserver", "system:masters")},
	{k3sconfig.TLSDir + "/etcd/client", etcdServerCA, clientLeaf("etcd-client")},
	{k3sconfig.TLSDir + "/etcd/server-client", etcdServerCA, servingLeaf("etcd-server")},
	{k3sconfig.TLSDir + "/etcd/peer-server-client", etcdPeerCA, servingLeaf("etcd-peer")},
}

func kubeletCertificates(node string) []certificate {
	return []certificate{
		{kubeletClientCertificate, clientCA, clientLeaf("system:node:"+node, "system:nodes")},
		{agentDir + "/serving-kubelet", serverCA, servingLeaf(node)},
	}
}

func allCertificates(product k3sconfig.Product) []certificate {
	return placed(product, slices.Concat(serverCertificates, kubeletCertificates("")))
}

// placed returns a copy with the product's paths.
func placed(product k3sconfig.Product, certificates []certificate) []certificate {
	certificates = slices.Clone(certificates)
	for i, c := range certificates {
		certificates[i].path = product.Path(c.path)
	}
	return certificates
}

func readCertificate(from *disk.Disk, name string) (*x509.Certificate, error) {
	data, err := from.Read(name + ".crt")
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(data)
	if block == nil {
		return nil, fmt.Errorf("%s.crt holds no certificate", name)
	}
	return x509.ParseCertificate(block.Bytes)
}

func writeCertificates(to *disk.Disk, cas *k3sconfig.CAs, certificates []certificate) error {
	files := map[string]disk.File{}
	for _, c := range certificates {
		cert, key, err := c.ca(cas).Issue(c.leaf)
		if err != nil {
			return err
		}
		files[c.path+".crt"], files[c.path+".key"] = disk.File{Mode: 0o644, Data: cert}, disk.File{Mode: 0o600, Data: key}
	}
	return to.Put(files)
}

// renewCertificates issues those that are missing, near their end, or another CA's.
func (d *daemon) renewCertificates(cas *k3sconfig.CAs, certificates []certificate) error {
	due := slices.DeleteFunc(placed(d.product, certificates), func(c certificate) bool {
		cert, err := readCertificate(d.process.Disk, c.path)
		return err == nil && d.process.Disk.Exists(c.path+".key") &&
			time.Until(cert.NotAfter) > renewalWindow && cert.CheckSignatureFrom(c.ca(cas).Cert) == nil
	})
	return writeCertificates(d.process.Disk, cas, due)
}

// rotateCertificates only sets the leaves aside. The next start issues new ones.
func (d *daemon) rotateCertificates() error {
	from, backup := d.process.Disk, d.unusedName(d.at(agentDir)+"/tls")
	if from.Exists(d.at(k3sconfig.TLSDir)) {
		backup = d.unusedName(d.at(k3sconfig.TLSDir))
	}
	err := from.MkdirAll(backup, 0o700)
	for _, c := range allCertificates(d.product) {
		for _, name := range []string{c.path + ".crt", c.path + ".key"} {
			if err == nil && from.Exists(name) {
				err = from.Rename(name, path.Join(backup, path.Base(name)))
			}
		}
	}
	if err == nil {
		d.log("info", "Successfully backed up certificates to %s, please restart k3s server or agent to rotate certificates", backup)
	}
	return err
}

// AgeCertificates replaces the leaves on a machine's disk by ones that end at a given time.
func (w *World) AgeCertificates(machine int64, on *disk.Disk, notAfter time.Time) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.home(machine)
	if c == nil {
		return errNoCluster
	}
	cas, err := c.loadCAs()
	if err != nil {
		return err
	}
	var aged []certificate
	for _, each := range slices.Concat(allCertificates(k3sconfig.K3s), allCertificates(k3sconfig.RKE2)) {
		if cert, err := readCertificate(on, each.path); err == nil {
			each.leaf.CommonName, each.leaf.NotAfter = cert.Subject.CommonName, notAfter
			aged = append(aged, each)
		}
	}
	if aged == nil {
		return errors.New("the machine has no certificates")
	}
	return writeCertificates(on, cas, aged)
}
