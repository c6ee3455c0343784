package cluster

// autoscaledSuffixLength is the length of the hexadecimal number with which the autoscaler ends a machine's name.
const autoscaledSuffixLength = 16

func (s *Spec) validateAutoscale(ps *Problems, group Group) {
	path := group.Path + ".autoscale"
	switch {
	case !group.Autoscale.On():
		return
	case group.Role != RoleWorker:
		ps.refuse(true, path, "Only a pool can autoscale.")
		return
	case !s.Can().Controllers && !s.Can().Inventory:
		ps.Addf(path, "The autoscaler orders machines from Hetzner Cloud, and not from %s. Give a count.", s.Can().Title)
		return
	case !s.Can().Controllers:
		ps.Addf(path, "The autoscaler orders machines from Hetzner Cloud, and cannot add existing hosts. Give a count.")
		return
	case !s.Addons.CloudController.On():
		ps.Addf(path, "The autoscaler tells which machine a node is by the cloud controller. %s, or give a count.", switchOnController)
	case s.ControlPlane.Size() > 1 && !s.HasBalancer():
		ps.Addf(path, "An autoscaled machine joins by itself, through an address that does not change. Give the API a load balancer, or the pool a count.")
	}
	group.Autoscale.validate(ps, path)
	ps.refuse(group.Count != nil, group.Path+".count", "The autoscaler decides how many nodes this pool has.")
	ps.refuse(group.PlacementGroup != "", group.Path+".placementGroup", "The autoscaler's machines are in no placement group.")
	if count := len(group.ServerTypes); count > 1 {
		ps.Addf(group.Path+".serverTypes", "The autoscaler orders one server type for a pool, not %d. Keep one, and add a pool for each other.", count)
	}
	if count := len(group.Locations); count > 1 {
		ps.Addf(group.Path+".locations", "The autoscaler orders a pool's machines in one location, not %d. Keep one, and add a pool for each other.", count)
	}
}

func (a Autoscale) validate(ps *Problems, path string) {
	switch least, most := a.Bounds(); {
	case a.Max == nil:
		ps.Addf(path+".max", "Say how many nodes the pool may grow to.")
	case most < 1 || most >= MaxNetworkMembers:
		ps.Addf(path+".max", "Use 1 to %d nodes, not %d: a Hetzner network holds %d members.", MaxNetworkMembers-1, most, MaxNetworkMembers)
	case least < 0 || least > most:
		ps.Addf(path+".min", "Use 0 to %d nodes, which is the pool's most, not %d.", most, least)
	}
}
