package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const routeCreated = "RouteCreated"

type networkRoute struct {
	Destination netip.Prefix `json:"destination"`
	Gateway     netip.Addr   `json:"gateway"`
}

// podRoute is false until the node has a pod range and has been initialised.
func podRoute(node *corev1.Node) (networkRoute, bool) {
	destination, err := netip.ParsePrefix(node.Spec.PodCIDR)
	_, initialised := serverID(node)
	return networkRoute{destination, addressOf(node, corev1.NodeInternalIP)}, err == nil && initialised
}

// tendRoutes is the cloud controller giving each node's pods a route. It owns every route within the pods' range, and no other.
func (c *Cluster) tendRoutes(ctx context.Context, pace *pacer) error {
	c.mu.Lock()
	session, all := c.cloud, list[*corev1.Node](c.store, nodes)
	c.mu.Unlock()
	if session == nil || !session.routed.IsValid() {
		return nil
	}
	var wanted []networkRoute
	var identities []string
	for _, node := range all {
		if route, ok := podRoute(node); ok {
			wanted, identities = append(wanted, route), append(identities, string(node.UID))
		}
	}
	if !pace.due(session.pod.UID, digest(wanted, identities), 0) {
		return nil
	}
	made, outcome := session.syncRoutes(ctx, wanted)
	err := c.locked(func() (err error) {
		for _, node := range all {
			if route, ok := podRoute(node); ok && slices.Contains(made, route) {
				err = errors.Join(err, edit(c.store, nodes, node, func(node *corev1.Node) {
					setCondition(node, corev1.NodeCondition{
						Type: corev1.NodeNetworkUnavailable, Status: corev1.ConditionFalse, Reason: routeCreated, Message: "RouteController created a route",
					})
				}))
			}
		}
		return err
	})
	pace.finish(session.pod.UID, errors.Join(outcome, err))
	return errors.Join(err, c.logFailure(session.pod, session.pod, outcome))
}

// syncRoutes gives those of the wanted routes that the network now has.
func (s *cloudSession) syncRoutes(ctx context.Context, wanted []networkRoute) ([]networkRoute, error) {
	var answer struct {
		Network struct {
			Routes []networkRoute `json:"routes"`
		} `json:"network"`
	}
	path := fmt.Sprintf("/networks/%d", s.network)
	if err := s.call(ctx, http.MethodGet, path, nil, &answer); err != nil {
		return nil, err
	}
	have := slices.DeleteFunc(answer.Network.Routes, func(route networkRoute) bool {
		return route.Destination.Bits() < s.routed.Bits() || !s.routed.Contains(route.Destination.Addr())
	})
	made := slices.Clone(have)
	err := converge(have, wanted,
		func(route networkRoute) error {
			return s.act(ctx, http.MethodPost, path+"/actions/delete_route", route)
		},
		func(route networkRoute) error {
			err := s.act(ctx, http.MethodPost, path+"/actions/add_route", route)
			if err == nil {
				made = append(made, route)
			}
			return err
		})
	return made, err
}
