package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/k3yard/k3yard/internal/front"
	"github.com/k3yard/k3yard/internal/service"
)

const defaultListen = "127.0.0.1:8080"

func addFrontFlags(flags *pflag.FlagSet, o *front.Options) {
	flags.StringVar(&o.Listen, "listen", defaultListen, "address of the dashboard and the API")
	flags.StringVar(&o.PublicURL, "public-url", "", "the dashboard's address in people's browsers, such as https://k3yard.example.com")
	flags.StringSliceVar(&o.TrustedProxies, "trusted-proxies", nil, "addresses or ranges of the reverse proxies whose X-Forwarded-For counts")
	flags.StringVar(&o.CertFile, "tls-cert", "", "PEM file with the dashboard's certificate and its chain, read again when it changes")
	flags.StringVar(&o.KeyFile, "tls-key", "", "PEM file with that certificate's key")
	flags.BoolVar(&o.ACME.On, "acme", false, "get and renew a certificate for --public-url, which accepts the authority's terms")
	flags.StringVar(&o.ACME.Email, "acme-email", "", "contact address for the certificate authority")
	flags.StringVar(&o.ACME.Directory, "acme-directory", "", "URL of the authority's ACME directory (default: Let's Encrypt)")
	flags.StringVar(&o.ACME.CAFile, "acme-ca", "", "PEM file with further roots to trust for that directory")
	flags.StringVar(&o.HTTPListen, "http-listen", "", "address that redirects plain HTTP to --public-url and answers HTTP-01 challenges, such as :80")
	flags.StringVar(&o.GatewayListen, "gateway-listen", "127.0.0.1:8443", "address of the Kubernetes gateway, which personal kubeconfigs use")
	flags.StringVar(&o.GatewayURL, "gateway-url", "",
		"where people reach the gateway, such as https://k3yard.example.com:8443 (default: its port at the host of --public-url, or its listener's address)")
}

// announce tells the service and the person who started k3yard where it is reached.
func announce(ctx context.Context, doors *front.Front, svc *service.Service, out io.Writer) error {
	if err := svc.SetPublicURL(doors.PublicURL()); err != nil {
		return err
	}
	if err := svc.SetGatewayURL(doors.GatewayURL()); err != nil {
		return about("--gateway-url", err)
	}
	review, err := svc.ReviewKeys()
	if err != nil {
		return err
	}
	unclaimed, err := svc.NeedsSetup(ctx)
	fmt.Fprintf(out, "k3yard is running at %s\n", doors.URL())
	if review.APIToken != "" {
		fmt.Fprintf(out, "\nThis data was restored from a backup. Clusters are paused and all access is suspended until you have reviewed it.\n"+
			"The link works once, and the token for the review's API alone. Both end when k3yard restarts:\n\n  %s/review/enter?token=%s\n  K3YARD_TOKEN=%s\n\n",
			doors.URL(), review.LinkToken, review.APIToken)
	}
	if unclaimed && err == nil {
		fmt.Fprintf(out, "\nCreate the first admin with this link. It works once, and until k3yard restarts:\n\n  %s/setup?token=%s\n\n", doors.URL(), svc.SetupToken())
	}
	return err
}
