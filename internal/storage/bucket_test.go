package storage_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/s3"
	"github.com/k3yard/k3yard/internal/storage"
)

// large takes three parts.
const large = 17 << 20

var keys = storage.Keys{AccessKey: s3.AccessKey, SecretKey: s3.SecretKey}

func serve(t *testing.T, dir string) (*s3.Service, storage.Storage) {
	t.Helper()
	service, err := s3.New(dir)
	require.NoError(t, err)
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	return service, storage.Storage{Name: "main", Endpoint: server.URL, Bucket: s3.Bucket, Folder: "k3yard/prod"}
}

func open(t *testing.T, place storage.Storage, keys storage.Keys) *storage.Bucket {
	t.Helper()
	bucket, err := storage.Open(place, keys)
	require.NoError(t, err)
	t.Cleanup(bucket.Close)
	return bucket
}

func read(t *testing.T, bucket *storage.Bucket, key string) []byte {
	t.Helper()
	body, err := bucket.Get(t.Context(), key)
	require.NoError(t, err)
	defer body.Close()
	data, err := io.ReadAll(body)
	require.NoError(t, err)
	return data
}

func contents(t *testing.T, service *s3.Service) s3.Contents {
	t.Helper()
	found, err := service.Contents(s3.Bucket)
	require.NoError(t, err)
	return found
}

func TestObjectsOfAnySizeComeBackAndGo(t *testing.T) {
	service, place := serve(t, "")
	bucket := open(t, place, keys)
	const key = "shop/a b+c.db"
	for _, size := range []int64{0, 100, large} {
		data := make([]byte, size)
		rand.Read(data)
		require.NoError(t, bucket.Put(t.Context(), key, bytes.NewReader(data), size))
		assert.True(t, bytes.Equal(data, read(t, bucket, key)), "%d bytes", size)
	}
	assert.Equal(t, s3.Contents{Keys: []string{"k3yard/prod/" + key}}, contents(t, service))

	require.NoError(t, bucket.Delete(t.Context(), key))
	require.NoError(t, bucket.Delete(t.Context(), key), "gone is fine")
	_, err := bucket.Get(t.Context(), key)
	assert.ErrorIs(t, err, storage.ErrNoObject)
}

func TestObjectsOutlastARestartOfTheSandbox(t *testing.T) {
	dir := t.TempDir()
	_, place := serve(t, dir)
	bucket := open(t, place, keys)
	for _, key := range []string{"kept", "deleted"} {
		require.NoError(t, bucket.Put(t.Context(), key, strings.NewReader("a\nb"), 3))
	}
	require.NoError(t, bucket.Delete(t.Context(), "deleted"))

	service, place := serve(t, dir)
	assert.Len(t, contents(t, service).Keys, 1)
	assert.Equal(t, "a\nb", string(read(t, open(t, place, keys), "kept")))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestAFailedUploadLeavesNothingBehind(t *testing.T) {
	service, place := serve(t, "")
	bucket := open(t, place, keys)
	zeros := func(n int64) io.Reader { return bytes.NewReader(make([]byte, n)) }
	for _, size := range []int64{100, large} {
		require.ErrorContains(t, bucket.Put(t.Context(), "x", zeros(size-1), size), "ended early")
		require.ErrorContains(t, bucket.Put(t.Context(), "x", zeros(size+1), size), "longer")
		require.ErrorContains(t, bucket.Put(t.Context(), "x", io.MultiReader(zeros(size), iotest.ErrReader(errors.New("wrong sum"))), size), "wrong sum")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancelling := readerFunc(func([]byte) (int, error) { cancel(); return 0, io.EOF })
	require.ErrorIs(t, bucket.Put(ctx, "x", io.MultiReader(zeros(large/2), cancelling, zeros(large/2)), large), context.Canceled)
	assert.Equal(t, s3.Contents{}, contents(t, service))
}

func TestVerifyNamesTheSettingAtFault(t *testing.T) {
	service, good := serve(t, "")
	stranger := httptest.NewServer(http.NotFoundHandler())
	defer stranger.Close()
	secure := httptest.NewTLSServer(service)
	defer secure.Close()
	expect := func(place storage.Storage, keys storage.Keys, setting storage.Setting, text string) {
		t.Helper()
		var failure *storage.Error
		require.ErrorAs(t, open(t, place, keys).Verify(t.Context()), &failure)
		assert.Equal(t, setting, failure.Setting)
		assert.Contains(t, failure.Error(), text)
	}
	at := func(endpoint, region, bucket string) storage.Storage {
		return storage.Storage{Endpoint: endpoint, Region: region, Bucket: bucket}
	}
	expect(good, storage.Keys{AccessKey: "other", SecretKey: s3.SecretKey}, storage.AccessKeySetting, "does not know the access key")
	expect(good, storage.Keys{AccessKey: s3.AccessKey, SecretKey: "other"}, storage.SecretKeySetting, "refuses the secret key")
	expect(at(good.Endpoint, "", "other"), keys, storage.BucketSetting, "no bucket named other")
	expect(at(good.Endpoint, "mars", s3.Bucket), keys, storage.RegionSetting, "is in the region sandbox")
	expect(at(stranger.URL, s3.Region, s3.Bucket), keys, storage.EndpointSetting, "404 Not Found, and not as S3 does")
	expect(at(secure.URL, "", s3.Bucket), keys, storage.CASetting, "not trusted")

	trusted := at(secure.URL, "", s3.Bucket)
	trusted.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	require.NoError(t, open(t, trusted, keys).Verify(t.Context()))
	assert.Empty(t, contents(t, service).Keys)

	for fault, text := range map[s3.Fault]string{s3.ReadOnly: "may not write in s3://backups/k3yard/prod/", s3.NoDelete: "may not delete"} {
		require.NoError(t, service.SetFault(s3.Bucket, fault))
		expect(good, keys, storage.AccessKeySetting, text)
	}
}

func TestAnAnswerThatEchoesTheKeysIsCleaned(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<Error><Code>Odd</Code><Message>no "+s3.AccessKey+" with "+s3.SecretKey+"</Message></Error>", http.StatusBadRequest)
	}))
	defer echo.Close()
	err := open(t, storage.Storage{Endpoint: echo.URL, Bucket: s3.Bucket}, keys).Verify(t.Context())
	assert.ErrorContains(t, err, "no [key] with [key]")
}
