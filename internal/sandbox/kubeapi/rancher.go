package kubeapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
	"github.com/k3yard/k3yard/internal/sandbox/rancher"
)

const (
	rancherStartTime = 40 * time.Second
	// rancherData stands for Rancher's custom resources, which an uninstall leaves and a restore takes back.
	rancherData      = "sandbox-rancher-data"
	rancherAuthority = "tls-rancher"
	rancherLeaf      = "tls-rancher-ingress"
	issuedFor        = "cert-manager.io/alt-names"
)

func (c *Cluster) rancherSecret(name string) *corev1.Secret {
	return get[*corev1.Secret](c.store, secrets, rancher.Namespace, name)
}

func (c *Cluster) saveRancherSecret(name string, data map[string][]byte, notes map[string]string) error {
	return c.store.save(secrets, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: rancher.Namespace, Name: name, Annotations: notes}, Data: data})
}

func pairIn(secret *corev1.Secret) rancher.Pair {
	return rancher.Pair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
}

func pairData(pair rancher.Pair) map[string][]byte {
	return map[string][]byte{corev1.TLSCertKey: pair.Cert, corev1.TLSPrivateKeyKey: pair.Key}
}

// rancherRelease finds one in the only namespace in which Rancher works.
func (c *Cluster) rancherRelease() (charts.RancherValues, bool) {
	for _, release := range c.releasesOf(charts.RancherChart) {
		if release.record.Namespace == rancher.Namespace {
			return release.Rancher(), true
		}
	}
	return charts.RancherValues{}, false
}

// tendRancher is Rancher's start, and cert-manager's work for its Ingress.
func (c *Cluster) tendRancher(_ context.Context, pace *pacer) error {
	return c.locked(func() error {
		pod := c.runningPod(rancher.Namespace, charts.RancherChart)
		if pod == nil || !pace.due(pod.UID, "", rancherStartTime) {
			return nil
		}
		err := errors.New("the pod belongs to no release")
		if values, found := c.rancherRelease(); found {
			err = cmp.Or(c.startRancher(values), c.issueForRancher(values))
		}
		pace.finish(pod.UID, err)
		return nil
	})
}

// startRancher reads the bootstrap password only once, and prefers the Secret to the values.
func (c *Cluster) startRancher(values charts.RancherValues) error {
	if c.rancherSecret(rancherData) != nil {
		return nil
	}
	authority, err := rancher.NewAuthority()
	if err != nil {
		return err
	}
	given, _ := c.store.secretsIn(rancher.Namespace)("bootstrap-secret", "bootstrapPassword")
	state := rancher.State{AdminPassword: cmp.Or(given, values.BootstrapPassword, rand.Text()), CA: string(authority.Cert), Clusters: []*rancher.Cluster{rancher.Local()}}
	return errors.Join(c.saveRancherSecret(rancherAuthority, pairData(authority), nil), c.saveRancherSecret(rancherData, map[string][]byte{"state": encode(state)}, nil))
}

// issueForRancher knows only Rancher's own authority. Nothing here reaches Let's Encrypt.
func (c *Cluster) issueForRancher(values charts.RancherValues) error {
	authority := c.rancherSecret(rancherAuthority)
	switch leaf := c.rancherSecret(rancherLeaf); {
	case values.Ingress.TLS.Source != "rancher" || leaf != nil && leaf.Annotations[issuedFor] == values.Hostname:
		return nil
	case authority == nil || c.runningPod(charts.CertManagerChart, charts.CertManagerChart) == nil:
		return errors.New("nothing can issue the certificate")
	}
	pair, err := pairIn(authority).Issue(values.Hostname)
	if err != nil {
		return err
	}
	return c.saveRancherSecret(rancherLeaf, pairData(pair), map[string]string{issuedFor: values.Hostname})
}

// rancherStore is rancher.Store on the cluster's own objects.
type rancherStore struct{ *Cluster }

func (s rancherStore) Load() (state rancher.State, err error) {
	err = s.locked(func() error {
		data := s.rancherSecret(rancherData)
		if data == nil {
			return errors.New("there is no data yet")
		}
		return json.Unmarshal(data.Data["state"], &state)
	})
	return state, err
}

func (s rancherStore) Save(state rancher.State) error {
	return s.locked(func() error { return s.saveRancherSecret(rancherData, map[string][]byte{"state": encode(state)}, nil) })
}

// defaultCertificate is what Traefik presents for a name that it has no other for.
var defaultCertificate = sync.OnceValues(rancher.NewAuthority)

// routeTo is Traefik's choice for a name. Rancher's is the only Ingress that it knows.
func (c *Cluster) routeTo(name string) (http.Handler, rancher.Pair, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pair, err := defaultCertificate()
	values, found := c.rancherRelease()
	if !found || name != values.Hostname || !slices.ContainsFunc(c.releasesOf(charts.TraefikChart), func(traefik installed) bool {
		return cmp.Or(values.Ingress.IngressClassName, traefik.name()) == traefik.name()
	}) {
		return http.NotFoundHandler(), pair, err
	}
	if leaf := c.rancherSecret(rancherLeaf); leaf != nil {
		pair = pairIn(leaf)
	}
	if c.runningPod(rancher.Namespace, charts.RancherChart) == nil {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no available server", http.StatusServiceUnavailable)
		}), pair, err
	}
	return c.rancher, pair, err
}

// serveTLS returns when the connection has been closed.
func (c *Cluster) serveTLS(conn net.Conn) {
	config := &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		_, pair, err := c.routeTo(hello.ServerName)
		certificate, unreadable := tls.X509KeyPair(pair.Cert, pair.Key)
		return &certificate, cmp.Or(err, unreadable)
	}}
	listener := &oneConnection{conn: tls.Server(conn, config), closed: make(chan struct{})}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			backend, _, _ := c.routeTo(r.Host)
			backend.ServeHTTP(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				close(listener.closed)
			}
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}
	_ = server.Serve(listener) // It ends with the listener's error.
}

// oneConnection is a listener that gives one connection, and fails once that is closed.
type oneConnection struct {
	conn     net.Conn
	accepted bool
	closed   chan struct{}
}

func (l *oneConnection) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l.conn, nil
	}
	<-l.closed
	return nil, net.ErrClosed
}

func (l *oneConnection) Close() error { return nil }

func (l *oneConnection) Addr() net.Addr { return l.conn.LocalAddr() }

// readAhead is a connection whose first bytes have gone into a buffer.
type readAhead struct {
	net.Conn
	reader io.Reader
}

func (c readAhead) Read(p []byte) (int, error) { return c.reader.Read(p) }
