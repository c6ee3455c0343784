package storage

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/k3yard/k3yard/internal/cloud"
)

const (
	connectTimeout = 10 * time.Second
	answerTimeout  = time.Minute
	// attempts is low because callers try again themselves, and show the cause meanwhile.
	attempts = 3
)

// Bucket is an open storage. It is safe for concurrent use, and its errors are sentences for people.
type Bucket struct {
	storage   Storage
	keys      Keys
	client    *minio.Core
	transport *http.Transport
}

// Open prepares a client. It sends nothing yet.
func Open(s Storage, keys Keys) (*Bucket, error) {
	endpoint, err := url.Parse(s.Endpoint)
	if err != nil || endpoint.Host == "" {
		return nil, fmt.Errorf("the endpoint of the storage %s is not a URL", s.Name)
	}
	if keys.AccessKey == "" || keys.SecretKey == "" {
		return nil, fmt.Errorf("the storage %s has no keys", s.Name)
	}
	trust, err := (&cloud.Account{CA: s.CA}).TLSConfig()
	if err != nil {
		return nil, fmt.Errorf("the CA of the storage %s: %w", s.Name, err)
	}
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:       trust,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: answerTimeout,
		IdleConnTimeout:       time.Minute,
		DisableCompression:    true,
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(keys.AccessKey, keys.SecretKey, ""),
		Secure: endpoint.Scheme == "https", Region: s.Region, Transport: transport, MaxRetries: attempts,
	})
	if err != nil {
		return nil, fmt.Errorf("the endpoint of the storage %s: %w", s.Name, err)
	}
	return &Bucket{storage: s, keys: keys, client: client, transport: transport}, nil
}

// Close drops the bucket's idle connections.
func (b *Bucket) Close() { b.transport.CloseIdleConnections() }

// Get streams an object. One that is missing gives ErrNoObject here, and not at the first read.
func (b *Bucket) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	body, _, _, err := b.client.GetObject(ctx, b.storage.Bucket, b.storage.Object(key), minio.GetObjectOptions{})
	if err != nil {
		return nil, b.explain(err, "read", key)
	}
	return body, nil
}

// Delete removes an object. One that is gone already is fine.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	err := b.client.RemoveObject(ctx, b.storage.Bucket, b.storage.Object(key), minio.RemoveObjectOptions{})
	if code := minio.ToErrorResponse(err).Code; err == nil || code == minio.NoSuchKey || code == minio.NoSuchBucket {
		return nil
	}
	return b.explain(err, "delete", key)
}

// Verify writes, reads and deletes a small object.
func (b *Bucket) Verify(ctx context.Context) error {
	key, content := "k3yard-check-"+rand.Text(), []byte(rand.Text())
	if err := b.Put(ctx, key, bytes.NewReader(content), int64(len(content))); err != nil {
		return err
	}
	readErr := b.expect(ctx, key, content)
	if err := b.Delete(ctx, key); readErr == nil {
		return err
	}
	return readErr
}

func (b *Bucket) expect(ctx context.Context, key string, content []byte) error {
	body, err := b.Get(ctx, key)
	if err != nil {
		return err
	}
	defer body.Close()
	found, err := io.ReadAll(io.LimitReader(body, int64(len(content))+1))
	if err != nil {
		return b.explain(err, "read", key)
	}
	if !bytes.Equal(found, content) {
		return errors.New("the bucket gave back something else than was written to it")
	}
	return nil
}
