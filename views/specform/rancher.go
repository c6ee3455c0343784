package specform

import (
	"net/url"

	"github.com/k3yard/k3yard/internal/cluster"
)

func (f *Form) readRancher(values url.Values) {
	f.Addons.CertManager.Version = values.Get("addons.cert-manager.version")
	f.Addons.Rancher.Version, f.Addons.Rancher.Hostname = values.Get("addons.rancher.version"), values.Get("addons.rancher.hostname")
	f.Rancher = cluster.Rancher{
		Cluster: values.Get("rancher.cluster"), URL: values.Get("rancher.url"),
		TokenSecret: cluster.SecretName(values.Get("rancher.tokenSecret")), CA: plainLines(values.Get("rancher.ca")),
	}
}
