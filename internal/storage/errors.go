package storage

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7"
)

// ErrNoObject says that the bucket answered, and does not hold the object.
var ErrNoObject = errors.New("the object is not in the bucket")

// Setting names a field of Storage or Keys, as JSON does.
type Setting string

// The settings that a failure can be traced to.
const (
	EndpointSetting  Setting = "endpoint"
	RegionSetting    Setting = "region"
	BucketSetting    Setting = "bucket"
	CASetting        Setting = "ca"
	AccessKeySetting Setting = "accessKey"
	SecretKeySetting Setting = "secretKey"
)

// Error is a failure of the service, with the setting that most likely causes it.
type Error struct {
	Setting Setting
	message string
	cause   error
}

func (e *Error) Error() string { return e.message }
func (e *Error) Unwrap() error { return e.cause }

const longestQuote = 200

// explain turns what the client returned into a sentence. verb is read, write or delete.
func (b *Bucket) explain(err error, verb, key string) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	var answer minio.ErrorResponse
	if errors.As(err, &answer) {
		return b.explainAnswer(answer, verb, key)
	}
	var untrusted *tls.CertificateVerificationError
	if errors.As(err, &untrusted) {
		return &Error{Setting: CASetting, message: fmt.Sprintf("the certificate of %s is not trusted: %v", b.storage.Endpoint, untrusted.Err)}
	}
	var request *url.Error
	if errors.As(err, &request) {
		err = request.Err
	}
	return &Error{EndpointSetting, fmt.Sprintf("%s does not answer as S3 does: %s", b.storage.Endpoint, b.quote(err.Error())), err}
}

func (b *Bucket) explainAnswer(answer minio.ErrorResponse, verb, key string) error {
	s := b.storage
	failure := func(setting Setting, format string, args ...any) error {
		return &Error{Setting: setting, message: fmt.Sprintf(format, args...)}
	}
	switch answer.Code {
	case minio.NoSuchKey:
		if verb == "read" {
			return fmt.Errorf("%w: %s", ErrNoObject, s.URL(key))
		}
	case minio.NoSuchBucket:
		return failure(BucketSetting, "%s has no bucket named %s", s.Endpoint, s.Bucket)
	case "InvalidAccessKeyId":
		return failure(AccessKeySetting, "%s does not know the access key", s.Endpoint)
	case "SignatureDoesNotMatch":
		return failure(SecretKeySetting, "%s refuses the secret key", s.Endpoint)
	case minio.AccessDenied:
		return failure(AccessKeySetting, "the keys may not %s in %s", verb, s.URL(""))
	case minio.AuthorizationHeaderMalformed, minio.InvalidRegion, "PermanentRedirect":
		if answer.Region != "" && answer.Region != s.Region {
			return failure(RegionSetting, "the bucket %s is in the region %s", s.Bucket, b.quote(answer.Region))
		}
		return failure(RegionSetting, "%s refuses the region: %s", s.Endpoint, b.quote(answer.Message))
	case "RequestTimeTooSkewed":
		return failure(EndpointSetting, "the clocks of k3yard's host and of %s are too far apart", s.Endpoint)
	}
	// minio-go puts the status line into Code, and the body into Message, when the body is not S3's.
	if answer.Code == minio.NoSuchKey || strings.Contains(answer.Code, " ") {
		return failure(EndpointSetting, "%s answered %d %s, and not as S3 does", s.Endpoint, answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	return failure(EndpointSetting, "%s could not %s the object: %s (%s)", s.Endpoint, verb, b.quote(answer.Message), b.quote(answer.Code))
}

// quote makes the service's own words short, and free of the keys.
func (b *Bucket) quote(text string) string {
	text = strings.NewReplacer(b.keys.SecretKey, "[key]", b.keys.AccessKey, "[key]").Replace(text)
	runes := []rune(strings.TrimSuffix(strings.Join(strings.Fields(text), " "), "."))
	return string(runes[:min(len(runes), longestQuote)])
}
