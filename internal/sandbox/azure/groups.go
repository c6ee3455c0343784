package azure

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var groupName = regexp.MustCompile(`^[-\w.()]{0,89}[-\w()]$`)

type group struct {
	Name, Region string
	Tags         tags
	State        string
	// Locked keeps it and all that it holds from being deleted.
	Locked bool
}

type provisioning struct {
	State string `json:"provisioningState,omitempty"`
}

func noGroup(name string) *problem {
	return fail(http.StatusNotFound, "ResourceGroupNotFound", "Resource group '%s' could not be found.", name)
}

func groupGoing(g *group) *problem {
	return fail(http.StatusConflict, "ResourceGroupBeingDeleted", "The resource group '%s' is being deleted.", g.Name)
}

func locked(g *group) *problem {
	return fail(http.StatusConflict, "ScopeLocked", "Nothing can be deleted in '%s' while it is locked.", g.Name)
}

func (q *request) showGroup(g *group) json.RawMessage {
	return encode(document[provisioning]{
		ID: q.sub.groupID(g.Name), Name: g.Name, Type: "Microsoft.Resources/" + Groups, Location: g.Region, Tags: g.Tags, Properties: provisioning{g.State},
	})
}

func (q *request) listGroups() reply {
	return page(q, slices.Collect(maps.Values(q.sub.Groups)), func(g *group) string { return strings.ToLower(g.Name) }, q.showGroup)
}

// listEverything shows only what all types have, in one group or in all.
func (q *request) listEverything(in *group) reply {
	return page(q, q.sub.where(func(r *resource) bool { return in == nil || r.Group == in.Name }), (*resource).key,
		func(r *resource) json.RawMessage { return encode(documentOf[*provisioning](r, nil)) })
}

func (q *request) onGroup(name string) reply {
	switch g := q.sub.Groups[strings.ToLower(name)]; {
	case q.method == http.MethodPut:
		return q.putGroup(name, g)
	case g == nil:
		return noGroup(name).reply()
	case q.method == http.MethodGet:
		return respond(http.StatusOK, q.showGroup(g))
	case q.method != http.MethodDelete:
		return q.unserved()
	case g.Locked:
		return locked(g).reply()
	default:
		g.State = deleting
		return q.pointTo(empty(http.StatusAccepted), q.beginOn(removeGroup, strings.ToLower(name)))
	}
}

func (q *request) putGroup(name string, g *group) reply {
	var body document[provisioning]
	bad := decode(q, &body)
	if bad = cmp.Or(bad, checkTags(body.Tags)); bad != nil {
		return bad.reply()
	}
	in, known := findRegion(body.Location)
	switch {
	case !groupName.MatchString(name):
		return invalid("InvalidResourceGroup", "The resource group name '%s' is invalid.", name).reply()
	case !known:
		return invalid("LocationNotAvailableForResourceGroup", "The location '%s' is not available for resource groups.", body.Location).reply()
	case g == nil:
		g = &group{Name: name, Region: in.name, Tags: body.Tags, State: succeeded}
		q.sub.Groups[strings.ToLower(name)] = g
		return respond(http.StatusCreated, q.showGroup(g))
	case g.State == deleting:
		return groupGoing(g).reply()
	case g.Region != in.name:
		return fail(http.StatusConflict, "InvalidResourceGroupLocation", "The resource group already exists in the location '%s'.", g.Region).reply()
	}
	g.Tags = body.Tags
	return respond(http.StatusOK, q.showGroup(g))
}

// endGroupRemoval takes along everything in the group, whoever made it, unless something outside uses it.
func endGroupRemoval(_ *Cloud, sub *subscription, op *operation) *problem {
	g := sub.Groups[op.Target]
	if g == nil || g.State != deleting {
		return nil
	}
	inside := func(key string) bool { return sub.Resources[key] != nil && sub.Resources[key].Group == g.Name }
	if user := sub.first(func(r *resource) bool { return r.Group != g.Name && slices.ContainsFunc(r.uses(), inside) }); user != nil {
		g.State = succeeded
		return &problem{Code: "ResourceGroupDeletionBlocked", Message: user.ID + " uses a resource of the group."}
	}
	maps.DeleteFunc(sub.Resources, func(key string, _ *resource) bool { return inside(key) })
	delete(sub.Groups, op.Target)
	return nil
}

// uses has the keys of what a resource refers to.
func (r *resource) uses() []string {
	switch {
	case r.Interface != nil:
		return []string{r.Interface.Network, r.Interface.Firewall, r.Interface.Address}
	case r.Machine != nil:
		return []string{r.Machine.Interface, r.Machine.Disk}
	}
	return nil
}

func (sub *subscription) usersOf(used *resource) []*resource {
	key := used.key()
	return sub.where(func(r *resource) bool { return slices.Contains(r.uses(), key) })
}

// refuseWhileUsed is a kind's inUse.
func refuseWhileUsed(status int, code string) func(*request, *resource) *problem {
	return func(q *request, r *resource) *problem {
		if users := q.sub.usersOf(r); len(users) > 0 {
			return fail(status, code, "%s is in use by %s.", r.Name, users[0].ID)
		}
		return nil
	}
}

// AddStorageAccount puts something into a group, as a person might, of a type that is not simulated otherwise.
func (c *Cloud) AddStorageAccount(project, groupName, name string) error {
	const storageType = "Microsoft.Storage/storageAccounts"
	return c.changeGroup(project, groupName, func(sub *subscription, g *group) {
		r := &resource{ID: sub.resourceID(g.Name, storageType, name), Type: storageType, Group: g.Name, Name: name, Region: g.Region, State: succeeded}
		sub.Resources[r.key()] = r
	})
}

// SetLock puts a lock against deletion on a group, or lifts it.
func (c *Cloud) SetLock(project, groupName string, on bool) error {
	return c.changeGroup(project, groupName, func(_ *subscription, g *group) { g.Locked = on })
}

func (c *Cloud) changeGroup(project, name string, change func(*subscription, *group)) error {
	missing := fmt.Errorf("the subscription %s has no resource group %s", project, name)
	err := c.Change(func() {
		if sub := c.state.Subscriptions[project]; sub != nil && sub.Groups[strings.ToLower(name)] != nil {
			change(sub, sub.Groups[strings.ToLower(name)])
			missing = nil
		}
	})
	return errors.Join(err, missing)
}
