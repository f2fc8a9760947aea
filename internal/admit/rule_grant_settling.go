package admit

// The grant rule has one shortcut. Glowpod writes over each of a member's copies in turn, and to ask
// about every namespace each time would be quadratic. So it accepts an owner's write over a copy
// that would become a grant anyway.

import (
	"context"
	"slices"

	"glowpod.dev/guard/internal/project"
)

func (r *review) onlySettles(ctx context.Context, state *project.State, binding *project.Binding) (bool, error) {
	grounds := r.groundsToSettle(state, binding)
	if grounds == nil || r.checker.TrustsCache {
		return grounds != nil, nil
	}
	// The cache may still show a member, or an owner, who has been removed.
	err := r.Store.Refresh(ctx, grounds...)
	return err == nil && slices.Equal(grounds, r.groundsToSettle(r.Store.State(state.Project), binding)), err
}

// groundsToSettle names the copy, its grant and the writer's own grant, or returns nil if there are not all three.
func (r *review) groundsToSettle(state *project.State, binding *project.Binding) []project.Ref {
	stored := state.Bindings[binding.Name][binding.Namespace]
	if !stored.Standing() || !stored.Copy || binding.Tracked || r.ArgoCD.IsController(r.person.Username) {
		return nil
	}
	member, owner := state.Member(binding.Name), r.ownership(state)
	if member == nil || member.Role != binding.Role || member.SettlingGrant() == nil || owner == nil || len(owner.Grants) == 0 {
		return nil
	}
	return []project.Ref{stored.Ref(), member.SettlingGrant().Ref(), owner.Grants[0].Ref()}
}
