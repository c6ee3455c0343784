package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheLinkersVersionBeatsGosAndNoneIsDevel(t *testing.T) {
	tagged := &debug.BuildInfo{
		Main:     debug.Module{Version: "v1.2.0"},
		Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}},
	}
	assert.Contains(t, describe("", tagged).String(), "k3yard v1.2.0 (commit 0123456789ab, go")
	assert.Equal(t, "v1.3.0", describe("v1.3.0", tagged).Version)
	assert.Contains(t, describe("", &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}).String(), "k3yard devel (go")
	assert.Equal(t, "devel", describe("", &debug.BuildInfo{}).Version)
}
