package rescue

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/k3yard/k3yard/internal/cloud"
)

// ThroughProxy joins two streams to an address behind a CONNECT proxy, as ssh expects of a ProxyCommand.
// CAFile may be empty.
func ThroughProxy(ctx context.Context, proxy, caFile, address string, in io.Reader, out io.Writer) error {
	account := cloud.Account{Proxy: proxy}
	if caFile != "" {
		ca, err := os.ReadFile(filepath.Clean(caFile))
		if err != nil {
			return err
		}
		account.CA = string(ca)
	}
	route, err := account.Route()
	if err != nil {
		return err
	}
	conn, err := route.Dial(ctx, address)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	splice(conn, in, out)
	return nil
}
