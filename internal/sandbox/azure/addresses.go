package azure

import (
	"encoding/json"
	"net/http"
	"net/netip"
)

type address struct {
	IP netip.Addr
}

type addressProperties struct {
	provisioning
	Method       string `json:"publicIPAllocationMethod,omitempty"`
	Version      string `json:"publicIPAddressVersion,omitempty"`
	IP           string `json:"ipAddress,omitempty"`
	User         *link  `json:"ipConfiguration,omitempty"`
	DeleteOption string `json:"deleteOption,omitempty"`
}

func addressKind() kind {
	return kind{
		name: addressType, version: networkVersion, validName: namePattern(80), put: putAddress, show: showAddress,
		inUse: refuseWhileUsed(http.StatusBadRequest, "PublicIPAddressCannotBeDeleted"),
	}
}

func putAddress(q *request, r *resource) (action, *problem) {
	body, bad := read[addressProperties](q, r)
	switch {
	case bad != nil:
		return "", bad
	case body.SKU == nil || body.SKU.Name != "Standard":
		return "", invalid("IPv4BasicSkuPublicIpCountLimitReached", "Public addresses of the Basic SKU have been retired.")
	case body.Properties.Method != "Static":
		return "", invalid("StandardSkuPublicIPAddressesMustHaveStaticAllocation", "A public address of the Standard SKU must be static.")
	case body.Properties.Version != "" && body.Properties.Version != "IPv4":
		return "", invalid("NotSimulated", "The sandbox has only IPv4 addresses.")
	case r.Address != nil:
		return update, nil
	}
	taken := map[netip.Addr]bool{}
	for _, sub := range q.state.Subscriptions {
		for _, other := range sub.Resources {
			if other.Address != nil {
				taken[other.Address.IP] = true
			}
		}
	}
	ip, free := q.Site.FreePublic(func(ip netip.Addr) bool { return taken[ip] })
	if !free {
		return "", invalid("PublicIPCountLimitReached", "No more public addresses can be made in this region.")
	}
	r.Address = &address{ip}
	return update, nil
}

func showAddress(q *request, r *resource) json.RawMessage {
	shown := documentOf(r, addressProperties{provisioning: provisioning{r.State}, Method: "Static", Version: "IPv4"})
	if shown.SKU = (&tier{"Standard"}); r.State != updating {
		shown.Properties.IP = r.Address.IP.String()
	}
	for _, user := range q.sub.usersOf(r) {
		shown.Properties.User = &link{user.configurationID()}
	}
	return encode(shown)
}
