package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"glowpod.dev/guard/internal/access"
	"glowpod.dev/guard/internal/project"
)

// scopeFlags are --project and --cluster, of which a command takes one.
type scopeFlags struct {
	project string
	cluster bool
}

func (s *scopeFlags) addTo(command *cobra.Command, p *plugin) {
	p.addProjectFlag(command, &s.project, "the project")
	command.Flags().BoolVar(&s.cluster, "cluster", false, "the whole cluster")
	command.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) > 0:
			return fmt.Errorf("unexpected %q: name the project with --project, and a member with --user or --group", args[0])
		case command.Flags().Changed("project") == s.cluster:
			return errors.New("give either --project P or --cluster")
		}
		return nil
	}
}

func (s *scopeFlags) describe() string {
	if s.cluster {
		return "the cluster"
	}
	return fmt.Sprintf("project %q", s.project)
}

// subjectFlags are --user and --group.
type subjectFlags struct{ users, groups []string }

func (s *subjectFlags) addTo(command *cobra.Command) {
	command.Flags().StringArrayVar(&s.users, "user", nil, "the user, as Kubernetes sees them")
	command.Flags().StringArrayVar(&s.groups, "group", nil, "the group, as Kubernetes sees it")
}

func (s *subjectFlags) one() (project.Subject, error) {
	subjects, err := s.all()
	if err != nil {
		return project.Subject{}, err
	}
	if len(subjects) == 0 {
		return project.Subject{}, errors.New("name the member with --user or --group")
	}
	if len(subjects) > 1 {
		return project.Subject{}, fmt.Errorf("a member is one user or group, so run this once for each of %q", slices.Concat(s.users, s.groups))
	}
	return subjects[0], nil
}

func (s *subjectFlags) all() (subjects []project.Subject, err error) {
	for _, name := range s.users {
		subjects = append(subjects, project.Subject{Kind: rbacv1.UserKind, Name: name})
	}
	for _, name := range s.groups {
		subjects = append(subjects, project.Subject{Kind: rbacv1.GroupKind, Name: name})
	}
	if slices.Contains(s.users, "") || slices.Contains(s.groups, "") {
		return nil, errors.New("--user or --group is empty: give it a name")
	}
	return subjects, nil
}

// filter accepts those that the flags name, or everyone if there are none. A service account is also the user namespace/name.
func (s *subjectFlags) filter() (func(rbacv1.Subject) bool, error) {
	subjects, err := s.all()
	return func(subject rbacv1.Subject) bool {
		names := func(user string) bool {
			asListed := subject.Kind == rbacv1.ServiceAccountKind && user == subject.Namespace+"/"+subject.Name
			return asListed || access.Names([]rbacv1.Subject{subject}, authenticationv1.UserInfo{Username: user, Groups: s.groups})
		}
		return len(subjects) == 0 || slices.ContainsFunc(s.users, names) || len(s.users) == 0 && names("")
	}, err
}
