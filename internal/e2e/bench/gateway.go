//go:build bench

package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"sigs.k8s.io/yaml"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	gatewayReads = 1000
	// gatewayWrites stays within what the audit trail takes from one source at once, so that each is written to disk.
	gatewayWrites = 50
	kubeObject    = "/api/v1/namespaces/default"
)

// measureGateway sends the same request directly and through the gateway, in turns.
func measureGateway(ctx context.Context, f *fleet) ([]row, error) {
	direct, directErr := openKube(ctx, clusterName(0), f.k3yard.DirectKubeconfig)
	gateway, gatewayErr := openKube(ctx, clusterName(0), f.k3yard.PersonalKubeconfig)
	if err := errors.Join(directErr, gatewayErr); err != nil {
		return nil, err
	}
	if err := scenario.Wait(ctx, pollEvery, func() error { return errors.Join(direct.read(ctx), gateway.read(ctx)) }); err != nil {
		return nil, err
	}
	var rows []row
	for _, kind := range []struct {
		title string
		count int
		send  func(kubeClient, context.Context) error
	}{{"read", gatewayReads, kubeClient.read}, {"write", gatewayWrites, kubeClient.write}} {
		var without, with timings
		for range kind.count {
			err := errors.Join(without.time(func() error { return kind.send(direct, ctx) }), with.time(func() error { return kind.send(gateway, ctx) }))
			if err != nil {
				return rows, err
			}
		}
		rows = append(rows,
			atMost("Gateway", "Added to a "+kind.title+", at the median", with.percentile(50)-without.percentile(50), 2, "%.2f ms"),
			noted("Gateway", "That "+kind.title+" without it", without.percentile(50), "%.2f ms"))
	}
	return rows, nil
}

// kubeClient calls the Kubernetes API as a kubeconfig says.
type kubeClient struct{ scenario.Client }

func (k kubeClient) read(ctx context.Context) error {
	return expectOK(k.Send(ctx, http.MethodGet, kubeObject, nil, nil))
}

func (k kubeClient) write(ctx context.Context) error {
	header := http.Header{"Content-Type": {"application/merge-patch+json"}}
	return expectOK(k.Send(ctx, http.MethodPatch, kubeObject, header, []byte(`{"metadata":{"labels":{"bench":"yes"}}}`)))
}

func expectOK(reply scenario.Reply, err error) error {
	if err == nil && reply.Status != http.StatusOK {
		return fmt.Errorf("the Kubernetes API answers %d: %s", reply.Status, reply.Body)
	}
	return err
}

type kubeconfigFile struct {
	Clusters []struct {
		Cluster struct {
			Server string `json:"server"`
			Proxy  string `json:"proxy-url"`
			CA     []byte `json:"certificate-authority-data"`
		} `json:"cluster"`
	} `json:"clusters"`
	Users []struct {
		User struct {
			Token       string `json:"token"`
			Certificate []byte `json:"client-certificate-data"`
			Key         []byte `json:"client-key-data"`
		} `json:"user"`
	} `json:"users"`
}

func openKube(ctx context.Context, cluster string, issue func(context.Context, string) (scenario.Kubeconfig, error)) (kubeClient, error) {
	issued, err := issue(ctx, cluster)
	if err != nil {
		return kubeClient{}, err
	}
	var file kubeconfigFile
	if err := yaml.Unmarshal([]byte(issued.Text), &file); err != nil {
		return kubeClient{}, err
	}
	if len(file.Clusters) == 0 || len(file.Users) == 0 {
		return kubeClient{}, errors.New("the kubeconfig lacks a cluster or a user")
	}
	server, user := file.Clusters[0].Cluster, file.Users[0].User
	secure := &tls.Config{RootCAs: x509.NewCertPool()}
	secure.RootCAs.AppendCertsFromPEM(server.CA)
	transport := &http.Transport{TLSClientConfig: secure, ForceAttemptHTTP2: true}
	if user.Token == "" {
		certificate, certificateErr := tls.X509KeyPair(user.Certificate, user.Key)
		proxy, proxyErr := url.Parse(server.Proxy)
		secure.Certificates, transport.Proxy, err = []tls.Certificate{certificate}, http.ProxyURL(proxy), errors.Join(certificateErr, proxyErr)
	}
	return kubeClient{scenario.Client{URL: server.Server, Token: user.Token, HTTP: &http.Client{Transport: transport}}}, err
}
