package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// This file tells the person what a command has changed, and what the cluster has warned of.

// addWriteFlags adds --dry-run, and kubectl's -o for the objects that the command writes.
func (p *plugin) addWriteFlags(command *cobra.Command) {
	p.addDryRun(command)
	p.printing.AddFlags(command)
	command.PreRunE = func(*cobra.Command, []string) error {
		printer, err := p.printing.ToPrinter()
		if *p.printing.OutputFormat != "" {
			p.printer = printer
		}
		return err
	}
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error { return p.halfway(run(command, args)) }
}

// write sends a request that changes the object, unless this is a dry run on the client, and reports it.
func (p *plugin) write(object client.Object, how string, send func(client.Client) error) error {
	if p.dryRun != dryRunClient {
		c, err := p.client()
		if err != nil {
			return err
		}
		if err := send(c); err != nil {
			return err
		}
	}
	p.written.Add(1)
	return p.report(object, how)
}

// createUnlessStored reads into stored an object that has the name already. It looks first, as the guard
// would log even a create that is bound to fail.
func (p *plugin) createUnlessStored(ctx context.Context, object, stored client.Object, how string) (exists bool, err error) {
	if p.dryRun != dryRunClient && p.read(ctx, client.ObjectKeyFromObject(object), stored) == nil {
		return true, nil
	}
	return false, p.write(object, how, func(c client.Client) error { return c.Create(ctx, object) })
}

// deniedByRBAC tells a missing right from a refusal at admission, which has the same status.
func deniedByRBAC(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `" cannot `) && !strings.Contains(err.Error(), "denied the request")
}

// halfway adds to an error that some of the command's changes have been made.
func (p *plugin) halfway(err error) error {
	if err == nil || p.written.Load() == 0 || p.dryRun != dryRunNone {
		return err
	}
	return fmt.Errorf("%w\nThe changes above were made. It is safe to run this command again", err)
}

// report prints the object in the format of -o, or else one line about it.
func (p *plugin) report(object client.Object, how string) error {
	kind, err := apiutil.GVKForObject(object, p.scheme)
	if err != nil {
		return err
	}
	if p.printer == nil {
		p.changed(strings.ToLower(kind.GroupKind().String())+"/"+object.GetName(), how)
		return nil
	}
	defer p.screen.take(p.ErrOut)()
	return p.printer.PrintObj(object, p.Out)
}

// changed prints the line for one change, as kubectl does: "namespace/a created".
func (p *plugin) changed(what, how string) {
	if p.dryRun != dryRunNone {
		how += " (dry run)"
	}
	if p.printer == nil {
		p.printLine(p.Out, what+" "+how)
	}
}

// warn prints a line that does not fail the command.
func (p *plugin) warn(message string) { p.printLine(p.ErrOut, "Warning: "+message) }

func (p *plugin) printLine(out io.Writer, text string) {
	defer p.screen.take(p.ErrOut)()
	_, _ = fmt.Fprintln(out, terminalText(text))
}

type withoutWarningsKey struct{}

// withoutWarnings is for a request that is one step of many, whose warnings a later step makes untrue.
func withoutWarnings(ctx context.Context) context.Context {
	return context.WithValue(ctx, withoutWarningsKey{}, true)
}

// HandleWarningHeaderWithContext shows each of the cluster's warnings once.
func (p *plugin) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if ctx.Value(withoutWarningsKey{}) == nil {
		p.warnOnce(text)
	}
}

func (p *plugin) warnOnce(message string) {
	if _, shown := p.screen.warnings.LoadOrStore(message, true); !shown {
		p.warn(message)
	}
}
