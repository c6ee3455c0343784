package rancher

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	versionAnnotation = "rancher.io/imported-cluster-version-management"
	// pageSize is less than any client asks for, so that each has to follow the links.
	pageSize = 2
	// defaultTokenDelay is how long after an import a controller has made its first token.
	defaultTokenDelay = 200 * time.Millisecond
)

// Cluster is an entry in Rancher.
type Cluster struct {
	ID, Name    string
	Annotations map[string]string
	Created     time.Time
	// Tokens let an agent connect. The first is default-token.
	Tokens []string
	// Contacted says that an agent has connected at some time.
	Contacted, Removing bool
}

// ManagesVersion reports whether Rancher would upgrade the cluster's nodes.
func (c *Cluster) ManagesVersion() bool { return c.Annotations[versionAnnotation] != "false" }

// Local is the entry that every Rancher has for the cluster that it runs on.
func Local() *Cluster { return &Cluster{ID: "local", Name: "local", Contacted: true} }

func (state *State) cluster(id string) *Cluster {
	if i := slices.IndexFunc(state.Clusters, func(c *Cluster) bool { return c.ID == id }); i >= 0 {
		return state.Clusters[i]
	}
	return nil
}

func (state *State) drop(id string) {
	state.Clusters = slices.DeleteFunc(state.Clusters, func(c *Cluster) bool { return c.ID == id })
}

type clusterResource struct {
	ID          string            `json:"id"`
	Type        string            `json:"type"`
	Name        string            `json:"name"`
	Annotations map[string]string `json:"annotations"`
	State       string            `json:"state"`
	Message     string            `json:"transitioningMessage"`
}

func (s *Server) present(c *Cluster) clusterResource {
	shown := clusterResource{ID: c.ID, Type: "cluster", Name: c.Name, Annotations: c.Annotations, State: "pending"}
	switch {
	case c.Removing:
		shown.State = "removing"
	case s.agents[c.ID] != nil || c.ID == "local":
		shown.State = "active"
	case c.Contacted:
		shown.State, shown.Message = "unavailable", "Cluster agent is not connected"
	}
	return shown
}

type collection[T any] struct {
	Type       string `json:"type"`
	Data       []T    `json:"data"`
	Pagination struct {
		Next string `json:"next,omitempty"`
	} `json:"pagination"`
}

var errNoCluster = refuse(http.StatusNotFound, "NotFound", "clusters.management.cattle.io not found")

func (s *Server) listClusters(state *State, r *http.Request) reply {
	page := collection[clusterResource]{Type: "collection", Data: []clusterResource{}}
	from := max(0, slices.Index(state.Clusters, state.cluster(r.FormValue("marker"))))
	for i, c := range state.Clusters[from:] {
		if i == pageSize {
			page.Pagination.Next = "https://" + r.Host + "/v3/clusters?limit=" + strconv.Itoa(pageSize) + "&marker=" + c.ID
			break
		}
		page.Data = append(page.Data, s.present(c))
	}
	return answer(http.StatusOK, page)
}

func (s *Server) getCluster(state *State, r *http.Request) reply {
	if c := state.cluster(r.PathValue("id")); c != nil {
		return answer(http.StatusOK, s.present(c))
	}
	return errNoCluster
}

func (s *Server) importCluster(state *State, r *http.Request) reply {
	var in struct {
		Type, Name, Description string
		Annotations, Labels     map[string]string
	}
	if err := decode(r, &in); err != nil {
		return invalid("%v", err)
	} else if in.Type != "cluster" || in.Name == "" {
		return refuse(http.StatusUnprocessableEntity, "MissingRequired", "type and name")
	} else if slices.ContainsFunc(state.Clusters, func(c *Cluster) bool { return !c.Removing && strings.EqualFold(c.Name, in.Name) }) {
		return refuse(http.StatusUnprocessableEntity, "NotUnique", "")
	}
	c := &Cluster{ID: "c-" + randomName(5), Name: in.Name, Annotations: in.Annotations, Created: time.Now(), Tokens: []string{randomName(54)}}
	state.Clusters = append(state.Clusters, c)
	made := answer(http.StatusCreated, s.present(c))
	made.first, s.afterImport = s.afterImport, nil
	return made
}

// deleteCluster keeps an entry until its agent, if that is connected, has tidied up.
func (s *Server) deleteCluster(state *State, r *http.Request) reply {
	c := state.cluster(r.PathValue("id"))
	switch {
	case c == nil:
		return errNoCluster
	case c.ID == "local":
		return refuse(http.StatusForbidden, "PermissionDenied", "cannot delete the local cluster")
	case s.agents[c.ID] == nil:
		state.drop(c.ID)
	case !c.Removing:
		close(s.agents[c.ID])
	}
	c.Removing = true
	return answer(http.StatusOK, s.present(c))
}

type tokenResource struct {
	ID          string `json:"id"`
	Type        string `json:"type"`
	ClusterID   string `json:"clusterId"`
	ManifestURL string `json:"manifestUrl"`
}

// presentToken gives no manifest until the server URL is set.
func (state *State) presentToken(c *Cluster, index int) tokenResource {
	shown := tokenResource{ID: c.ID + ":default-token", Type: "clusterRegistrationToken", ClusterID: c.ID}
	if index > 0 {
		shown.ID = c.ID + ":crt-" + strconv.Itoa(index)
	}
	if state.ServerURL != "" {
		shown.ManifestURL = state.ServerURL + "/v3/import/" + c.Tokens[index] + "_" + c.ID + ".yaml"
	}
	return shown
}

func listRegistrationTokens(state *State, r *http.Request) reply {
	page := collection[tokenResource]{Type: "collection", Data: []tokenResource{}}
	for _, c := range state.Clusters {
		for i := range c.Tokens {
			if id := r.FormValue("clusterId"); (id == "" || id == c.ID) && (i > 0 || time.Since(c.Created) > defaultTokenDelay) {
				page.Data = append(page.Data, state.presentToken(c, i))
			}
		}
	}
	return answer(http.StatusOK, page)
}

func addRegistrationToken(state *State, r *http.Request) reply {
	var in struct{ Type, ClusterID string }
	if err := decode(r, &in); err != nil || in.Type != "clusterRegistrationToken" {
		return invalid("this is no clusterRegistrationToken")
	}
	c := state.cluster(in.ClusterID)
	if c == nil {
		return errNoCluster
	}
	c.Tokens = append(c.Tokens, randomName(54))
	made := state.presentToken(c, len(c.Tokens)-1)
	made.ManifestURL = "" // a controller fills it in
	return answer(http.StatusCreated, made)
}
