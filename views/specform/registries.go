package specform

import (
	"net/url"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Mirror is the text of one registry's entry.
type Mirror struct {
	// Endpoints holds an address a line.
	Registry, Endpoints, Username, PasswordSecret, CA string
}

func readMirrors(values url.Values) []Mirror {
	return readRows(values, MirrorsPath, "registry", func(get func(string) string) Mirror {
		return Mirror{Registry: get("registry"), Endpoints: get("endpoints"), Username: get("username"), PasswordSecret: get("passwordSecret"), CA: get("ca")}
	})
}

func mirrorOf(m cluster.Mirror) Mirror {
	return Mirror{Registry: m.Registry, Endpoints: writeItems(m.Endpoints), Username: m.Username, PasswordSecret: string(m.PasswordSecret), CA: m.CA}
}

func (m Mirror) mirror() cluster.Mirror {
	return cluster.Mirror{Registry: m.Registry, Endpoints: Items(m.Endpoints), Username: m.Username, PasswordSecret: cluster.SecretName(m.PasswordSecret), CA: m.CA}
}
