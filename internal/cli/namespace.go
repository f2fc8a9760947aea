package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/project"
)

// namespaceChange is what the commands that put namespaces into projects, or take them out, share.
type namespaceChange struct {
	*plugin
	project string
	timeout time.Duration
	// guarded means that a dry run has shown the guard at work, so the next namespace needs none.
	guarded bool
}

func (n *namespaceChange) addTo(command *cobra.Command) {
	command.Flags().DurationVar(&n.timeout, "timeout", time.Minute, "how long to wait for the guard in each namespace")
	n.addWriteFlags(command)
}

func (n *namespaceChange) requireProjectFlag(command *cobra.Command) {
	n.addProjectFlag(command, &n.project, "the project")
	cobra.CheckErr(command.MarkFlagRequired("project"))
}

// requireProject keeps a typo from starting a project. Where the person cannot tell, the guard's found rule does.
func (n *namespaceChange) requireProject(ctx context.Context) error {
	if _, err := n.findProject(ctx, n.project); !errors.Is(err, errProjectUnseen) {
		return err
	}
	return nil
}

// namespaceArgs accepts one or more names of namespaces.
func namespaceArgs(_ *cobra.Command, names []string) error {
	if len(names) == 0 {
		return errors.New("name at least one namespace")
	}
	for _, name := range names {
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
			return fmt.Errorf("%q is no namespace's name: %s", name, strings.Join(problems, "; "))
		}
	}
	return nil
}

func (p *plugin) readNamespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace := &corev1.Namespace{}
	return namespace, p.read(ctx, client.ObjectKey{Name: name}, namespace)
}

// withProject returns a copy of the namespace in another project, or in none.
func withProject(namespace *corev1.Namespace, name string) *corev1.Namespace {
	changed := namespace.DeepCopy()
	if metav1.SetMetaDataLabel(&changed.ObjectMeta, project.Label, name); name == "" {
		delete(changed.Labels, project.Label)
	}
	return changed
}

// relabel gives the namespace another project, or none, unless someone else has moved it since it was read.
func (n *namespaceChange) relabel(ctx context.Context, namespace *corev1.Namespace, to, how string) error {
	if err := n.clearIfUnguarded(ctx, namespace, to); err != nil {
		return err
	}
	before := namespace.DeepCopy()
	*namespace = *withProject(before, to)
	return n.write(namespace, how, func(c client.Client) error {
		return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			err := c.Patch(ctx, namespace, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
			if !apierrors.IsConflict(err) {
				return err
			}
			if fresh, err := n.readNamespace(ctx, namespace.Name); err == nil && fresh.Labels[project.Label] == before.Labels[project.Label] {
				before, *namespace = fresh, *withProject(fresh, to)
			}
			return err
		})
	})
}
