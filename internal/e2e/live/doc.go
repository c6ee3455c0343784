// Package live runs the lifecycle scenario against real Hetzner Cloud. It costs
// money, so its test needs the build tag `live` and a token. See docs/lab.md.
package live
