package web

import (
	"net/http"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) showNodeAction(action cluster.NodeAction) handler {
	return func(r *request) error { return s.renderNodeAction(r, action, nil) }
}

func (s *Server) renderNodeAction(r *request, action cluster.NodeAction, refused error) error {
	consequences, err := s.service.PreviewNodeAction(r.ctx(), r.actor, r.name(), r.node(), action)
	return s.renderProposal(r, views.Proposal{Node: r.node(), Action: action, Consequences: consequences}, err, refused)
}

func (s *Server) actOnNode(action cluster.NodeAction) handler {
	return func(r *request) error {
		request := service.NodeRequest{Node: r.node(), Action: action, Volumes: r.Request().PostForm["volumes"]}
		switch err := s.service.ActOnNode(r.ctx(), r.actor, r.name(), request); {
		case statusOf(err) == http.StatusConflict || statusOf(err) == http.StatusUnprocessableEntity:
			return s.renderNodeAction(r, action, err)
		case err != nil:
			return err
		case slices.Contains([]cluster.NodeAction{cluster.ReplaceNode, cluster.ForceNode, cluster.ConfirmNodeVolumes, cluster.ForgetNode}, action):
			return redirect(r, views.ClusterURL(r.name())) // The node's own page may be about to go.
		}
		return redirect(r, views.NodeURL(r.name(), r.node()))
	}
}

func (s *Server) showRenewal(r *request) error {
	consequences, err := s.service.PreviewRenewal(r.ctx(), r.actor, r.name())
	return s.renderProposal(r, views.Proposal{Consequences: consequences}, err, nil)
}

func (s *Server) renewCertificates(r *request) error {
	if err := s.service.RenewCertificates(r.ctx(), r.actor, r.name()); err != nil {
		return err
	}
	return redirect(r, views.ClusterURL(r.name()))
}

// renderProposal shows a preview, or why there is none. Refused is what became of the form, if it was sent.
func (s *Server) renderProposal(r *request, proposal views.Proposal, previewErr, refused error) error {
	if statusOf(previewErr) == http.StatusConflict {
		proposal.Refusal = explain(previewErr).message
	} else if previewErr != nil {
		return previewErr
	}
	c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	proposal.Cluster, proposal.Ticked = clusterView(c), r.Request().PostForm["volumes"]
	if refused == nil {
		return render(r, http.StatusOK, views.ProposalPage(r.page, proposal))
	}
	proposal.Problems = formProblems(refused)
	if len(proposal.Volumes) > 0 {
		proposal.Problems[0].Location = "volumes"
	}
	return render(r, http.StatusUnprocessableEntity, views.ProposalPage(r.page, proposal))
}
