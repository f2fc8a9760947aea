package network

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Whoever can connect is on the map, and whoever is on it in full can always connect.
func TestMapAgreesWithReach(t *testing.T) {
	var places []Place
	for name, project := range map[string]string{"a1": "a", "a2": "a", "b1": "b", "b2": "b", "loose": ""} {
		places = append(places, Place{name, project, map[string]string{corev1.LabelMetadataName: name, ProjectLabel: project}})
	}
	slices.SortFunc(places, func(a, b Place) int { return cmp.Compare(a.Name, b.Name) })
	labelled := func(key, value string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
	}
	pods := []*metav1.LabelSelector{{}, {}, labelled("app", "x")}
	namespaces := []*metav1.LabelSelector{nil, {}, labelled(ProjectLabel, "a"), labelled(ProjectLabel, "b"), labelled(corev1.LabelMetadataName, "a1"), labelled(corev1.LabelMetadataName, "loose")}
	endpoint := func(place Place, app string) Endpoint {
		return Endpoint{Namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: place.Name, Labels: place.Labels}}, Labels: map[string]string{"app": app}}
	}

	random := rand.New(rand.NewPCG(1, 1))
	for round := range 300 {
		var policies []*networkingv1.NetworkPolicy
		for i := range random.IntN(12) {
			policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: places[random.IntN(4)].Name, Name: fmt.Sprint(i)}}
			policy.Spec.PodSelector = *pods[random.IntN(len(pods))]
			for range random.IntN(3) {
				rule := networkingv1.NetworkPolicyIngressRule{}
				for range random.IntN(4) {
					rule.From = append(rule.From, networkingv1.NetworkPolicyPeer{PodSelector: pods[random.IntN(len(pods))], NamespaceSelector: namespaces[random.IntN(len(namespaces))]})
				}
				if random.IntN(3) == 0 {
					rule.Ports = []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(80))}}
				}
				policy.Spec.Ingress = append(policy.Spec.Ingress, rule)
			}
			policies = append(policies, policy)
		}
		links := Map(places, policies)
		for _, from := range places {
			for _, to := range places {
				if to.Project == "" || to.Project == from.Project {
					continue
				}
				linked := func(wholly bool) bool {
					return slices.ContainsFunc(links, func(l Link) bool {
						return l.To == to.Project && (l.From == from.sender() || l.From.Name == "") && (!wholly || !l.Partial)
					})
				}
				for i := range 8 {
					apps := []string{"x", "y"}
					allowed := Reach(policies, endpoint(from, apps[i%2]), endpoint(to, apps[i/2%2]), Port{Number: int32(80 + i/4)}).Allowed()
					require.False(t, allowed && !linked(false), "round %d: %s reaches %s, and is not on the map", round, from.Name, to.Name)
					require.False(t, !allowed && linked(true), "round %d: %s is on the map in full, and does not reach %s", round, from.Name, to.Name)
				}
			}
		}
	}
}
