package addon_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/addon"
)

func TestTheCloudControllerIsOneThatNeedsNoDatacenter(t *testing.T) {
	controller, found := addon.Named(addon.Catalogue(), "hcloud-ccm")
	require.True(t, found)
	assert.True(t, addon.Older("1.30.0", controller.Version), "releases up to that one crash on a server without the field")
}
