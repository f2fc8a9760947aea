package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"glowpod.dev/guard/internal/chart"
	"glowpod.dev/guard/internal/check"
	"glowpod.dev/guard/internal/manifest"
	"glowpod.dev/guard/internal/project"
)

const formatText outputFormat = "text"

type checkCommand struct {
	*plugin
	release *chart.Release
	format  *outputFormat

	paths          []string
	project        string
	quiet, explain bool
}

func newCheck(p *plugin) *cobra.Command {
	c := &checkCommand{plugin: p}
	command := &cobra.Command{
		Use:   "check -f PATH",
		Short: "Say what the guard would refuse or patch in manifests, with no cluster",
		Long: "Run the guard's rules over files, folders or standard input, and report by file and line.\n" +
			"Exit 0 if nothing is refused, 1 if something is, and 2 if the input is unreadable.",
		Example: "  kubectl glowpod check -f clusters/production\n" +
			"  helm template shop ./chart | kubectl glowpod check -f - -n shop-production --project shop",
		// A shell's glob puts all but the first match after the flag.
		RunE: func(command *cobra.Command, more []string) error { return c.run(command.Context(), more) },
	}
	flags := command.Flags()
	flags.StringSliceVarP(&c.paths, "filename", "f", nil, "a file, a folder with its subfolders, or - for standard input")
	flags.StringVar(&c.project, "project", "", "the project of the namespaces that the input does not define, or leaves unlabelled")
	flags.BoolVarP(&c.quiet, "quiet", "q", false, "list only what is refused")
	flags.BoolVar(&c.explain, "explain", false, "show the refusal that a writer without rights would get")
	flags.BoolP("recursive", "R", true, "")
	cobra.CheckErr(flags.MarkHidden("recursive"))
	c.release, c.format = addRelease(command), addOutput(command, formatText, formatJSON, formatYAML)
	reserveExitOne(command)
	return command
}

func (c *checkCommand) run(ctx context.Context, more []string) error {
	if c.paths = append(c.paths, more...); len(c.paths) == 0 {
		return errors.New("name a file or folder with -f, or pass -f - for standard input")
	}
	if err := checkProjectName(c.project); c.project != "" && err != nil {
		return fmt.Errorf("--project: %w", err)
	}
	if name := *c.connection.Namespace; name != "" && !project.ValidName(name) {
		return fmt.Errorf("--namespace: %q is no namespace's name", name)
	}
	settings, err := c.release.Config()
	if err != nil {
		return err
	}
	objects, err := manifest.Read(c.paths, c.In, func(file string) { c.warn(file + " is empty") })
	if err != nil {
		return err
	}
	if len(objects) == 0 {
		return errors.New("the input holds no Kubernetes object; check the path, or the command that writes it")
	}
	report, err := check.Run(ctx, objects, check.Options{Cluster: settings.Cluster(), Namespace: *c.connection.Namespace, Project: c.project, ArgoCD: settings.ArgoCD.CheckPolicies})
	if err != nil {
		return err
	}
	if c.quiet {
		report.Findings = slices.DeleteFunc(report.Findings, func(finding check.Finding) bool { return finding.Verdict != check.Refused })
	}
	if err := c.print(report); err != nil || report.Refused == 0 {
		return err
	}
	return &exitError{code: 1}
}

func (c *checkCommand) print(report *check.Report) error {
	if *c.format != formatText {
		return printData(c.Out, *c.format, report)
	}
	var text strings.Builder
	for _, finding := range report.Findings {
		text.WriteString(terminalText(finding.String()) + "\n")
		if c.explain && finding.WithoutRights != "" {
			text.WriteString("  Without them: " + terminalText(finding.WithoutRights) + "\n")
		}
	}
	fmt.Fprintf(&text, "Objects: %d read, %d judged, %d refused, %d patched, %d undecided without a cluster.\n",
		report.Objects, report.Judged, report.Refused, report.Patched, report.Undecided)
	_, err := io.WriteString(c.Out, text.String())
	return err
}
