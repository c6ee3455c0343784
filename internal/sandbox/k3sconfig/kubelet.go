package k3sconfig

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// countingFlags are those of the kubelet's whole-number flags that are checked. Its other flags pass unread.
var countingFlags = []string{"max-pods", "pods-per-core", "image-gc-high-threshold", "image-gc-low-threshold"}

func (c *Config) checkKubelet() error {
	for _, arg := range c.KubeletArgs {
		name, value, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if _, err := strconv.ParseInt(value, 0, 32); err != nil && slices.Contains(countingFlags, name) {
			return fmt.Errorf("kubelet exited: failed to parse kubelet flag: invalid argument %q for %q flag: %w", value, "--"+name, err)
		}
	}
	return nil
}
