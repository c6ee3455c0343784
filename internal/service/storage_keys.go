package service

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	// SandboxStorage is the name of the simulated storage.
	SandboxStorage = "sandbox"

	storageTimeout  = 30 * time.Second
	maxKeyLength    = 256
	maxFolderLength = 200
)

var (
	bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
	regionName = regexp.MustCompile(`^[A-Za-z0-9_-]{0,63}$`)
	folderName = regexp.MustCompile(`^([\w-][\w.-]*(/[\w-][\w.-]*)*)?$`)
)

// NewStorage is a request to add a storage.
type NewStorage struct {
	Name, Endpoint, Region, Bucket, Folder, CA string
	Keys                                       storage.Keys
	// Teams are those that may use it. Nil means the default team.
	Teams []string
}

// AddStorage writes, reads and deletes an object in the bucket, and stores the keys sealed.
func (s *Service) AddStorage(ctx context.Context, actor Actor, request NewStorage) (StorageInfo, error) {
	const action = "storage.add"
	if err := s.requireAdmin(actor, action, request.Name); err != nil {
		return StorageInfo{}, err
	}
	if request.Teams == nil {
		request.Teams = []string{cluster.DefaultTeam}
	}
	place, keys := request.storage(), trimKeys(request.Keys)
	if err := slices.Concat(checkPlace(place), checkKeys(keys), s.checkTeams(place.Teams)).Err(); err != nil {
		return StorageInfo{}, err
	}
	if err := verifyStorage(ctx, place, keys); err != nil {
		return StorageInfo{}, err
	}
	if err := s.store.CreateStorage(place, &keys); errors.Is(err, store.ErrExists) {
		return StorageInfo{}, refuse(Conflict, "A storage is already named %s.", place.Name)
	} else if err != nil {
		return StorageInfo{}, err
	}
	s.record(actor, audit.Entry{Action: action, Target: place.Name, Detail: fmt.Sprintf("%s at %s, for: %s", place.URL(""), place.Endpoint, strings.Join(place.Teams, ", "))})
	return StorageInfo{Storage: *place}, nil
}

// ReplaceStorageKeys gives a storage new keys, once they have been checked.
func (s *Service) ReplaceStorageKeys(ctx context.Context, actor Actor, name string, keys storage.Keys) error {
	const action = "storage.replace-keys"
	if err := s.requireAdmin(actor, action, name); err != nil {
		return err
	}
	place, err := s.store.Storage(name)
	if err != nil {
		return missing(err, "storage", name)
	}
	keys = trimKeys(keys)
	if err := checkKeys(keys).Err(); err != nil {
		return err
	}
	if err := verifyStorage(ctx, place, keys); err != nil {
		return err
	}
	if err := s.store.ReplaceStorageKeys(name, &keys); err != nil {
		return missing(err, "storage", name)
	}
	s.record(actor, audit.Entry{Action: action, Target: name})
	return nil
}

func (r NewStorage) storage() *storage.Storage {
	endpoint := strings.TrimRight(strings.TrimSpace(r.Endpoint), "/")
	if scheme, rest, found := strings.Cut(endpoint, "://"); found {
		endpoint = strings.ToLower(scheme) + "://" + rest
	} else if endpoint != "" {
		endpoint = "https://" + endpoint // Providers list their endpoints as bare hosts.
	}
	return &storage.Storage{
		Name: strings.TrimSpace(r.Name), Endpoint: endpoint, Region: strings.TrimSpace(r.Region), Bucket: strings.ToLower(strings.TrimSpace(r.Bucket)),
		Folder: strings.Trim(strings.TrimSpace(r.Folder), "/"), CA: strings.TrimSpace(r.CA), CreatedAt: now(),
		Teams: slices.Compact(slices.Sorted(slices.Values(r.Teams))),
	}
}

func trimKeys(keys storage.Keys) storage.Keys {
	return storage.Keys{AccessKey: strings.TrimSpace(keys.AccessKey), SecretKey: strings.TrimSpace(keys.SecretKey)}
}

func checkPlace(place *storage.Storage) cluster.Problems {
	var ps cluster.Problems
	if cluster.CheckName(&ps, "name", place.Name) && (place.Name == "new" || place.Name == cluster.NoStorage) {
		ps.Addf("name", "%q is reserved. Choose another name.", place.Name)
	}
	if parsed, err := url.Parse(place.Endpoint); place.Endpoint == "" {
		ps.Addf("endpoint", "Give the service's address, such as https://fsn1.your-objectstorage.com.")
	} else if err == nil && parsed.User == nil && parsed.Path != "" {
		ps.Addf("endpoint", "Leave the path out. The bucket and the folder have fields of their own.")
	} else {
		checkURL(&ps, "endpoint", place.Endpoint)
	}
	if !regionName.MatchString(place.Region) {
		ps.Addf("region", "A region has letters, digits and hyphens, such as eu-central-1.")
	}
	if !bucketName.MatchString(place.Bucket) {
		ps.Addf("bucket", "Give the name of a bucket that exists: 3 to 63 letters, digits, dots and hyphens.")
	}
	if !folderName.MatchString(place.Folder) || len(place.Folder) > maxFolderLength {
		ps.Addf("folder", "Use up to %d letters, digits, dots, hyphens and underscores, with / between the parts.", maxFolderLength)
	}
	if _, err := (&cloud.Account{CA: place.CA}).TLSConfig(); err != nil || strings.Contains(place.CA, "PRIVATE KEY") {
		ps.Addf("ca", "Give only certificates, in PEM form, each starting with -----BEGIN CERTIFICATE-----.")
	}
	return ps
}

func checkKeys(keys storage.Keys) cluster.Problems {
	var ps cluster.Problems
	check := func(setting storage.Setting, what, key string) {
		if key == "" {
			ps.Addf(string(setting), "Give the %s.", what)
		} else if len(key) > maxKeyLength || !printable.MatchString(key) {
			ps.Addf(string(setting), "This is too long, or holds a space or a character that no key has. Copy it again.")
		}
	}
	check(storage.AccessKeySetting, "access key", keys.AccessKey)
	check(storage.SecretKeySetting, "secret key", keys.SecretKey)
	return ps
}

func verifyStorage(ctx context.Context, place *storage.Storage, keys storage.Keys) error {
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	bucket, err := storage.Open(*place, keys)
	if err == nil {
		defer bucket.Close()
		err = bucket.Verify(ctx)
	}
	if err == nil {
		return nil
	}
	setting := storage.EndpointSetting
	if failure, ok := errors.AsType[*storage.Error](err); ok {
		setting = failure.Setting
	}
	return problem(string(setting), "The check failed: %v.", err)
}

// EnsureSandboxStorage adds the simulated storage, or points it at the sandbox's present address.
func EnsureSandboxStorage(db *store.Store, request NewStorage) error {
	request.Name = SandboxStorage
	place := request.storage()
	place.Simulated, place.AllTeams = true, true
	if err := db.CreateStorage(place, &request.Keys); !errors.Is(err, store.ErrExists) {
		return err
	}
	_, err := db.UpdateStorage(SandboxStorage, func(existing *storage.Storage) error {
		if !existing.Simulated {
			return fmt.Errorf("a real storage is named %s: remove it, or start without --sandbox", SandboxStorage)
		}
		existing.Endpoint = place.Endpoint
		return nil
	})
	return err
}
