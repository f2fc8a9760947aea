package project

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// withBob returns a settled project of namespaces a to d, with bob's grant in a.
func withBob(t *testing.T) *world {
	t.Helper()
	w := newWorld().join("a", "b", "c", "d")
	w.store(w.grant("a", "bob", Editor))
	require.True(t, w.settle())
	return w
}

func TestAHandOverGoesInSteps(t *testing.T) {
	w := withBob(t)
	w.store(w.moved("a", false).Namespace)
	for _, step := range [][]string{{"relinked c", "relinked d"}, {"promoted b"}, {"removed a"}, nil} {
		require.Equal(t, step, w.due())
		w.apply(w.Plan()...)
	}
}

func TestWhatCannotBeTakenBackIsConfirmedFirst(t *testing.T) {
	w := withBob(t)
	w.drop(BindingRef("a", nameOf("bob")))
	require.Equal(t, []string{"removed b", "removed c", "removed d"}, w.due())
	for _, write := range w.Plan() {
		require.Equal(t, []Ref{NamespaceRef("a"), BindingRef("a", nameOf("bob"))}, write.Confirm)
	}
}

func TestTheGraceRunsFromTheLatestDeletion(t *testing.T) {
	w := withBob(t)
	w.Removals = map[Ref]Removal{}
	for _, namespace := range []string{"b", "c", "d"} {
		w.drop(BindingRef(namespace, nameOf("bob")))
		w.Removals[BindingRef(namespace, nameOf("bob"))] = Removal{At: w.Now}
		w.Now = w.Now.Add(Grace - time.Millisecond)
		require.Empty(t, w.due())
	}
	w.Now = w.Now.Add(time.Millisecond)
	require.Equal(t, []string{"added b", "added c", "added d"}, w.due())
}

func TestACopyThatLandsAfterARevocationMakesNoMember(t *testing.T) {
	w := withBob(t)
	w.deleteNamespace("a")
	require.NotNil(t, w.Member(nameOf("bob")))

	w.Removals = map[Ref]Removal{BindingRef("a", nameOf("bob")): {At: w.Now, WasGrant: true}}
	for _, late := range w.Bindings[nameOf("bob")] {
		late.Seen = w.Now.Add(time.Millisecond)
	}
	require.Nil(t, w.Member(nameOf("bob")))
}

func TestAFillStandsOnlyWhileItsRequestIsInDoubt(t *testing.T) {
	ref := BindingRef("a", nameOf("bob"))
	for name, test := range map[string]struct {
		then func(*world)
		due  []string
	}{
		"in doubt":            {func(w *world) { w.Now = w.Now.Add(DoubtWindow - time.Millisecond) }, nil},
		"expired":             {func(w *world) { w.Now = w.Now.Add(DoubtWindow) }, []string{"removed b"}},
		"from a future clock": {func(w *world) { w.Now = w.Now.Add(-time.Hour) }, []string{"removed b"}},
		"committed and gone":  {func(w *world) { w.Removals = map[Ref]Removal{ref: {UID: "new"}} }, []string{"removed b"}},
		"an earlier one gone": {func(w *world) { w.Removals = map[Ref]Removal{ref: {UID: "old"}} }, nil},
		"overtaken":           {func(w *world) { w.store(w.grant("a", "bob", ReadOnly)) }, []string{"role-changed b"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld().join("a", "b")
			request := Request{Doubt: Doubt{Object: ref, UID: "new", Until: w.Now.Add(DoubtWindow)}}
			w.apply(w.FillBinding(w.ReadBinding(w.grant("a", "bob", Editor)), request)...)
			test.then(w)
			require.Equal(t, test.due, w.due())
		})
	}
}

func TestANamespaceIsMarkedFilledLast(t *testing.T) {
	w := withBob(t).join("e")
	for plan := w.Plan(); len(plan) > 1; plan = w.Plan() {
		for _, write := range plan {
			require.Equal(t, Added, write.Change)
		}
		w.apply(plan[1:]...)
	}
	require.Equal(t, []string{"added e"}, w.due())
	require.True(t, w.settle())
	require.False(t, w.Namespaces["e"].Filling)
}
