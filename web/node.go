package web

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

// An open page asks Kubernetes and the machine again after these times, since neither signals a change.
const (
	readNodeEvery    = 2 * time.Second
	readNodeLogEvery = 5 * time.Second
	// Each read from Windows is a change to the machine in the cloud, which others wait for.
	readWindowsLogEvery = 2 * time.Minute
)

func (s *Server) routeNodes() {
	path := views.NodeURL(":name", ":node")
	s.get(path, s.showNode)
	s.get(eventsPrefix+path, s.streamNode)
	for _, action := range cluster.NodeActions() {
		s.get(path+"/"+string(action), s.showNodeAction(action))
		s.post(path+"/"+string(action), s.actOnNode(action))
	}
	s.get(views.RenewalURL(":name"), s.showRenewal)
	s.post(views.RenewalURL(":name"), s.renewCertificates)
}

func (r *request) node() string { return r.Param("node") }

func nodeView(n service.NodeInfo, reading service.NodeReading) views.Node {
	return views.Node{Cluster: clusterView(n.Cluster), Node: *n.Node, Detail: reading.Detail, Trouble: reading.Trouble}
}

// showNode leaves the log to the stream, so that a dead machine does not hold the page up.
func (s *Server) showNode(r *request) error {
	n, err := s.service.Node(r.ctx(), r.actor, r.name(), r.node())
	if err != nil {
		return err
	}
	reading, err := s.service.ReadNode(r.ctx(), r.actor, r.name(), r.node())
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.NodePage(r.page, nodeView(n, reading)))
}

func (s *Server) streamNode(r *request) error {
	name, node, ctx := r.name(), r.node(), r.ctx()
	changed, unsubscribe := s.service.Subscribe(name)
	defer unsubscribe()
	readings, logs := newPoller[service.NodeReading](readNodeEvery), newPoller[views.NodeLog](readNodeLogEvery)

	return s.follow(r, changed, func(e *stream) (time.Duration, error) {
		actor := r.actor
		n, err := s.service.Node(ctx, actor, name, node)
		if statusOf(err) == http.StatusNotFound {
			e.moveTo(views.ClusterURL(name) + "?id=" + url.QueryEscape(r.QueryParam("id")))
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		reading, answered := readings.poll(func() service.NodeReading {
			reading, err := s.service.ReadNode(ctx, actor, name, node)
			if err != nil {
				reading.Trouble = explain(err).message
			}
			return reading
		})
		view := nodeView(n, reading)
		if n.OnWindows() {
			logs.every = readWindowsLogEvery
		}
		if view.Cluster.MayChange && n.Role != cluster.RoleNAT {
			view.Log, _ = logs.poll(func() views.NodeLog { return s.nodeLog(ctx, actor, name, node) })
		}
		if !answered {
			return redrawGap, nil // The page keeps what it came with.
		}
		return clockTick, e.draw(views.NodeUpdate(r.page, view))
	})
}

func (s *Server) nodeLog(ctx context.Context, actor service.Actor, name, node string) views.NodeLog {
	text, err := s.service.NodeLog(ctx, actor, name, node, service.DefaultNodeLogLines)
	if err != nil {
		return views.NodeLog{Read: true, Trouble: explain(err).message}
	}
	return views.NodeLog{Read: true, Text: text}
}
