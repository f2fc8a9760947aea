package cli

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"
	builtin "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/chart"
	"glowpod.dev/guard/internal/project"
)

// plugin is what every command's constructor takes. It reads no kubeconfig until asked for a client.
type plugin struct {
	genericiooptions.IOStreams
	// connection holds kubectl's own flags.
	connection *genericclioptions.ConfigFlags
	// guardNamespace is never searched for: in any other, a tenant's objects could pass for the guard's.
	guardNamespace string
	// scheme knows the built-in kinds and the guard's. A constructor may add more.
	scheme *runtime.Scheme
	dryRun dryRun
	// client acts as the person who runs the plugin. Under --dry-run it stores nothing.
	client func() (client.Client, error)
	// printing is -o of the commands that write, and printer is nil without it.
	printing *genericclioptions.PrintFlags
	printer  printers.ResourcePrinter
	written  atomic.Int64
	screen   screen
}

func newPlugin(streams genericiooptions.IOStreams, flags *pflag.FlagSet) *plugin {
	p := &plugin{IOStreams: streams, connection: genericclioptions.NewConfigFlags(true), scheme: runtime.NewScheme(), dryRun: dryRunNone}
	p.connection.AuthInfoName, p.connection.ClusterName = nil, nil // --user and --cluster speak of members here
	p.connection.AddFlags(flags)
	flags.StringVar(&p.guardNamespace, "guard-namespace", chart.DefaultNamespace, "the guard's own namespace")
	utilruntime.Must(errors.Join(builtin.AddToScheme(p.scheme), v1alpha1.AddToScheme(p.scheme), cilium.AddToScheme(p.scheme)))
	p.printing = genericclioptions.NewPrintFlags("").WithTypeSetter(p.scheme)
	p.screen.terminal = printers.AllowsColorOutput(p.ErrOut)
	p.client = sync.OnceValues(p.connect)
	return p
}

// restConfig has no client-side rate limit, and shows each of the cluster's warnings once.
func (p *plugin) restConfig() (*rest.Config, error) {
	config, err := p.connection.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandlerWithContext = p
	return config, nil
}

func (p *plugin) connect() (client.Client, error) {
	config, err := p.restConfig()
	if err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: p.scheme, FieldOwner: project.ManagedByGlowpod, DryRun: new(p.dryRun != dryRunNone)})
}

// dryRun is the value of --dry-run. Under dryRunClient a command must not send its writes.
type dryRun string

const (
	dryRunNone   dryRun = "none"
	dryRunServer dryRun = "server"
	dryRunClient dryRun = "client"
)

func (p *plugin) addDryRun(command *cobra.Command) {
	addChoice(command, &p.dryRun, "dry-run", "", "store nothing, with or without asking the server", dryRunNone, dryRunServer, dryRunClient)
	command.Flags().Lookup("dry-run").NoOptDefVal = string(dryRunClient)
}

// permits asks whether Kubernetes authorizes the person to do this.
func (p *plugin) permits(ctx context.Context, action authorizationv1.ResourceAttributes) (bool, error) {
	c, err := p.client()
	if err != nil {
		return false, err
	}
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action}}
	err = c.Create(ctx, review)
	return review.Status.Allowed, err
}

func (p *plugin) read(ctx context.Context, key client.ObjectKey, object client.Object) error {
	c, err := p.client()
	if err != nil {
		return err
	}
	return c.Get(ctx, key, object)
}
