// Package version says which k3yard this is.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker. Without it, the version is what Go has stamped from git or the module's path.
var release string

// Build identifies a binary.
type Build struct {
	Version string `json:"version"`
	// Commit is empty for a binary that was built without its repository.
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Current describes the running binary.
func Current() Build {
	stamped, _ := debug.ReadBuildInfo()
	return describe(release, cmp.Or(stamped, &debug.BuildInfo{}))
}

func describe(release string, stamped *debug.BuildInfo) Build {
	build := Build{Version: cmp.Or(release, stamped.Main.Version), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if build.Version == "" || build.Version == "(devel)" {
		build.Version = "devel"
	}
	for _, setting := range stamped.Settings {
		if setting.Key == "vcs.revision" {
			build.Commit = setting.Value
		}
	}
	return build
}

func (b Build) String() string {
	if b.Commit == "" {
		return fmt.Sprintf("k3yard %s (%s, %s)", b.Version, b.Go, b.Platform)
	}
	return fmt.Sprintf("k3yard %s (commit %.12s, %s, %s)", b.Version, b.Commit, b.Go, b.Platform)
}
