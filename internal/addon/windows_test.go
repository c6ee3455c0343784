package addon_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatToleratesEveryTaintStaysOffWindows(t *testing.T) {
	in := inputsFor(t, "provider: azure\nkubernetes: {distribution: rke2}\nnetwork: {cni: {plugin: flannel}}\npools: [{name: win, os: windows}]")
	for _, name := range []string{"ceph-csi-rbd", "ceph-csi-cephfs"} {
		values := strings.Join(strings.Fields(entry(t, name).Render(in).Values), " ")
		assert.Contains(t, values, "- operator: Exists nodeSelector: kubernetes.io/os: linux", name)
	}
}
