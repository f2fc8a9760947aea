package network

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// SenderKind is what sort of thing a Sender is.
type SenderKind string

// A namespace is a Sender of its own only if it is in no project.
const (
	Anyone        SenderKind = "anyone"
	EveryPod      SenderKind = "every pod"
	FromProject   SenderKind = "project"
	FromNamespace SenderKind = "namespace"
	FromAddresses SenderKind = "addresses"
)

// Sender is one end of a Link.
type Sender struct {
	Kind SenderKind `json:"kind"`
	Name string     `json:"name,omitempty"`
}

func (s Sender) String() string { return strings.TrimSpace(string(s.Kind) + " " + s.Name) }

// Link says that a project's ingress policies let a sender in.
type Link struct {
	From Sender `json:"from"`
	To   string `json:"to"`
	// Partial means that it holds for only some namespaces, pods or ports.
	Partial bool `json:"partial"`
	// Policies are the names of those that admit the sender: none, where no policy restricts ingress.
	Policies []string `json:"policies"`
}

// Place is a namespace on the map.
type Place struct {
	Name, Project string
	Labels        labels.Set
}

// Map lists, sorted, whom each project lets in beside itself. It leaves senders' egress to Reach.
func Map(places []Place, policies []*networkingv1.NetworkPolicy) []Link {
	m := &mapper{places: places, sizes: map[Sender]int{}, matched: map[string]map[Sender]int{}, admitted: map[route]*admission{}}
	ingress := map[string][]*networkingv1.NetworkPolicy{}
	for _, policy := range policies {
		if GovernsIngress(&policy.Spec) {
			ingress[policy.Namespace] = append(ingress[policy.Namespace], policy)
		}
	}
	for _, place := range places {
		m.sizes[place.sender()]++
	}
	for _, place := range places {
		if place.Project != "" {
			m.receive(place, ingress[place.Name])
		}
	}
	links := make([]Link, 0, len(m.admitted))
	for route, a := range m.admitted {
		links = append(links, Link{From: route.from, To: route.to, Policies: sets.List(a.policies), Partial: len(a.wholly) < m.sizes[Sender{FromProject, route.to}]})
	}
	slices.SortFunc(links, func(a, b Link) int {
		return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.From.Kind, b.From.Kind), cmp.Compare(a.From.Name, b.From.Name))
	})
	return links
}

func (p Place) sender() Sender {
	if p.Project != "" {
		return Sender{FromProject, p.Project}
	}
	return Sender{FromNamespace, p.Name}
}

type route struct {
	from Sender
	to   string
}

type admission struct {
	policies sets.Set[string]
	// wholly holds the namespaces that admit all of the sender, to all pods and ports.
	wholly sets.Set[string]
}

type mapper struct {
	places []Place
	// sizes counts each sender's namespaces, and matched those of them that a selector matches.
	sizes    map[Sender]int
	matched  map[string]map[Sender]int
	admitted map[route]*admission
}

func (m *mapper) receive(place Place, policies []*networkingv1.NetworkPolicy) {
	if !slices.ContainsFunc(policies, func(policy *networkingv1.NetworkPolicy) bool { return selectsAll(&policy.Spec.PodSelector) }) {
		m.admit(place, Sender{Kind: Anyone}, len(policies) == 0)
	}
	for _, policy := range policies {
		for _, rule := range policy.Spec.Ingress {
			whole := selectsAll(&policy.Spec.PodSelector) && len(rule.Ports) == 0
			if len(rule.From) == 0 {
				m.admit(place, Sender{Kind: Anyone}, whole, policy.Name)
			}
			for _, peer := range rule.From {
				for sender, count := range m.sendersOf(peer) {
					m.admit(place, sender, whole && selectsAll(peer.PodSelector) && count >= m.sizes[sender], policy.Name)
				}
			}
		}
	}
}

func (m *mapper) admit(place Place, sender Sender, wholly bool, policy ...string) {
	if sender == place.sender() {
		return
	}
	key := route{sender, place.Project}
	if m.admitted[key] == nil {
		m.admitted[key] = &admission{sets.New[string](), sets.New[string]()}
	}
	if m.admitted[key].policies.Insert(policy...); wholly {
		m.admitted[key].wholly.Insert(place.Name)
	}
}

// sendersOf counts, by sender, the namespaces that a peer matches.
func (m *mapper) sendersOf(peer networkingv1.NetworkPolicyPeer) map[Sender]int {
	switch {
	case peer.IPBlock != nil:
		name := peer.IPBlock.CIDR
		if len(peer.IPBlock.Except) > 0 {
			name += " except " + strings.Join(peer.IPBlock.Except, " ")
		}
		return map[Sender]int{{FromAddresses, name}: 0}
	case peer.NamespaceSelector == nil:
		return nil
	case selectsAll(peer.NamespaceSelector):
		return map[Sender]int{{Kind: EveryPod}: 0}
	}
	key := peer.NamespaceSelector.String()
	if m.matched[key] == nil {
		m.matched[key] = map[Sender]int{}
		parsed, err := metav1.LabelSelectorAsSelector(peer.NamespaceSelector)
		for _, place := range m.places {
			if err == nil && parsed.Matches(place.Labels) {
				m.matched[key][place.sender()]++
			}
		}
	}
	return m.matched[key]
}

func selectsAll(s *metav1.LabelSelector) bool {
	return s == nil || len(s.MatchLabels)+len(s.MatchExpressions) == 0
}
