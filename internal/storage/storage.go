// Package storage keeps snapshots in S3 buckets. It is the only user of minio-go.
package storage

import (
	"slices"
	"time"
)

// Storage is a folder in an S3 bucket. Its keys are kept apart.
type Storage struct {
	Name string `json:"name"`
	// Endpoint is the service's base URL, without the bucket.
	Endpoint string `json:"endpoint"`
	// Region is asked of the service if it is empty.
	Region string `json:"region,omitempty"`
	Bucket string `json:"bucket"`
	// Folder has no slash at either end. Empty is the top of the bucket.
	Folder string `json:"folder,omitempty"`
	// CA holds PEM certificates that k3yard also trusts for the endpoint.
	CA string `json:"ca,omitempty"`
	// Teams may store in it. AllTeams stands for every team, present and future.
	Teams    []string `json:"teams,omitempty"`
	AllTeams bool     `json:"allTeams,omitempty"`
	// Simulated only labels the storage for people. Nothing acts on it.
	Simulated bool      `json:"simulated,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// Keys open a bucket. They are the only credentials that are ever tried.
type Keys struct {
	AccessKey string `json:"accessKey"`
	SecretKey string `json:"secretKey"`
}

// GrantedTo reports whether a team may store in it.
func (s Storage) GrantedTo(team string) bool { return s.AllTeams || slices.Contains(s.Teams, team) }

// Object is the full name in the bucket of a key, which is relative to the folder.
func (s Storage) Object(key string) string {
	if s.Folder == "" {
		return key
	}
	return s.Folder + "/" + key
}

// URL names an object as S3 tools do.
func (s Storage) URL(key string) string { return "s3://" + s.Bucket + "/" + s.Object(key) }
