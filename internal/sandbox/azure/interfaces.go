package azure

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const (
	// reservation is how long an interface is kept for a machine that could not be made.
	reservation = 180 * time.Second
	// deleteAlong is the deleteOption that takes a part along with its machine. The default leaves it behind.
	deleteAlong = "Delete"
)

// nic refers to other resources by their keys.
type nic struct {
	Configuration              string
	Network, Subnet            string
	Firewall                   string
	Address, AddressOnDeletion string
	IP                         netip.Addr
	MAC                        string
	ReservedFor                string
	ReservedUntil              time.Time
}

func (n *nic) reserved() bool { return time.Now().Before(n.ReservedUntil) }

type interfaceProperties struct {
	provisioning
	Firewall       *link                               `json:"networkSecurityGroup,omitempty"`
	Configurations []document[configurationProperties] `json:"ipConfigurations"`
	MAC            string                              `json:"macAddress,omitempty"`
	Machine        *link                               `json:"virtualMachine,omitempty"`
}

type configurationProperties struct {
	Primary bool                         `json:"primary"`
	Method  string                       `json:"privateIPAllocationMethod"`
	IP      string                       `json:"privateIPAddress,omitempty"`
	Subnet  link                         `json:"subnet"`
	Address *document[addressProperties] `json:"publicIPAddress,omitempty"`
}

func interfaceKind() kind {
	attached := refuseWhileUsed(http.StatusBadRequest, "NicInUse")
	return kind{
		name: interfaceType, version: networkVersion, validName: namePattern(80), put: putInterface, show: showInterface,
		inUse: func(q *request, r *resource) *problem {
			if r.Interface.reserved() {
				return reservedForAnother(r)
			}
			return attached(q, r)
		},
	}
}

func reservedForAnother(r *resource) *problem {
	return invalid("NicReservedForAnotherVm", "%s is reserved for another virtual machine for 180 seconds.", r.Name)
}

func (r *resource) configurationID() string {
	return r.ID + "/ipConfigurations/" + r.Interface.Configuration
}

func putInterface(q *request, r *resource) (action, *problem) {
	body, bad := read[interfaceProperties](q, r)
	if bad != nil {
		return "", bad
	}
	asked := body.Properties.Configurations
	if len(asked) != 1 || asked[0].Name == "" || asked[0].Properties.Method != "Dynamic" {
		return "", invalid("NotSimulated", "An interface in the sandbox has one named IP configuration, with a dynamic address.")
	}
	serial := q.state.next()
	made := nic{MAC: fmt.Sprintf("00-0D-3A-%02X-%02X-%02X", byte(serial>>16), byte(serial>>8), byte(serial))}
	if r.Interface != nil {
		made = *r.Interface
	}
	made.Configuration, made.Firewall, made.Address = asked[0].Name, "", ""
	if wanted := body.Properties.Firewall; wanted != nil {
		firewall, bad := q.referenced(r, wanted.ID, firewallType)
		if bad != nil {
			return "", bad
		}
		made.Firewall = firewall.key()
	}
	if wanted := asked[0].Properties.Address; wanted != nil {
		public, bad := q.referenced(r, wanted.ID, addressType)
		if bad != nil {
			return "", bad
		}
		if slices.ContainsFunc(q.sub.usersOf(public), func(user *resource) bool { return user.key() != r.key() }) {
			return "", invalid("PublicIPAddressInUse", "%s is in use by another interface.", public.Name)
		}
		made.Address, made.AddressOnDeletion = public.key(), wanted.Properties.DeleteOption
	}
	if bad := q.join(r, &made, asked[0].Properties.Subnet.ID); bad != nil {
		return "", bad
	}
	r.Interface = &made
	return update, nil
}

// join gives an interface the lowest free address of a subnet, unless it has one there.
func (q *request) join(r *resource, made *nic, subnetID string) *problem {
	networkID, name, _ := strings.Cut(strings.ToLower(subnetID), "/subnets/")
	in, bad := q.referenced(r, networkID, networkType)
	if bad != nil {
		return bad
	}
	joined, exists := in.Network.subnet(name)
	if !exists {
		return invalid("InvalidResourceReference", "The subnet %s was not found.", subnetID)
	}
	if made.Network == in.key() && joined.Range.Contains(made.IP) {
		return nil
	}
	members := q.sub.usersOf(in)
	ip, free := standin.FreeAddress(joined.Range, 4, 1, func(ip netip.Addr) bool {
		return slices.ContainsFunc(members, func(member *resource) bool { return member.Interface.IP == ip })
	})
	if !free {
		return invalid("SubnetIsFull", "The subnet %s has no address left.", joined.Name)
	}
	made.Network, made.Subnet, made.IP = in.key(), joined.Name, ip
	return nil
}

func showInterface(q *request, r *resource) json.RawMessage {
	n := r.Interface
	configuration := configurationProperties{
		Primary: true, Method: "Dynamic", IP: n.IP.String(), Subnet: link{q.sub.Resources[n.Network].ID + "/subnets/" + n.Subnet},
	}
	if public := q.sub.Resources[n.Address]; public != nil {
		configuration.Address = &document[addressProperties]{ID: public.ID, Properties: addressProperties{DeleteOption: n.AddressOnDeletion}}
	}
	properties := interfaceProperties{
		provisioning:   provisioning{r.State},
		Configurations: []document[configurationProperties]{{ID: r.configurationID(), Name: n.Configuration, Properties: configuration}},
	}
	if firewall := q.sub.Resources[n.Firewall]; firewall != nil {
		properties.Firewall = &link{firewall.ID}
	}
	for _, vm := range q.sub.usersOf(r) {
		properties.Machine, properties.MAC = &link{vm.ID}, n.MAC
	}
	return encode(documentOf(r, properties))
}
