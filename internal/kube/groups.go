package kube

import (
	"errors"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	admission "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	apps "k8s.io/client-go/kubernetes/typed/apps/v1"
	batch "k8s.io/client-go/kubernetes/typed/batch/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	networking "k8s.io/client-go/kubernetes/typed/networking/v1"
	policy "k8s.io/client-go/kubernetes/typed/policy/v1"
	rbac "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"
)

// groups are the clients of the API groups that k3yard uses. client-go's whole set would add the code of some fifty more to the process.
type groups struct {
	admission  admission.AdmissionregistrationV1Interface
	apps       apps.AppsV1Interface
	batch      batch.BatchV1Interface
	core       core.CoreV1Interface
	networking networking.NetworkingV1Interface
	policy     policy.PolicyV1Interface
	rbac       rbac.RbacV1Interface
	discovery  *discovery.DiscoveryClient
}

func configFor(host string) *rest.Config {
	return &rest.Config{
		Host:           host,
		ContentConfig:  rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
		QPS:            -1,
		WarningHandler: rest.NoWarnings{},
	}
}

func newGroups(config *rest.Config, client *http.Client) (g groups, _ error) {
	var errs [8]error
	g.admission, errs[0] = admission.NewForConfigAndClient(config, client)
	g.apps, errs[1] = apps.NewForConfigAndClient(config, client)
	g.batch, errs[2] = batch.NewForConfigAndClient(config, client)
	g.core, errs[3] = core.NewForConfigAndClient(config, client)
	g.networking, errs[4] = networking.NewForConfigAndClient(config, client)
	g.policy, errs[5] = policy.NewForConfigAndClient(config, client)
	g.rbac, errs[6] = rbac.NewForConfigAndClient(config, client)
	g.discovery, errs[7] = discovery.NewDiscoveryClientForConfigAndClient(config, client)
	return g, errors.Join(errs[:]...)
}
