package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func limiting(t testing.TB, namespace, name, pods string) *networkingv1.NetworkPolicy {
	return teamPolicy(t, namespace, name, "{policyTypes: [Egress], podSelector: {matchLabels: {"+pods+"}}}")
}

func TestAJoinOpensNothingThatTheTeamHadClosed(t *testing.T) {
	t.Parallel()
	withEitherLeader(t, func(t *testing.T, e *env) {
		project, namespaces := e.project(1)
		theirs := e.plainNamespace()
		deny, limit := teamPolicy(t, theirs, "deny", "{}"), limiting(t, theirs, "limit", "app: web, tier: front")
		e.create(deny, limit)
		e.move(theirs, project)
		require.Equal(t, "nobody", e.admitted(theirs))
		require.Equal(t, []string{"app in (web),tier notin (front)", "app notin (web)"}, e.egress(theirs))
		require.Empty(t, get(e, policy(theirs, metadata)).Spec.PodSelector)
		require.Equal(t, []string{allPods}, e.egress(namespaces[0]))

		team := e.adminOf(theirs)
		refusedBy(t, team.Delete(e.ctx, policy(theirs, metadata+"-1")), "managed")
		refusedBy(t, team.Create(e.ctx, policy(theirs, metadata+"-128")), "managed")
		e.awaitFilled(theirs)
		team.delete(deny)
		e.awaitAdmitted(theirs, "")
		e.move(theirs, "")
		e.awaitContents(theirs, "limit", team.name)
	})
}

func TestAFreePodNeverLosesEgressAsTheTeamsPoliciesChange(t *testing.T) {
	t.Parallel()
	e := shared(t)
	_, namespaces := e.project(1)
	home := namespaces[0]
	watcher, err := client.NewWithWatch(e.config, client.Options{Mapper: kinds})
	require.NoError(t, err)
	version := get(e, policy(home, metadata)).ResourceVersion
	events, err := watcher.Watch(t.Context(), &networkingv1.NetworkPolicyList{}, &client.ListOptions{Namespace: home, Raw: &metav1.ListOptions{ResourceVersion: version}})
	require.NoError(t, err)

	web, db := limiting(t, home, "web", "app: web"), limiting(t, home, "db", "app: db, tier: back")
	e.create(web)
	e.awaitEgress(home, "app notin (web)")
	e.create(db)
	e.awaitEgress(home, "app in (db),tier notin (back)", "app notin (db,web)")
	e.delete(web, db)
	e.awaitContents(home, bothPolicies...)
	e.awaitEgress(home, allPods)
	e.create(policy(home, "end"))

	gives := map[string]bool{metadata: true}
	for event := range events.ResultChan() {
		stored := event.Object.(*networkingv1.NetworkPolicy)
		if stored.Name == "end" {
			return
		}
		pods, err := metav1.LabelSelectorAsSelector(&stored.Spec.PodSelector)
		require.NoError(t, err)
		if gives[stored.Name] = true; event.Type == watch.Deleted || len(stored.Spec.Egress) == 0 || !pods.Matches(labels.Set{"app": "free"}) {
			delete(gives, stored.Name)
		}
		require.NotEmpty(t, gives, "after %s %s", event.Type, stored.Name)
	}
	t.Fatal("the watch ended early")
}

func TestSelectorsPastTheLimitAreRefused(t *testing.T) {
	t.Parallel()
	e := shared(t)
	_, namespaces := e.project(1)
	var pods []string
	for i := range 129 {
		pods = append(pods, fmt.Sprintf("key%d: x", i))
	}
	refused(t, e.Create(e.ctx, limiting(t, namespaces[0], "many", strings.Join(pods, ", "))), `[widen] With NetworkPolicy "many", it would take more than 128 policies to select `+
		"the pods that the team's egress policies leave free. Select pods by the same label keys in all of them, or add an egress policy that selects every pod.")
}

func TestWhatATeamClosesIsClosedEvenIfACompanionIsRefused(t *testing.T) {
	t.Parallel()
	e := shared(t)
	_, namespaces := e.project(1)
	home := namespaces[0]
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "policies"}}
	quota.Spec.Hard = corev1.ResourceList{"count/networkpolicies.networking.k8s.io": resource.MustParse("3")}
	e.create(quota)
	eventually(t, 1, func() int { return len(get(e, quota).Status.Used) })

	e.create(limiting(t, home, "web", "app: web"))
	e.awaitEgress(home)
	e.awaitEvent(home, "WriteRefused", "exceeded quota")
	e.delete(quota)
	e.awaitEgress(home, "app notin (web)")
}
