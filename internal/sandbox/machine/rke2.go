package machine

import "github.com/k3yard/k3yard/internal/sandbox/machine/k3s"

// RKE2Installer is the script that a mirror serves as RKE2's install.sh.
func RKE2Installer() string { return k3s.RKE2Installer }

// RKE2Tarball returns the file that a mirror serves as a release of RKE2.
func RKE2Tarball(version, arch string) []byte { return k3s.RKE2Tarball(version, arch) }

// RKE2Images returns the air-gap images of a part of a release: core, or a network plugin.
func RKE2Images(part, version, arch string) []byte { return k3s.RKE2Images(part, version, arch) }
