package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

const (
	formatMermaid outputFormat = "mermaid"
	formatDOT     outputFormat = "dot"
	// everyProject receives the links that all projects have, such as the platform's.
	everyProject = "(every project)"
)

type networkMap struct {
	Projects []string       `json:"projects"`
	Links    []network.Link `json:"links"`
}

func newNetworkMap(p *plugin) *cobra.Command {
	command := &cobra.Command{
		Use:     "map",
		Short:   "Draw who can reach each project",
		Long:    "Show whom each project's stored ingress policies let in, the teams' own included. `reach` also weighs the sender's egress.",
		Example: "  kubectl glowpod network map\n  kubectl glowpod network map -o dot | dot -Tsvg > network.svg",
		Args:    cobra.NoArgs,
	}
	format := addOutput(command, formatTable, formatMermaid, formatDOT, formatJSON, formatYAML, formatCSV)
	command.RunE = func(command *cobra.Command, _ []string) error {
		m, err := p.readNetworkMap(command.Context())
		if err != nil {
			return err
		}
		if len(m.Projects) == 0 && *format == formatTable {
			p.printLine(p.ErrOut, "No projects found.")
			return nil
		}
		switch *format {
		case formatMermaid:
			_, err = io.WriteString(p.Out, m.draw(mermaid))
		case formatDOT:
			_, err = io.WriteString(p.Out, m.draw(dot))
		case formatCSV:
			err = printResult(p.Out, *format, m, m.table(m.Links))
		default:
			err = printResult(p.Out, *format, m, m.table(m.folded()))
		}
		return err
	}
	return command
}

func (p *plugin) readNetworkMap(ctx context.Context) (*networkMap, error) {
	c, err := p.client()
	if err != nil {
		return nil, err
	}
	var namespaces corev1.NamespaceList
	var policies networkingv1.NetworkPolicyList
	var cluster *project.Cluster
	var reads errgroup.Group
	reads.Go(func() (err error) { cluster, err = p.protecting(ctx); return err })
	reads.Go(func() error { return c.List(ctx, &namespaces) })
	reads.Go(func() error { return c.List(ctx, &policies) })
	if err := reads.Wait(); err != nil {
		return nil, fmt.Errorf("the map needs every namespace and NetworkPolicy; for two namespaces, use `network reach`: %w", err)
	}
	projects := sets.New[string]()
	var places []network.Place
	for _, namespace := range pointersTo(namespaces.Items) {
		place := network.Place{Name: namespace.Name, Project: cluster.ReadNamespace(namespace).Project, Labels: namespace.Labels}
		if namespace.DeletionTimestamp == nil { // Kubernetes empties it of policies
			places = append(places, place)
			projects.Insert(place.Project)
		}
	}
	return &networkMap{Projects: sets.List(projects.Delete("")), Links: network.Map(places, pointersTo(policies.Items))}, nil
}

func pointersTo[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}

// folded replaces with one link those from outside the projects that every project has, or has no need of.
func (m *networkMap) folded() []network.Link {
	open, admitting := sets.New[string](), map[network.Sender]sets.Set[string]{}
	for _, link := range m.Links {
		if link.Partial {
			continue
		}
		if link.From.Kind == network.Anyone {
			open.Insert(link.To)
		} else if link.From.Kind != network.FromProject {
			if admitting[link.From] == nil {
				admitting[link.From] = sets.New[string]()
			}
			admitting[link.From].Insert(link.To)
		}
	}
	common := sets.New[network.Sender]()
	for sender, projects := range admitting {
		if len(projects) > 1 && len(projects.Union(open)) == len(m.Projects) {
			common.Insert(sender)
		}
	}
	var own, shared []network.Link
	for _, link := range m.Links {
		if !common.Has(link.From) {
			own = append(own, link)
			continue
		}
		i := slices.IndexFunc(shared, func(other network.Link) bool { return other.From == link.From })
		if i < 0 {
			i, shared = len(shared), append(shared, network.Link{From: link.From, To: everyProject})
		}
		shared[i].Policies = sets.List(sets.New(shared[i].Policies...).Insert(link.Policies...))
	}
	return append(shared, own...)
}

func (m *networkMap) table(links []network.Link) table {
	view := table{columns: []string{"PROJECT", "REACHED FROM", "EXTENT", "POLICIES"}}
	unlinked := sets.New(m.Projects...)
	for _, link := range links {
		extent := "all"
		if link.Partial {
			extent = "part"
		}
		view.add(link.To, link.From.String(), extent, strings.Join(link.Policies, ","))
		unlinked.Delete(link.To)
	}
	for name := range unlinked {
		view.add(name, "", "", "")
	}
	slices.SortStableFunc(view.rows, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	return view
}

// notation holds the formats of a diagram's lines. Nodes get numbers, so that no name is read as a keyword.
type notation struct {
	start, project, outsider, link, partialLink, end string
}

var (
	mermaid = notation{"flowchart LR\n", "  n%d[%s]\n", "  n%d([%s])\n", "  n%d --> n%d\n", "  n%d -. part .-> n%d\n", ""}
	dot     = notation{"digraph projects {\n  rankdir=LR\n", "  n%d [shape=box, label=%s]\n", "  n%d [label=%s]\n", "  n%d -> n%d\n", "  n%d -> n%d [style=dashed, label=part]\n", "}\n"}
)

// draw need only quote its labels: the API server lets no name or range hold a quote or markup.
func (m *networkMap) draw(n notation) string {
	var nodes, arrows strings.Builder
	numbers := map[network.Sender]int{}
	number := func(node network.Sender) int {
		if numbers[node] == 0 {
			numbers[node] = len(numbers) + 1
			if node.Kind == network.FromProject {
				fmt.Fprintf(&nodes, n.project, numbers[node], strconv.Quote(node.Name))
			} else {
				fmt.Fprintf(&nodes, n.outsider, numbers[node], strconv.Quote(node.String()))
			}
		}
		return numbers[node]
	}
	for _, name := range m.Projects {
		number(network.Sender{Kind: network.FromProject, Name: name})
	}
	for _, link := range m.folded() {
		arrow := n.link
		if link.Partial {
			arrow = n.partialLink
		}
		fmt.Fprintf(&arrows, arrow, number(link.From), number(network.Sender{Kind: network.FromProject, Name: link.To}))
	}
	return n.start + nodes.String() + arrows.String() + n.end
}
