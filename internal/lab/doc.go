// Package lab boots a real machine, with systemd, cloud-init and OpenSSH, for
// each server of the simulated Hetzner API. It needs Linux and root.
//
// Every address lives in a network namespace that the lab made, and none has a
// route out. See docs/lab.md.
package lab
