// Package hygiene tests what must hold for all of the real binary at once: no secret shows, users'
// text stays text, and, with the build tag soak, nothing piles up.
package hygiene
