package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/internal/aggregated/accessapi"
	"glowpod.dev/guard/internal/project"
)

// memberListing is everyone with access to a project, or to the whole cluster.
type memberListing struct {
	Members     []*holding `json:"members"`
	OtherAccess []*holding `json:"otherAccess"`
	// Incomplete says what the person may not read.
	Incomplete []string `json:"incomplete,omitempty"`
}

type memberList struct {
	*plugin
	scope    scopeFlags
	subjects subjectFlags
	all      bool
}

func newMemberList(p *plugin) *cobra.Command {
	m := &memberList{plugin: p}
	command := &cobra.Command{
		Use:               "list (--project P | --cluster) [--user U] [--group G]",
		Short:             "List the members, and everyone else with access",
		Example:           "  kubectl glowpod member list --project payments\n  kubectl glowpod member list --project payments -o csv > review.csv",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	m.scope.addTo(command, p)
	m.subjects.addTo(command)
	command.Flags().BoolVar(&m.all, "all", false, "also list Kubernetes' own cluster-wide bindings")
	p.completeMembers(command, &m.scope)
	format := addOutput(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		listing, err := m.list(command.Context())
		if err != nil {
			return err
		}
		for _, gap := range listing.Incomplete {
			p.warn(gap)
		}
		switch *format {
		case formatTable:
			return listing.print(p.Out)
		case formatName:
			return printResult(p.Out, *format, listing, holdingRecords(listing.Members))
		default:
			return printResult(p.Out, *format, listing, holdingRecords(slices.Concat(listing.Members, listing.OtherAccess)))
		}
	}
	return command
}

func (m *memberList) list(ctx context.Context) (*memberListing, error) {
	if m.scope.cluster {
		s, err := m.surveyClusterWide(ctx)
		if err != nil {
			return nil, err
		}
		return m.sort(s, asClusterMember)
	}
	outline, err := m.findProjectOrNamed(ctx, m.scope.project)
	if err != nil {
		return nil, err
	}
	return m.listProject(ctx, outline)
}

// listProject returns the cluster's refusal if the person may read none of the namespaces.
func (m *memberList) listProject(ctx context.Context, outline projectOutline) (*memberListing, error) {
	s, err := m.surveyProject(ctx, outline)
	if err != nil {
		return nil, err
	}
	var incomplete []string
	switch {
	case s.refusal != nil && len(s.unread) == len(outline.Namespaces):
		return nil, s.refusal
	case s.refusal != nil || outline.Partial:
		incomplete = append(incomplete, "this covers only "+project.List(s.projects[0].Namespaces)+", not all of the project")
	}
	clusterWide, err := m.clusterRoleBindings(ctx)
	if apierrors.IsForbidden(err) {
		incomplete = append(incomplete, "cluster-wide access is left out, as you may not list ClusterRoleBindings")
	} else if err != nil {
		return nil, err
	}
	s.bindings = append(s.bindings, clusterWide...)
	listing, err := m.sort(s, asMember, bySharedBinding, bySelfService)
	if err == nil {
		listing.Incomplete = incomplete
	}
	return listing, err
}

// sort divides the holdings into those from our sources, and the others.
func (m *memberList) sort(s *survey, ours ...holdingSource) (*memberListing, error) {
	keep, err := m.subjects.filter()
	if err != nil {
		return nil, err
	}
	listing := &memberListing{Members: []*holding{}, OtherAccess: []*holding{}}
	for _, h := range s.holdings(keep) {
		if slices.Contains(ours, h.Source) {
			listing.Members = append(listing.Members, h)
		} else if m.all || len(m.subjects.users)+len(m.subjects.groups) > 0 || !h.isPlumbing() {
			listing.OtherAccess = append(listing.OtherAccess, h)
		}
	}
	return listing, nil
}

// isPlumbing is true of the bindings that every cluster has, but not of someone who was added to one.
func (h *holding) isPlumbing() bool {
	b := h.bindings[0]
	builtIn := b.Labels["kubernetes.io/bootstrapping"] == "rbac-defaults" && strings.HasPrefix(b.RoleRef.Name, "system:")
	system := h.subject.Namespace == metav1.NamespaceSystem || h.Kind != rbacv1.ServiceAccountKind && strings.HasPrefix(h.Name, "system:") && !strings.HasPrefix(h.Name, "system:serviceaccount:")
	return h.Source == byClusterBinding && (builtIn && system || b.RoleRef.Name == accessapi.ReaderRole)
}

func (l *memberListing) print(out io.Writer) error {
	var text strings.Builder
	members := table{columns: []string{"NAME", "KIND", "ROLE", "FROM", "NOTE"}}
	for _, h := range l.Members {
		// It goes with being an owner, and is news only where it has outlasted that.
		if h.Source == bySelfService && slices.ContainsFunc(l.Members, func(m *holding) bool { return m.subject == h.subject && m.Role == project.Owner }) {
			continue
		}
		members.add(h.Name, h.Kind, h.role(), h.from(), h.gaps())
	}
	if len(l.Members) == 0 {
		text.WriteString("No members.\n")
	} else if err := members.withoutEmptyColumns().print(&text); err != nil {
		return err
	}
	others := table{columns: []string{"NAME", "KIND", "ROLE", "FROM", "NAMESPACES"}}
	for _, h := range l.OtherAccess {
		others.add(h.Name, h.Kind, h.role(), h.from(), h.where())
	}
	if len(l.OtherAccess) > 0 {
		text.WriteString("\nOther access:\n")
		if err := others.print(&text); err != nil {
			return err
		}
	}
	_, err := fmt.Fprint(out, text.String())
	return err
}
