package project

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
)

// Random requests, some filled, some failing, meet a syncer that crashes halfway through its plans.
// At the end everyone who was granted and not revoked has access everywhere, and nobody else anywhere.
func TestNobodyIsLostOrBroughtBack(t *testing.T) {
	for seed := range uint64(3000) {
		h := &history{t: t, world: newWorld().join("n0", "n1"), random: rand.New(rand.NewPCG(seed, 1)), model: map[string]holding{}}
		for range 25 {
			h.operation()
			h.syncPartly()
			if h.Removals = map[Ref]Removal{}; h.random.IntN(10) == 0 {
				h.Now = h.Now.Add(settleAge)
			}
		}
		story := fmt.Sprintf("seed %d: %q", seed, h.story)
		require.True(t, h.settle(), story)

		for name, namespace := range h.Namespaces {
			require.False(t, namespace.Filling || len(namespace.Left) > 0, story)
			has, wants := map[string]string{}, map[string]string{}
			for _, bindings := range h.Bindings {
				// A shared binding stays where its writer put it.
				if b := bindings[name]; b != nil && (b.Stamp != nil || !IsShared(b.Object())) {
					has[b.Subjects[0].Name] += b.RoleRef.Name
				}
			}
			for user, holds := range h.model {
				if h.Has(name) {
					wants[user] = holds.role.ClusterRole()
				}
			}
			require.Equal(t, wants, has, "in %s; %s", name, story)
			require.True(t, namespace.Project == "other" || h.Has(name) == (h.Holds(PolicyRef(name, "glowpod-project-isolation"))), story)
		}
	}
}

// holding is all that the model knows of someone: their role, and the namespace that takes it along, if any.
type holding struct {
	role Role
	home string
	// source is the name of a shared binding.
	source    string
	byGlowpod bool
}

type history struct {
	*world
	t      *testing.T
	random *rand.Rand
	model  map[string]holding
	story  []string
}

func (h *history) syncPartly() {
	for range h.random.IntN(3) {
		for _, write := range h.Plan() {
			if !write.NotBefore.After(h.Now) && h.random.IntN(2) == 0 {
				h.apply(write)
			}
		}
	}
}

// send runs a request's fill, or some of it, and reports whether the request commits.
func (h *history) send(story string, ref Ref, removes, mayFail bool, fill func(Request) []Write) bool {
	request := Request{Doubt: Doubt{Object: ref, UID: "uid", Until: h.Now.Add(DoubtWindow)}, Removes: removes}
	if object := h.object(ref); object != nil {
		request.Version = object.GetResourceVersion()
	}
	completeness, commits := h.random.IntN(3), !mayFail || h.random.IntN(5) > 0
	for _, write := range fill(request) {
		require.False(h.t, h.binding(write.Ref).IsGrant(), "a fill touched a grant")
		require.False(h.t, write.Ref.Kind == KindPolicy && write.New == nil, "a fill removed a policy")
		if h.random.IntN(2) < completeness {
			h.apply(write)
		}
	}
	h.story = append(h.story, fmt.Sprintf("%s (filled %d/2, commits %t)", story, completeness, commits))
	return commits
}

func (h *history) write(grant *rbacv1.RoleBinding, mayFail bool) bool {
	ref := BindingRef(grant.Namespace, grant.Name)
	commits := h.send(fmt.Sprint("grant ", grant.Subjects[0].Name, " ", ref), ref, false, mayFail,
		func(r Request) []Write { return h.FillBinding(h.ReadBinding(grant), r) })
	if commits {
		h.store(grant)
	}
	return commits
}

func (h *history) delete(b *Binding, mayFail bool) bool {
	// The webhook holds a revocation until the syncer has caught up.
	for b.IsGrant() && len(h.Revocation(b.Ref()).Unsettled) > 0 {
		h.Now = h.Now.Add(Grace)
		h.apply(slices.DeleteFunc(h.Plan(), func(w Write) bool { return w.Change == Added || w.Change == Settled || w.NotBefore.After(h.Now) })...)
	}
	commits := h.send(fmt.Sprint("delete ", b.Ref()), b.Ref(), true, mayFail, func(r Request) []Write {
		if !b.IsGrant() {
			return nil
		}
		return h.FillBinding(nil, r)
	})
	if commits {
		h.drop(b.Ref())
		h.Removals = map[Ref]Removal{b.Ref(): {At: h.Now}}
	}
	return commits
}

func (h *history) operation() {
	namespace, user := fmt.Sprint("n", h.random.IntN(5)), []string{"ann", "bob", "eve"}[h.random.IntN(3)]
	role, holds := Roles[h.random.IntN(len(Roles))], h.model[user]
	binding, member := h.Bindings[nameOf(user)][namespace], h.Member(nameOf(user))

	switch choice := h.random.IntN(8); {
	case h.Namespaces[namespace] == nil:
		h.story = append(h.story, "create "+namespace)
		h.join(namespace)
	case !h.Has(namespace):
		joined := h.moved(namespace, true)
		if len(h.Arrival(joined).Unsettled) == 0 &&
			h.send("join "+namespace, NamespaceRef(namespace), false, true, func(r Request) []Write { return h.FillJoin(joined, r) }) {
			h.store(joined.Namespace)
		}
	case choice < 2:
		h.depart(namespace, choice == 0)
	case choice == 2 && holds.home == "":
		h.byGlowpod(user, role, h.random.IntN(2) == 0)
	case choice == 3 && binding != nil && binding.Copy && member != nil && member.Heir == nil:
		h.delete(binding, true)
	case holds.role == "":
		h.grantAnyWay(namespace, user, role)
	case holds.source != "" && h.delete(h.binding(BindingRef(holds.home, holds.source)), true),
		holds.source == "" && !holds.byGlowpod && member.Heir == nil && h.delete(member.Grants[0], true):
		if delete(h.model, user); choice > 5 {
			h.grantAnyWay(namespace, user, role) // a role change
		}
	}
}

func (h *history) grantAnyWay(namespace, user string, role Role) {
	grant, holds := h.grant(namespace, user, role), holding{role: role}
	switch h.random.IntN(4) {
	case 0:
		grant.Annotations["meta.helm.sh/release-name"], holds.home = "release", namespace
	case 1:
		grant.Name, grant.Labels = fmt.Sprint("shared-", h.revision), map[string]string{ShareLabel: ShareWithProject}
		holds.home, holds.source = namespace, grant.Name
	}
	if !h.Holds(BindingRef(namespace, grant.Name)) && h.write(grant, true) {
		h.model[user] = holds
	}
}

// byGlowpod sets or removes a member one namespace after another, with the syncer running in between.
func (h *history) byGlowpod(user string, role Role, removes bool) {
	for _, namespace := range h.NamespaceNames() {
		stored := h.Bindings[nameOf(user)][namespace]
		if stored != nil && (removes || stored.Role != role) {
			h.delete(stored, false)
		}
		if !removes && !h.Bindings[nameOf(user)][namespace].IsGrant() {
			grant := h.grant(namespace, user, role)
			grant.Annotations[StampAnnotation] = h.Stamp("granter", shop, true).String()
			h.write(grant, false)
		}
		h.syncPartly()
	}
	if h.model[user] = (holding{role: role, byGlowpod: true}); removes {
		delete(h.model, user)
	}
}

func (h *history) depart(namespace string, deletes bool) {
	if len(h.NamespaceNames()) == 1 || len(h.Departure(namespace).Unsettled) > 0 {
		return
	}
	h.elsewhere = []string{"", "other"}[h.random.IntN(2)]
	left := h.moved(namespace, false)
	switch {
	case deletes:
		h.story = append(h.story, "delete "+namespace)
		h.deleteNamespace(namespace)
	case h.send("leave "+namespace, NamespaceRef(namespace), true, true, func(r Request) []Write { return h.FillDeparture(left, r) }):
		h.store(left.Namespace)
	default:
		return
	}
	maps.DeleteFunc(h.model, func(_ string, holds holding) bool { return holds.home == namespace })
}
