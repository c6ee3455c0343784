package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	etcdLabel = "node-role.kubernetes.io/etcd"
	// These four follow a prefix, which etcdKey adds.
	memberNameAnnotation    = "node-name"
	memberAddressAnnotation = "node-address"
	removeAnnotation        = "remove"
	removedAnnotation       = "removed-node-name"
	// standInAnnotation marks a Node that exists only because k3s removes members by their Nodes.
	standInAnnotation = cluster.OwnPrefix + "stand-in"
)

var (
	// ErrStillMember means that k3s has been asked to remove a member, and has not done it yet.
	ErrStillMember = errors.New("etcd still lists the member")

	memberSuffix = regexp.MustCompile(`-[0-9a-f]{8}$`)
)

// Member is a member of etcd. One that never started has no Name and no Node.
type Member struct {
	Name, Node string
	Address    netip.Addr
	Learner    bool
}

// Ready fails if this server cannot serve the API, as when etcd has no quorum.
func (c *Client) Ready(ctx context.Context) error {
	if err := c.typed.discovery.RESTClient().Get().AbsPath("/readyz").Timeout(probeEvery).Do(ctx).Error(); err != nil {
		return fmt.Errorf("the API server is not ready: %w", err)
	}
	return nil
}

// Members lists the members of etcd, and fails if this server cannot ask it.
func (c *Client) Members(ctx context.Context) ([]Member, error) {
	supervisor := &url.URL{Scheme: "https", Host: fmt.Sprintf("127.0.0.1:%d", c.distribution.JoinPort())}
	request := rest.NewRequestWithClient(supervisor, "", rest.ClientContentConfig{}, &http.Client{Transport: c.transport})
	body, err := request.Verb(http.MethodGet).AbsPath("/db/info").Timeout(probeEvery).DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the members of etcd: %w", err)
	}
	return parseMembers(body)
}

func (c *Client) etcdKey(name string) string {
	return "etcd." + string(c.distribution) + ".cattle.io/" + name
}

func parseMembers(body []byte) ([]Member, error) {
	var info struct {
		Members []struct {
			ID        uint64
			Name      string
			PeerURLs  []string
			IsLearner bool
		}
	}
	if err := json.Unmarshal(body, &info); err != nil {
		return nil, fmt.Errorf("read the members of etcd: %w", err)
	}
	// When etcd does not answer, k3s makes up a list of itself alone. Only the missing ID gives that away.
	if len(info.Members) == 0 || info.Members[0].ID == 0 {
		return nil, errors.New("the server could not ask etcd for its members")
	}
	var members []Member
	for _, m := range info.Members {
		member := Member{Name: m.Name, Node: memberSuffix.ReplaceAllString(m.Name, ""), Learner: m.IsLearner}
		for _, peer := range m.PeerURLs {
			if parsed, err := url.Parse(peer); err == nil && !member.Address.IsValid() {
				member.Address, _ = netip.ParseAddr(parsed.Hostname())
			}
		}
		if !member.Address.IsValid() {
			return nil, fmt.Errorf("the etcd member %q has no peer address", m.Name)
		}
		members = append(members, member)
	}
	return members, nil
}

// RemoveMember returns nil once etcd has no member of that node or address. Until then it asks k3s for the
// removal and returns ErrStillMember. It refuses to remove the last voter.
func (c *Client) RemoveMember(ctx context.Context, node string, address netip.Addr) error {
	if err := c.Ready(ctx); err != nil {
		return err
	}
	members, err := c.Members(ctx)
	if err != nil {
		return err
	}
	leaves := func(m Member) bool { return m.Node == node || m.Address == address }
	i := slices.IndexFunc(members, leaves)
	if i < 0 {
		return ignoreNotFound(c.tidyAfterMember(ctx, node))
	}
	if !slices.ContainsFunc(members, func(m Member) bool { return !m.Learner && !leaves(m) }) {
		return fmt.Errorf("%s is the last voting member of etcd", node)
	}
	if err := c.askRemoval(ctx, node, members[i]); err != nil {
		return fmt.Errorf("ask %s to remove the etcd member of %s: %w", c.distribution.Title(), node, err)
	}
	return fmt.Errorf("%w of %s", ErrStillMember, node)
}

type memberPatch struct {
	Metadata metadataPatch `json:"metadata"`
}

// askRemoval states the member's name and address itself, since k3s does nothing unless both match.
func (c *Client) askRemoval(ctx context.Context, node string, member Member) error {
	labels := map[string]string{etcdLabel: "true"}
	annotations := map[string]string{c.etcdKey(memberNameAnnotation): member.Name, c.etcdKey(memberAddressAnnotation): member.Address.String(), c.etcdKey(removeAnnotation): "true"}
	err := patchNode(ctx, c, node, memberPatch{metadataPatch{
		Labels: mergePatch(nil, labels), Annotations: mergePatch([]string{c.etcdKey(removedAnnotation)}, annotations),
	}})
	if !apierrors.IsNotFound(err) {
		return err
	}
	annotations[standInAnnotation] = "true"
	standIn := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node, Labels: labels, Annotations: annotations}, Spec: corev1.NodeSpec{Unschedulable: true}}
	_, err = c.typed.core.Nodes().Create(ctx, standIn, metav1.CreateOptions{FieldManager: manager})
	return err
}

// tidyAfterMember removes a stand-in, and sees that a real Node can be deleted: k3s's finalizer
// holds for ever an etcd Node that names neither its member nor a removed one.
func (c *Client) tidyAfterMember(ctx context.Context, name string) error {
	node, err := c.typed.core.Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	has := func(key string) bool { return metav1.HasAnnotation(node.ObjectMeta, key) }
	named := has(c.etcdKey(memberNameAnnotation)) && has(c.etcdKey(memberAddressAnnotation)) || node.Annotations[c.etcdKey(removedAnnotation)] != ""
	if metav1.HasLabel(node.ObjectMeta, etcdLabel) && !named {
		if err := patchNode(ctx, c, name, memberPatch{metadataPatch{Labels: map[string]*string{etcdLabel: nil}}}); err != nil {
			return err
		}
	}
	// A kubelet that came late has made the stand-in its own.
	if has(standInAnnotation) && node.Status.NodeInfo.KubeletVersion == "" {
		return c.RemoveNode(ctx, name)
	}
	return nil
}
