package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"glowpod.dev/guard/internal/project"
)

// completionTimeout keeps a cluster that does not answer from hanging the shell.
const completionTimeout = "3s"

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(name, complete))
}

func (p *plugin) addProjectFlag(command *cobra.Command, value *string, usage string) {
	command.Flags().StringVar(value, "project", "", usage)
	completeFlag(command, "project", p.completeProjects)
}

// firstArg completes only the first argument.
func firstArg(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return cobra.NoFileCompletions(command, args, typed)
		}
		return complete(command, args, typed)
	}
}

// completeFrom offers the names that start with what is typed. It leaves out any that the shell would misread.
func (p *plugin) completeFrom(find func(context.Context) ([]string, error)) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		*p.connection.Timeout = completionTimeout
		names, err := find(command.Context())
		if err != nil {
			cobra.CompDebugln(err.Error(), false)
		}
		names = slices.DeleteFunc(names, func(name string) bool {
			return !strings.HasPrefix(name, typed) || name != terminalText(name) || strings.ContainsAny(name, "$`")
		})
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}

func (p *plugin) completeProjects(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return p.completeFrom(func(ctx context.Context) (names []string, err error) {
		outlines, err := p.findProjects(ctx)
		for _, outline := range outlines {
			names = append(names, outline.Name)
		}
		return names, err
	})(command, args, typed)
}

func (p *plugin) completeNamespaces(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return p.completeFrom(func(ctx context.Context) (names []string, err error) {
		c, err := p.client()
		if err != nil {
			return nil, err
		}
		var list corev1.NamespaceList
		var mine []projectOutline
		if err = c.List(ctx, &list); apierrors.IsForbidden(err) {
			mine, err = p.ownProjects(ctx)
		}
		for _, namespace := range list.Items {
			names = append(names, namespace.Name)
		}
		for _, outline := range mine {
			names = append(names, outline.Namespaces...)
		}
		return names, err
	})(command, args, typed)
}

func (p *plugin) namespacesInProjects(ctx context.Context) (names []string, err error) {
	outlines, err := p.findProjects(ctx)
	for _, outline := range outlines {
		names = append(names, outline.Namespaces...)
	}
	return names, err
}

func (p *plugin) contextNames(context.Context) ([]string, error) {
	config, err := p.connection.ToRawKubeConfigLoader().RawConfig()
	return slices.Collect(maps.Keys(config.Contexts)), err
}

// completeMembers completes --user and --group from the members of the scope.
func (p *plugin) completeMembers(command *cobra.Command, scope *scopeFlags) {
	for flag, kind := range map[string]string{"user": rbacv1.UserKind, "group": rbacv1.GroupKind} {
		completeFlag(command, flag, p.completeFrom(func(ctx context.Context) (names []string, err error) {
			listing, err := (&memberList{plugin: p, scope: *scope}).list(ctx)
			if err != nil {
				return nil, err
			}
			for _, h := range listing.Members {
				if h.Kind == kind {
					names = append(names, h.Name)
				}
			}
			return names, nil
		}))
	}
}

func (s *scopeFlags) completeRoles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []string
	for _, role := range project.Roles {
		if s.cluster && role.ClusterWideRole() == "" {
			role = project.Custom
		}
		names = append(names, string(role))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
