package azure

import (
	"context"

	"github.com/k3yard/k3yard/internal/cloud"
)

// Delete implements cloud.Provider. A machine or a group takes a minute to go, and is watched in the listing meanwhile.
func (p *Provider) Delete(ctx context.Context, r cloud.Resource) error {
	var err error
	if r.Kind == cloud.Group {
		err = p.checkVacant(ctx, r)
	}
	var accepted operation
	if err == nil {
		accepted, err = start(ctx, p.deletion(r.Kind, placeOf(r)))
	}
	if err == nil && !accepted.Done() {
		if r.Kind == cloud.Machine || r.Kind == cloud.Group {
			r.State = cloud.Deleting
			p.Put(r)
			return nil
		}
		err = accepted.wait(ctx)
	}
	if err != nil && !absent(err) {
		return p.Failed(r.Kind, explain(err))
	}
	p.Remove(r)
	if r.Kind == cloud.Machine || r.Kind == cloud.Interface {
		p.expectParts()
	}
	return nil
}
