package cli

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
)

func newAccess(p *plugin) *cobra.Command {
	var subjects subjectFlags
	command := &cobra.Command{
		Use:   "access (--user U | --group G)...",
		Short: "List everything that a user or group holds, cluster-wide",
		Long: "List every binding that names the subject, in a project or not. Kubernetes does not know who is in\n" +
			"a group, so to see all that a person holds, name their groups too.",
		Example: "  kubectl glowpod access --user ldap:bob --group oidc:payments\n  kubectl glowpod access --user system:serviceaccount:payments-prod:ci -o csv",
		Args:    cobra.NoArgs,
	}
	subjects.addTo(command)
	completeFlag(command, "user", cobra.NoFileCompletions)
	completeFlag(command, "group", cobra.NoFileCompletions)
	format := addOutput(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if len(subjects.users)+len(subjects.groups) == 0 {
			return errors.New("name someone with --user or --group")
		}
		implied := impliedGroups(subjects.users).Delete(subjects.groups...)
		subjects.groups = append(subjects.groups, implied.UnsortedList()...)
		keep, err := subjects.filter()
		if err != nil {
			return err
		}
		s, err := p.surveyCluster(command.Context())
		if apierrors.IsForbidden(err) {
			return fmt.Errorf("%w\nA part could pass for the whole, so this takes the right to list all namespaces and bindings. For one project, use `member list --user`", err)
		} else if err != nil {
			return err
		}
		return p.printAccess(*format, slices.DeleteFunc(s.holdings(keep), func(h *holding) bool {
			return h.Kind == rbacv1.GroupKind && implied.Has(h.Name) && h.isPlumbing()
		}))
	}
	return command
}

// impliedGroups are those that Kubernetes itself puts these users in.
func impliedGroups(users []string) sets.Set[string] {
	groups := sets.New[string]()
	for _, name := range users {
		if name == user.Anonymous {
			groups.Insert(user.AllUnauthenticated)
			continue
		}
		groups.Insert(user.AllAuthenticated)
		if namespace, account, listed := strings.Cut(name, "/"); listed {
			name = serviceaccount.MakeUsername(namespace, account)
		}
		if namespace, _, err := serviceaccount.SplitUsername(name); err == nil {
			groups.Insert(serviceaccount.MakeGroupNames(namespace)...)
		}
	}
	return groups
}

func (p *plugin) printAccess(format outputFormat, holdings []*holding) error {
	view := holdingRecords(holdings)
	switch format {
	case formatTable:
		if len(holdings) == 0 {
			p.printLine(p.ErrOut, "No binding names them.")
			return nil
		}
		view = table{columns: []string{"NAME", "KIND", "PROJECT", "ROLE", "FROM", "NAMESPACES"}}
		for _, h := range holdings {
			view.add(h.Name, h.Kind, h.Project, h.role(), h.from(), h.where())
		}
	case formatName:
		view = table{}
		for _, h := range holdings {
			for _, b := range h.bindings {
				view.add(path.Join(b.Namespace, b.Name))
			}
		}
	}
	return printResult(p.Out, format, holdings, view)
}
