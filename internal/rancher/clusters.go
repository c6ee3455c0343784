package rancher

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const (
	// ownerAnnotation holds the id of the k3yard cluster that an entry stands for. A name proves nothing.
	ownerAnnotation = "k3yard/cluster"
	// versionAnnotation, unless it is false, has Rancher upgrade the nodes too.
	versionAnnotation = "rancher.io/imported-cluster-version-management"

	clustersPath = "/v3/clusters"
	tokensPath   = "/v3/clusterregistrationtokens"
	maxPages     = 100
)

var idPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

// ErrNoManifest says that Rancher has yet to make the agent's manifest.
var ErrNoManifest = errors.New("there is no manifest for the agent yet")

// Cluster is an entry in Rancher.
type Cluster struct {
	ID, State string
	// Message says why it is not active, if Rancher does.
	Message string
}

// Active reports whether Rancher is connected to the cluster.
func (c Cluster) Active() bool { return c.State == "active" }

// Removing reports whether the entry is on its way out.
func (c Cluster) Removing() bool { return c.State == "removing" }

type entry struct {
	ID          string            `json:"id,omitempty"`
	Type        string            `json:"type"`
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Annotations map[string]string `json:"annotations"`
	State       string            `json:"state,omitempty"`
	Message     string            `json:"transitioningMessage,omitempty"`
}

func (e entry) belongsTo(owner string) bool {
	return e.Annotations[ownerAnnotation] == owner && idPattern.MatchString(e.ID)
}

func (c *Client) describe(e entry) Cluster {
	return Cluster{ID: e.ID, State: c.quote(e.State), Message: c.quote(e.Message)}
}

// Find gives the entry of a k3yard cluster, or ErrNotFound. likelyID may be empty, and only saves a listing.
func (c *Client) Find(ctx context.Context, owner, likelyID string) (Cluster, error) {
	if likelyID != "" {
		var e entry
		// A user without rights over all clusters is forbidden one that is gone.
		err := c.call(ctx, http.MethodGet, clustersPath+"/"+likelyID, nil, &e)
		if err != nil && !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrForbidden) {
			return Cluster{}, fmt.Errorf("read the cluster: %w", err)
		} else if err == nil && e.belongsTo(owner) {
			return c.describe(e), nil
		}
	}
	path := clustersPath + "?limit=100"
	for range maxPages {
		var page struct {
			Type       string
			Data       []entry
			Pagination struct{ Next string }
		}
		if err := c.call(ctx, http.MethodGet, path, nil, &page); errors.Is(err, ErrNotFound) || err == nil && page.Type != "collection" {
			return Cluster{}, errors.New("list the clusters: the answer is no list")
		} else if err != nil {
			return Cluster{}, fmt.Errorf("list the clusters: %w", err)
		}
		for _, e := range page.Data {
			if e.belongsTo(owner) {
				return c.describe(e), nil
			}
		}
		if page.Pagination.Next == "" {
			return Cluster{}, ErrNotFound
		}
		path = pathOf(page.Pagination.Next)
	}
	return Cluster{}, fmt.Errorf("list the clusters: there are more than %d pages", maxPages)
}

// pathOf drops the host of a link, which may not be the one that was verified.
func pathOf(link string) string {
	parsed, err := url.Parse(link)
	if err != nil {
		return ""
	}
	return parsed.RequestURI()
}

// Import adds an entry for a k3yard cluster, whose upgrades stay k3yard's. Rancher refuses a second one of that name.
func (c *Client) Import(ctx context.Context, owner, name string) (Cluster, error) {
	wanted := entry{Type: "cluster", Name: name, Description: "Run by k3yard", Annotations: map[string]string{ownerAnnotation: owner, versionAnnotation: "false"}}
	var made entry
	if err := c.call(ctx, http.MethodPost, clustersPath, wanted, &made); err != nil {
		return Cluster{}, fmt.Errorf("import the cluster: %w", err)
	} else if !made.belongsTo(owner) {
		return Cluster{}, errors.New("import the cluster: the answer is not its entry")
	}
	return c.describe(made), nil
}

// Remove deletes an entry that Find has given. One that is gone counts as removed.
func (c *Client) Remove(ctx context.Context, found Cluster) error {
	if err := c.call(ctx, http.MethodDelete, clustersPath+"/"+found.ID, nil, nil); err != nil && !errors.Is(err, ErrNotFound) {
		return fmt.Errorf("remove the cluster: %w", err)
	}
	return nil
}

type registrationToken struct {
	Type        string `json:"type"`
	ClusterID   string `json:"clusterId"`
	ManifestURL string `json:"manifestUrl,omitempty"`
}

// Manifest gives the objects of an entry's agent, which hold its token. After ErrNoManifest, ask again.
func (c *Client) Manifest(ctx context.Context, found Cluster) ([]byte, error) {
	var tokens struct{ Data []registrationToken }
	if err := c.call(ctx, http.MethodGet, tokensPath+"?clusterId="+found.ID, nil, &tokens); err != nil {
		return nil, fmt.Errorf("list the registration tokens: %w", err)
	}
	for _, token := range tokens.Data {
		if path := pathOf(token.ManifestURL); token.ClusterID == found.ID && strings.HasPrefix(path, "/v3/import/") {
			manifest, err := c.send(ctx, http.MethodGet, path, nil)
			if err != nil {
				return nil, fmt.Errorf("fetch the agent's manifest: %w", err)
			}
			return manifest, nil
		}
	}
	if len(tokens.Data) == 0 {
		// The rights over a new entry take a moment to arrive.
		err := c.call(ctx, http.MethodPost, tokensPath, registrationToken{Type: "clusterRegistrationToken", ClusterID: found.ID}, nil)
		if err != nil && !errors.Is(err, ErrForbidden) {
			return nil, fmt.Errorf("make a registration token: %w", err)
		}
	}
	return nil, ErrNoManifest
}
