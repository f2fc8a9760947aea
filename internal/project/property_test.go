package project

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// Random requests, some filled, some failing, meet a syncer that crashes halfway through its plans.
// At the end everyone who was granted and not revoked has access everywhere, and nobody else anywhere.
func TestNobodyIsLostOrBroughtBack(t *testing.T) {
	for seed := range uint64(3000) {
		run := &history{t: t, world: newWorld().join("n0", "n1"), random: rand.New(rand.NewPCG(seed, 1)), members: map[string]Role{}}
		for range 25 {
			run.request()
			for range run.random.IntN(3) {
				run.syncPartly()
			}
		}
		story := fmt.Sprintf("seed %d: %q", seed, run.story)
		require.True(t, run.settle(), story)

		for name, namespace := range run.Namespaces {
			require.False(t, namespace.Filling() || len(namespace.Left) > 0, story)
			for _, user := range users {
				var has, wants Role
				if binding := run.Bindings[nameOf(user)][name]; binding != nil {
					has = binding.Role
				}
				if run.Has(name) {
					wants = run.members[user]
				}
				require.Equal(t, wants, has, "%s in %s; %s", user, name, story)
			}
		}
		require.Len(t, run.Policies, 2*len(run.NamespaceNames()), story)
	}
}

var users = []string{"ann", "bob", "eve"}

type history struct {
	*world
	t       *testing.T
	random  *rand.Rand
	members map[string]Role
	story   []string
}

func (h *history) syncPartly() {
	for _, write := range h.Plan() {
		if !write.NotBefore.After(h.Now) && h.random.IntN(2) == 0 {
			h.apply(write)
		}
	}
}

// send runs a request's fill, or some of it, and reports whether the request commits.
func (h *history) send(story string, ref Ref, removes bool, fill func(Request) []Write) bool {
	version, _ := h.version(ref)
	request := Request{Doubt: Doubt{Object: ref, UID: "uid", Version: version, Until: h.Now.Add(DoubtWindow)}, Removes: removes}
	completeness, commits := h.random.IntN(3), h.random.IntN(5) > 0
	for _, write := range fill(request) {
		require.False(h.t, h.Bindings[write.Ref.Name][write.Ref.Namespace].IsGrant(), "a fill touched a grant")
		require.False(h.t, write.Ref.Kind == KindPolicy && write.New == nil, "a fill removed a policy")
		if h.random.IntN(2) < completeness {
			h.apply(write)
		}
	}
	h.story = append(h.story, fmt.Sprintf("%s (filled %d/2, commits %t)", story, completeness, commits))
	return commits
}

func (h *history) request() {
	namespace, user := fmt.Sprint("n", h.random.IntN(5)), users[h.random.IntN(len(users))]
	ref := BindingRef(namespace, nameOf(user))
	binding, member := h.Bindings[ref.Name][namespace], h.Member(ref.Name)

	switch choice := h.random.IntN(6); {
	case h.Namespaces[namespace] == nil:
		h.story = append(h.story, "create "+namespace)
		h.join(namespace)
	case !h.Has(namespace):
		h.rejoin(namespace)
	case choice < 2:
		h.depart(namespace, choice == 0)
	case binding == nil && h.members[user] == "":
		role := Roles[h.random.IntN(len(Roles))]
		grant := h.grant(namespace, user, role)
		if h.send("grant "+user+" in "+namespace, ref, false, func(r Request) []Write { return h.FillBinding(h.ReadBinding(grant), r) }) {
			h.store(grant)
			h.members[user] = role
		}
	case binding.IsGrant() && len(member.Grants) == 1 && len(h.Revocation(ref).Unsettled) == 0:
		if h.send("revoke "+user+" in "+namespace, ref, true, func(r Request) []Write { return h.FillBinding(nil, r) }) {
			h.drop(ref)
			delete(h.members, user)
		}
	case binding != nil && binding.Copy && member != nil && member.Heir == nil:
		h.story = append(h.story, "delete the copy of "+user+" in "+namespace)
		h.drop(ref)
	}
}

func (h *history) rejoin(namespace string) {
	joined := h.moved(namespace, true)
	if len(h.Arrival(joined).Unsettled) == 0 && h.send("join "+namespace, NamespaceRef(namespace), false, func(r Request) []Write { return h.FillJoin(joined, r) }) {
		h.store(joined.Namespace)
	}
}

func (h *history) depart(namespace string, deletes bool) {
	if len(h.NamespaceNames()) == 1 {
		return
	}
	departure := h.Departure(namespace)
	require.Empty(h.t, departure.Lost, h.story)
	left := h.moved(namespace, false)
	switch {
	case len(departure.Unsettled) > 0:
	case deletes:
		h.story = append(h.story, "delete "+namespace)
		h.deleteNamespace(namespace)
	case h.send("leave "+namespace, NamespaceRef(namespace), true, func(r Request) []Write { return h.FillLeave(left, r) }):
		h.store(left.Namespace)
	}
}
