package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"glowpod.dev/guard/internal/argocd"
)

// maxArgoCDFile is many times what a ConfigMap holds.
const maxArgoCDFile = 32 << 20

func newArgoCD(p *plugin) *cobra.Command {
	return commandGroup("argocd", "Check who may do what in Argo CD",
		newArgoCDValidate(p), newArgoCDCan(p), newArgoCDTest(p), newArgoCDDiff(p), newArgoCDGaps(p))
}

// argoCDFlags say which policy a command is about.
type argoCDFlags struct {
	policyFile, defaultRole string
	projectFiles            []string
	builtin, strict, quiet  bool
}

func (f *argoCDFlags) addShared(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.projectFiles, "project-file", nil, "a file of AppProjects, whose roles count too; may be repeated")
	command.Flags().StringVar(&f.defaultRole, "default-role", "", "a role to use in place of policy.default")
	command.Flags().BoolVar(&f.builtin, "use-builtin-policy", true, "include role:readonly, role:admin and admin")
	command.Flags().BoolVarP(&f.quiet, "quiet", "q", false, "answer by exit code only")
}

func (f *argoCDFlags) add(command *cobra.Command) {
	f.addShared(command)
	command.Flags().StringVar(&f.policyFile, "policy-file", "", "a policy as CSV or as a ConfigMap, or - for standard input; without it, --namespace names Argo CD's")
	command.Flags().BoolVar(&f.strict, "strict", true, "check that each resource and action exists in Argo CD")
}

// read takes the policy from this file, or from the cluster if that is empty.
func (f *argoCDFlags) read(ctx context.Context, p *plugin, file string) (source argocd.Source, err error) {
	switch namespace := *p.connection.Namespace; {
	case (file == "") == (namespace == ""):
		err = errors.New("give exactly one of --policy-file and --namespace")
	case file == "":
		source, err = p.argoCDSource(ctx, namespace)
	default:
		source, err = parseArgoCDFile(p, file, argocd.ParseSource)
	}
	if err != nil {
		return source, err
	}
	for _, file := range f.projectFiles {
		appProjects, err := parseArgoCDFile(p, file, argocd.ParseProjects)
		if err != nil {
			return source, err
		}
		for _, given := range appProjects {
			source.Projects = append(slices.DeleteFunc(source.Projects, func(other argocd.AppProject) bool { return other.Name == given.Name }), given)
		}
	}
	source.DefaultRole, source.WithoutBuiltin = f.defaultRole, !f.builtin
	return source, nil
}

func (f *argoCDFlags) load(ctx context.Context, p *plugin, file string) (*argocd.Policy, error) {
	source, err := f.read(ctx, p, file)
	if err != nil {
		return nil, err
	}
	policy, err := argocd.Load(ctx, source)
	if _, invalid := errors.AsType[argocd.Problems](err); invalid {
		err = fmt.Errorf("%s is no policy that Argo CD could load:\n%w", cmp.Or(file, argocd.PolicyConfigMap), err)
	}
	return policy, err
}

// say prints a line of the answer.
func (f *argoCDFlags) say(p *plugin, format string, args ...any) {
	if !f.quiet {
		_, _ = fmt.Fprintln(p.Out, terminalText(fmt.Sprintf(format, args...)))
	}
}

func (f *argoCDFlags) warn(p *plugin, message string) {
	if !f.quiet {
		p.warn(message)
	}
}

func parseArgoCDFile[T any](p *plugin, path string, parse func(name string, data []byte) (T, error)) (parsed T, err error) {
	in := p.In
	if path == "-" {
		path = "stdin"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return parsed, err
		}
		defer file.Close()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(in, maxArgoCDFile+1))
	if err != nil {
		return parsed, err
	}
	if len(data) > maxArgoCDFile {
		return parsed, fmt.Errorf("%s is larger than %d MiB", path, maxArgoCDFile>>20)
	}
	return parse(path, data)
}

func (p *plugin) argoCDReader() (argocd.Reader, error) {
	config, err := p.restConfig()
	if err != nil {
		return argocd.Reader{}, err
	}
	core, err := corev1client.NewForConfig(config)
	return argocd.Reader{Core: core}, err
}

func (p *plugin) argoCDSource(ctx context.Context, namespace string) (argocd.Source, error) {
	reader, err := p.argoCDReader()
	if err != nil {
		return argocd.Source{}, err
	}
	source, err := reader.Source(ctx, namespace)
	if err == nil && source.Data == nil {
		err = fmt.Errorf("namespace %q has no ConfigMap %s. Name Argo CD's with --namespace", namespace, argocd.PolicyConfigMap)
	}
	return source, err
}
