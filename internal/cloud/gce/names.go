package gce

import (
	"path"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
)

// scopedID is the id of a resource that is found only by way of its zone, region or network.
// A network's id is its name, by which everything refers to it, and which never changes.
func scopedID(scope, name string) string { return scope + ":" + name }

func splitID(id string) (scope, name string) {
	scope, name, _ = strings.Cut(id, ":")
	return scope, name
}

// networkID keeps the project in the id of a network that another project shares, so that it is taken for none of this one's.
func networkID(networkURL, userURL string) string {
	if host := projectOf(networkURL); host != projectOf(userURL) {
		return host + "/" + path.Base(networkURL)
	}
	return path.Base(networkURL)
}

func projectOf(url string) string {
	_, rest, _ := strings.Cut(url, "projects/")
	project, _, _ := strings.Cut(rest, "/")
	return project
}

func networkPath(name string) string { return "global/networks/" + name }

// ownerMark starts the description of a resource that takes no labels.
func ownerMark(owner string) string { return cloud.OwnerLabel + "=" + owner }

func markedOwner(description string) string {
	mark, _, _ := strings.Cut(description, " ")
	if owner, marked := strings.CutPrefix(mark, ownerMark("")); marked {
		return owner
	}
	return ""
}
