package s3

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
)

// ControlPath is where buckets are made, listed and broken, without keys.
const ControlPath = "/_sandbox/s3/"

// Fault is what is wrong with a bucket, until another is set.
type Fault string

// The faults.
const (
	Healthy Fault = "none"
	// Down answers every request with 503.
	Down Fault = "down"
	// ReadOnly denies whatever would change the bucket.
	ReadOnly Fault = "read-only"
	// NoDelete denies only deleting.
	NoDelete Fault = "no-delete"
)

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)

func (f Fault) refusal(method string) *refusal {
	switch {
	case f == Down:
		return refuse(http.StatusServiceUnavailable, "ServiceUnavailable", "Service is unable to handle request.")
	case f == ReadOnly && method != http.MethodGet && method != http.MethodHead, f == NoDelete && method == http.MethodDelete:
		return accessDenied
	}
	return nil
}

// CreateBucket makes a bucket, unless it exists.
func (s *Service) CreateBucket(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !bucketName.MatchString(name) {
		return fmt.Errorf("%q cannot name a bucket", name)
	}
	if s.buckets[name] == nil {
		s.buckets[name] = &bucket{objects: map[string][]byte{}, uploads: map[string]*upload{}}
	}
	return s.disk.create(name)
}

func (s *Service) with(name string, use func(*bucket) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buckets[name] == nil {
		return fmt.Errorf("there is no bucket %q", name)
	}
	return use(s.buckets[name])
}

// Contents is what a bucket holds.
type Contents struct {
	Keys []string `json:"keys"`
	// Uploads counts the multipart uploads that were neither completed nor aborted.
	Uploads int `json:"uploads"`
}

// Contents lists a bucket.
func (s *Service) Contents(name string) (c Contents, err error) {
	err = s.with(name, func(b *bucket) error {
		c = Contents{Keys: slices.Sorted(maps.Keys(b.objects)), Uploads: len(b.uploads)}
		return nil
	})
	return c, err
}

// SetFault breaks or heals a bucket.
func (s *Service) SetFault(name string, fault Fault) error {
	if known := []Fault{Healthy, Down, ReadOnly, NoDelete}; !slices.Contains(known, fault) {
		return fmt.Errorf("%q is none of the faults %v", fault, known)
	}
	return s.with(name, func(b *bucket) error {
		b.fault = fault
		return nil
	})
}

// Corrupt flips the byte in the middle of an object. A second call mends it.
func (s *Service) Corrupt(name, key string) error {
	return s.with(name, func(b *bucket) error {
		data := slices.Clone(b.objects[key])
		if len(data) == 0 {
			return fmt.Errorf("there is no object %q with content", key)
		}
		data[len(data)/2] ^= 0xff
		b.objects[key] = data
		return s.disk.save(name, key, data)
	})
}

// ControlHandler serves the same under ControlPath.
func (s *Service) ControlHandler() http.Handler {
	mux := http.NewServeMux()
	handle := func(method, path string, act func(r *http.Request, bucket string) error) {
		mux.HandleFunc(method+" "+ControlPath+"{bucket}"+path, func(w http.ResponseWriter, r *http.Request) {
			var contents Contents
			err := act(r, r.PathValue("bucket"))
			if err == nil {
				contents, err = s.Contents(r.PathValue("bucket"))
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(contents)
		})
	}
	handle(http.MethodGet, "", func(*http.Request, string) error { return nil })
	handle(http.MethodPut, "", func(_ *http.Request, bucket string) error { return s.CreateBucket(bucket) })
	handle(http.MethodPut, "/fault/{fault}", func(r *http.Request, bucket string) error { return s.SetFault(bucket, Fault(r.PathValue("fault"))) })
	handle(http.MethodPost, "/corrupt/{key...}", func(r *http.Request, bucket string) error { return s.Corrupt(bucket, r.PathValue("key")) })
	return mux
}
