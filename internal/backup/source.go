package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/k3yard/k3yard/internal/storage"
)

// S3Access opens a bucket where there is no database to tell how. No other credentials are ever tried.
type S3Access struct {
	Endpoint, Region string
	storage.Keys
	// CAFile holds PEM certificates that are trusted besides the system's.
	CAFile string
}

// OpenSource opens a backup by its path, or by an address such as s3://bucket/key.
func OpenSource(ctx context.Context, address string, access S3Access) (io.ReadCloser, error) {
	if object, inS3 := strings.CutPrefix(address, "s3://"); inS3 {
		return access.open(ctx, object)
	}
	if info, err := os.Stat(address); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder: name one backup in it", address)
	}
	file, err := os.Open(filepath.Clean(address))
	if err != nil {
		return nil, fmt.Errorf("read the backup: %w", err)
	}
	return file, nil
}

func (a S3Access) open(ctx context.Context, object string) (io.ReadCloser, error) {
	name, key, _ := strings.Cut(object, "/")
	if name == "" || key == "" || strings.HasSuffix(key, "/") {
		return nil, errors.New("name one backup, as in s3://bucket/" + bucketFolder + "NAME")
	}
	keys := storage.Keys{AccessKey: strings.TrimSpace(a.AccessKey), SecretKey: strings.TrimSpace(a.SecretKey)}
	if a.Endpoint == "" || keys.AccessKey == "" || keys.SecretKey == "" {
		return nil, errors.New("a backup in S3 needs --s3-endpoint, K3YARD_S3_ACCESS_KEY and K3YARD_S3_SECRET_KEY: k3yard looks for credentials nowhere else")
	}
	place := storage.Storage{Name: name, Endpoint: strings.TrimRight(strings.TrimSpace(a.Endpoint), "/"), Region: a.Region, Bucket: name}
	if !strings.Contains(place.Endpoint, "://") {
		place.Endpoint = "https://" + place.Endpoint // Providers list their endpoints as bare hosts.
	}
	if u, err := url.Parse(place.Endpoint); err != nil || u.User != nil || u.Path != "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("--s3-endpoint is the service's address without the bucket, such as https://fsn1.your-objectstorage.com")
	}
	if a.CAFile != "" {
		certificates, err := os.ReadFile(filepath.Clean(a.CAFile))
		if err != nil {
			return nil, fmt.Errorf("--s3-ca-file: %w", err)
		}
		place.CA = string(certificates)
	}
	opened, err := storage.Open(place, keys)
	if err != nil {
		return nil, err
	}
	body, err := opened.Get(ctx, key)
	if err != nil {
		opened.Close()
		return nil, err
	}
	return objectBody{body, opened}, nil
}

type objectBody struct {
	io.ReadCloser
	bucket *storage.Bucket
}

func (o objectBody) Close() error {
	defer o.bucket.Close()
	return o.ReadCloser.Close()
}
