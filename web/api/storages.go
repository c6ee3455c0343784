package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/storage"
)

// Storage is a folder in an S3 bucket. Its keys are never returned.
type Storage struct {
	Name     string `json:"name"`
	Endpoint string `json:"endpoint"`
	Region   string `json:"region,omitempty"`
	Bucket   string `json:"bucket"`
	Folder   string `json:"folder,omitempty"`
	StorageGrant
	Simulated bool      `json:"simulated"`
	Clusters  []string  `json:"clusters,omitempty" doc:"For admins: the clusters that refer to it"`
	Archives  []string  `json:"archives,omitempty" doc:"For admins: the deleted clusters that have snapshots in it"`
	CreatedAt time.Time `json:"createdAt"`
}

// NewStorage leaves required fields to the service, which reports every problem at once.
type NewStorage struct {
	Name     string `json:"name,omitempty" doc:"Required"`
	Endpoint string `json:"endpoint,omitempty" doc:"Required: the service's base URL, without the bucket"`
	Region   string `json:"region,omitempty" doc:"Left out, the service is asked"`
	Bucket   string `json:"bucket,omitempty" doc:"Required: a bucket that exists"`
	Folder   string `json:"folder,omitempty"`
	CA       string `json:"ca,omitempty" doc:"PEM certificates to trust for the endpoint"`
	StorageKeys
	Teams []string `json:"teams,omitempty" doc:"The teams that may store in it; left out, the default team"`
}

// StorageKeys must be allowed to write, read and delete objects.
type StorageKeys struct {
	AccessKey string `json:"accessKey,omitempty" doc:"Required"`
	SecretKey string `json:"secretKey,omitempty" doc:"Required"`
}

// StorageGrant says who may store in a storage.
type StorageGrant struct {
	Teams    []string `json:"teams,omitempty"`
	AllTeams bool     `json:"allTeams,omitempty"`
}

type storageKeysRequest struct {
	Named
	Body StorageKeys
}

type storageGrantRequest struct {
	Named
	Body StorageGrant
}

func (h *handlers) routeStorages() {
	op := func(id, method, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: "/storages" + path, Summary: summary}
	}
	route(h, op("list-storages", http.MethodGet, "", "List S3 storages"), func(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[Storage]], error) {
		all, err := h.service.Storages(ctx, actor)
		return paginate(all, in, func(s service.StorageInfo) string { return s.Name }, toStorage), err
	})
	route(h, op("get-storage", http.MethodGet, "/{name}", "Read an S3 storage"), func(ctx context.Context, actor service.Actor, in *Named) (*reply[Storage], error) {
		info, err := h.service.Storage(ctx, actor, in.Name)
		return &reply[Storage]{Body: toStorage(info)}, err
	})
	add := op("add-storage", http.MethodPost, "", "Check and add an S3 storage")
	add.DefaultStatus = http.StatusCreated
	route(h, add, h.addStorage)
	route(h, op("replace-storage-keys", http.MethodPut, "/{name}/keys", "Replace a storage's keys"), func(ctx context.Context, actor service.Actor, in *storageKeysRequest) (*struct{}, error) {
		return nil, h.service.ReplaceStorageKeys(ctx, actor, in.Name, storage.Keys(in.Body))
	})
	route(h, op("grant-storage", http.MethodPut, "/{name}/grant", "Say which teams may use a storage"), func(ctx context.Context, actor service.Actor, in *storageGrantRequest) (*struct{}, error) {
		return nil, h.service.GrantStorage(ctx, actor, in.Name, service.StorageGrant(in.Body))
	})
	route(h, op("remove-storage", http.MethodDelete, "/{name}", "Remove a storage that nothing refers to"), func(ctx context.Context, actor service.Actor, in *Named) (*struct{}, error) {
		return nil, h.service.RemoveStorage(ctx, actor, in.Name)
	})
}

func (h *handlers) addStorage(ctx context.Context, actor service.Actor, in *struct{ Body NewStorage }) (*reply[Storage], error) {
	body := in.Body
	info, err := h.service.AddStorage(ctx, actor, service.NewStorage{
		Name: body.Name, Endpoint: body.Endpoint, Region: body.Region, Bucket: body.Bucket, Folder: body.Folder, CA: body.CA,
		Keys: storage.Keys(body.StorageKeys), Teams: body.Teams,
	})
	return &reply[Storage]{Body: toStorage(info)}, err
}

func toStorage(s service.StorageInfo) Storage {
	return Storage{
		Name: s.Name, Endpoint: s.Endpoint, Region: s.Region, Bucket: s.Bucket, Folder: s.Folder,
		StorageGrant: StorageGrant{Teams: s.Teams, AllTeams: s.AllTeams},
		Simulated:    s.Simulated, Clusters: s.Clusters, Archives: s.Archives, CreatedAt: s.CreatedAt,
	}
}
