package cli

import (
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	builtin "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/project"
)

// plugin is what every command's constructor takes. It reads no kubeconfig until asked for a client.
type plugin struct {
	genericiooptions.IOStreams
	// connection holds kubectl's own flags.
	connection *genericclioptions.ConfigFlags
	// scheme knows the built-in kinds and the guard's. A constructor may add more.
	scheme *runtime.Scheme
	dryRun dryRun
	// client acts as the person who runs the plugin. Under --dry-run it stores nothing.
	client func() (client.Client, error)
}

func newPlugin(streams genericiooptions.IOStreams, flags *pflag.FlagSet) *plugin {
	p := &plugin{IOStreams: streams, connection: genericclioptions.NewConfigFlags(true), scheme: runtime.NewScheme(), dryRun: dryRunNone}
	p.connection.AuthInfoName, p.connection.ClusterName = nil, nil // --user and --cluster speak of members here
	p.connection.AddFlags(flags)
	p.client = sync.OnceValues(p.connect)
	return p
}

// restConfig has no client-side rate limit, and shows each of the cluster's warnings once.
func (p *plugin) restConfig() (*rest.Config, error) {
	config, err := p.connection.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.WarningHandler = rest.NewWarningWriter(p.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	return config, nil
}

func (p *plugin) connect() (client.Client, error) {
	config, err := p.restConfig()
	if err := errors.Join(err, builtin.AddToScheme(p.scheme), v1alpha1.AddToScheme(p.scheme)); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: p.scheme, FieldOwner: project.ManagedByGlowpod, DryRun: new(p.dryRun != dryRunNone)})
}

// changed prints the line for one change, as kubectl does: "namespace/a created".
func (p *plugin) changed(what, how string) {
	if p.dryRun != dryRunNone {
		how += " (dry run)"
	}
	_, _ = fmt.Fprintln(p.Out, terminalText(what+" "+how))
}

// warn prints a line that does not fail the command.
func (p *plugin) warn(message string) {
	_, _ = fmt.Fprintln(p.ErrOut, "Warning: "+terminalText(message))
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
