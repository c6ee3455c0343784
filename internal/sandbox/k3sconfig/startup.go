package k3sconfig

import "io/fs"

// Startup is what a server does about its datastore.
type Startup string

// The choices, in the order in which k3s tries them.
const (
	Resume Startup = "resume"
	Join   Startup = "join"
	Init   Startup = "init"
	SQLite Startup = "sqlite"
)

// Startup decides how this start goes. An agent always joins.
func (c *Config) Startup(root fs.FS) Startup {
	_, err := fs.Stat(root, rel(c.settings.product.Path(WALDir)))
	switch {
	case c.Role == Server && err == nil:
		return Resume
	case c.Server != nil:
		return Join
	case c.ClusterInit:
		return Init
	}
	return SQLite
}
