package sandboxed

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// markThatPlansWaitFor reads the Node annotation out of the cluster's own policy, which the sandbox does not evaluate.
func (w *world) markThatPlansWaitFor() string {
	w.t.Helper()
	admission := w.kubernetes().AdmissionregistrationV1()
	binding := must(admission.ValidatingAdmissionPolicyBindings().Get(w.ctx, "k3yard-upgrade-jobs", metav1.GetOptions{}))(w)
	policy := must(admission.ValidatingAdmissionPolicies().Get(w.ctx, binding.Spec.PolicyName, metav1.GetOptions{}))(w)
	require.Len(w.t, policy.Spec.Validations, 2)
	mark := regexp.MustCompile(`^!params.metadata.\?annotations\[\?'(.+)'\].hasValue\(\)$`).FindStringSubmatch(policy.Spec.Validations[1].Expression)
	require.NotNil(w.t, mark)
	return mark[1]
}

func TestPlansWaitForAnUpgradeAndNoOverrideLiftsAGuard(t *testing.T) {
	const (
		nodes    = oneServer + oneWorker
		planning = "addons: {system-upgrade-controller: {enabled: true}}\n"
		fighting = `addons:
  headlamp: {enabled: true, values: {clusterRoleBinding: {create: true}}}
  system-upgrade-controller: {enabled: true, values: {jobPolicyBinding: null}}
  manifests:
    - name: k3s
      content: "{apiVersion: upgrade.cattle.io/v1, kind: Plan, metadata: {name: k3s}, spec: {upgrade: {image: rancher/k3s-upgrade}}}"
`
	)
	w := start(t)
	assert.ElementsMatch(t, []string{"addons.headlamp.values", "addons.system-upgrade-controller.values", "addons.manifests[0].content"},
		locations(w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, nodes+fighting), http.StatusUnprocessableEntity)))

	c := w.create(nodes + planning + atVersion("v1.35"))
	mark := w.markThatPlansWaitFor()
	marked := func() (names []string) {
		for _, name := range c.nodeNames() {
			if metav1.HasAnnotation(w.kubeNode(name).ObjectMeta, mark) {
				names = append(names, name)
			}
		}
		return names
	}
	assert.Empty(t, marked())

	w.afflict(machine.Fault{Kind: machine.BadRelease, Match: "-web-", Version: latest36})
	w.put(nodes + planning + atVersion("v1.36"))
	w.awaitPhase("Blocked")
	assert.Equal(t, c.nodeNames(), marked(), "the server too, which is never cordoned")

	require.NoError(t, w.box.Machines().ClearFaults())
	w.ask("retry")
	w.assertEveryNodeRuns(w.awaitEdited(), latest36)
	assert.Empty(t, marked())
}
