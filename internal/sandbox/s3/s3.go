// Package s3 is a small, strict S3 service: path-style requests signed with
// Signature Version 4, whole objects and multipart uploads.
package s3

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// The one region, the bucket that exists from the start, and the only keys.
const (
	Region    = "sandbox"
	Bucket    = "backups"
	AccessKey = "SANDBOXACCESSKEY"
	SecretKey = "sandbox-secret-key"
)

const (
	maxBody      = 256 << 20
	maxKeyLength = 1024
)

// Service holds the buckets. It is safe for concurrent use.
type Service struct {
	mu      sync.Mutex
	disk    disk
	buckets map[string]*bucket
}

type bucket struct {
	objects map[string][]byte
	uploads map[string]*upload
	fault   Fault
}

// New reads the objects that stateDir holds. An empty one means memory only.
func New(stateDir string) (*Service, error) {
	s := &Service{disk: disk(stateDir), buckets: map[string]*bucket{}}
	if err := s.disk.load(s); err != nil {
		return nil, fmt.Errorf("read the sandbox's buckets: %w", err)
	}
	return s, s.CreateBucket(Bucket)
}

// Takes reports whether a request is meant for S3, which shares its port with other services.
func Takes(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Authorization"), "AWS") || strings.HasPrefix(r.URL.Path, "/"+Bucket+"/")
}

// refusal is S3's error document.
type refusal struct {
	XMLName xml.Name `xml:"Error"`
	status  int
	Code    string
	Message string
	Region  string `xml:",omitempty"`
}

func refuse(status int, code, message string) *refusal {
	return &refusal{status: status, Code: code, Message: message}
}

var (
	noSuchBucket   = refuse(http.StatusNotFound, "NoSuchBucket", "The specified bucket does not exist")
	noSuchKey      = refuse(http.StatusNotFound, "NoSuchKey", "The specified key does not exist.")
	accessDenied   = refuse(http.StatusForbidden, "AccessDenied", "Access Denied")
	notImplemented = refuse(http.StatusNotImplemented, "NotImplemented", "The sandbox does not implement this request.")
	internalError  = refuse(http.StatusInternalServerError, "InternalError", "We encountered an internal error. Please try again.")
)

// call is a request whose signature and sums are right.
type call struct {
	*http.Request
	bucket, key string
	body        []byte
}

// answer has a document or a body, or neither.
type answer struct {
	status   int
	etag     string
	document any
	body     []byte
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a, refused := s.handle(r)
	if refused != nil {
		a = answer{status: refused.status, document: refused}
	}
	if a.document != nil {
		w.Header().Set("Content-Type", "application/xml")
		a.body, _ = xml.Marshal(a.document) // The documents hold only strings and numbers.
	}
	if a.etag != "" {
		w.Header().Set("ETag", a.etag)
		w.Header().Set("Last-Modified", started.Format(http.TimeFormat))
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(a.body)))
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body)
}

func (s *Service) handle(r *http.Request) (answer, *refusal) {
	c := call{Request: r}
	c.bucket, c.key, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	var err error
	if c.body, err = io.ReadAll(io.LimitReader(r.Body, maxBody+1)); err != nil {
		return answer{}, refuse(http.StatusBadRequest, "IncompleteBody", "You did not provide the number of bytes specified by the Content-Length HTTP header.")
	}
	if refused := c.check(); refused != nil {
		return answer{}, refused
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.buckets[c.bucket]
	if b == nil {
		return answer{}, noSuchBucket
	}
	if refused := b.fault.refusal(r.Method); refused != nil {
		return answer{}, refused
	}
	return s.route(b, c)
}

func (c call) asksForLocation() bool {
	return c.Method == http.MethodGet && c.key == "" && c.URL.Query().Has("location")
}

func (s *Service) route(b *bucket, c call) (answer, *refusal) {
	switch query := c.URL.Query(); {
	case c.asksForLocation():
		return answer{status: http.StatusOK, document: struct {
			XMLName xml.Name `xml:"LocationConstraint"`
			Region  string   `xml:",chardata"`
		}{Region: Region}}, nil
	case c.key == "":
	case c.Method == http.MethodPost && query.Has("uploads"):
		return b.beginUpload(c), nil
	case query.Has("uploadId"):
		return s.continueUpload(b, c)
	case len(query) > 0 || c.Header.Get("Range") != "" || c.Header.Get("X-Amz-Copy-Source") != "":
	case c.Method == http.MethodPut:
		return answer{status: http.StatusOK, etag: etag(c.body)}, s.put(b, c, c.body)
	case c.Method == http.MethodGet || c.Method == http.MethodHead:
		data, found := b.objects[c.key]
		if !found {
			return answer{}, noSuchKey
		}
		return answer{status: http.StatusOK, etag: etag(data), body: data}, nil
	case c.Method == http.MethodDelete:
		if s.disk.remove(c.bucket, c.key) != nil {
			return answer{}, internalError
		}
		delete(b.objects, c.key)
		return answer{status: http.StatusNoContent}, nil
	}
	return answer{}, notImplemented
}

func (s *Service) put(b *bucket, c call, data []byte) *refusal {
	if s.disk.save(c.bucket, c.key, data) != nil {
		return internalError
	}
	b.objects[c.key] = data
	return nil
}
