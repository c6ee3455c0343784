// Package browser tests the dashboard in Chromium, against the real binary.
//
// It needs Node.js, kubectl, Chromium (on PATH, or named by K3YARD_CHROMIUM) and
// `npm ci --ignore-scripts` in this folder. With K3YARD_SCREENSHOTS naming a
// folder, every page that is audited is saved there, light, dark and at phone width.
package browser
