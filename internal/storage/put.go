package storage

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	// partSize is all that an upload holds in memory. S3's 10,000 parts make that 80 GB, ten times etcd's limit.
	partSize     = 8 << 20
	abortTimeout = 10 * time.Second
)

// Put stores exactly size bytes. The object appears only if r ends there without an error.
func (b *Bucket) Put(ctx context.Context, key string, r io.Reader, size int64) error {
	if size < 0 {
		return fmt.Errorf("the size of %s is unknown", key)
	}
	source := &parts{from: r, left: size, buffer: make([]byte, min(size, partSize))}
	if size > partSize {
		return b.putInParts(ctx, key, source)
	}
	p, err := source.next()
	if err != nil {
		return err
	}
	_, err = b.client.PutObject(ctx, b.storage.Bucket, b.storage.Object(key), p.body, p.body.Size(), p.md5, p.sha256,
		minio.PutObjectOptions{DisableContentSha256: true})
	return b.explain(err, "write", key)
}

// putInParts drives the upload itself, because minio-go cannot abort one whose context has ended,
// and a bucket bills for the parts that are left behind.
func (b *Bucket) putInParts(ctx context.Context, key string, source *parts) (err error) {
	bucket, object := b.storage.Bucket, b.storage.Object(key)
	upload, err := b.client.NewMultipartUpload(ctx, bucket, object, minio.PutObjectOptions{})
	if err != nil {
		return b.explain(err, "write", key)
	}
	defer func() {
		if err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
			defer cancel()
			_ = b.client.AbortMultipartUpload(ctx, bucket, object, upload) // The first failure is the one to tell.
		}
	}()
	var sent []minio.CompletePart
	for source.left > 0 {
		p, err := source.next()
		if err != nil {
			return err
		}
		stored, err := b.client.PutObjectPart(ctx, bucket, object, upload, len(sent)+1, p.body, p.body.Size(),
			minio.PutObjectPartOptions{Md5Base64: p.md5, Sha256Hex: p.sha256, DisableContentSha256: true})
		if err != nil {
			return b.explain(err, "write", key)
		}
		sent = append(sent, minio.CompletePart{PartNumber: stored.PartNumber, ETag: stored.ETag})
	}
	_, err = b.client.CompleteMultipartUpload(ctx, bucket, object, upload, sent, minio.PutObjectOptions{})
	return b.explain(err, "write", key)
}

// part carries both sums in plain headers, which every S3 service understands, unlike signed chunks.
type part struct {
	body        *bytes.Reader
	md5, sha256 string
}

// parts cuts a stream of known length, with one buffer.
type parts struct {
	from   io.Reader
	left   int64
	buffer []byte
}

func (p *parts) next() (part, error) {
	data := p.buffer[:min(p.left, int64(len(p.buffer)))]
	if _, err := io.ReadFull(p.from, data); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return part{}, errors.New("the file ended early")
	} else if err != nil {
		return part{}, fmt.Errorf("read the file: %w", err)
	}
	if p.left -= int64(len(data)); p.left == 0 {
		if _, err := io.ReadFull(p.from, make([]byte, 1)); err == nil {
			return part{}, errors.New("the file is longer than it was said to be")
		} else if !errors.Is(err, io.EOF) {
			return part{}, fmt.Errorf("read the file: %w", err)
		}
	}
	weak, strong := md5.Sum(data), sha256.Sum256(data)
	return part{bytes.NewReader(data), base64.StdEncoding.EncodeToString(weak[:]), hex.EncodeToString(strong[:])}, nil
}
