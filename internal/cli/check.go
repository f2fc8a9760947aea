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

	paths   []string
	project string
	quiet   bool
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
	flags.StringArrayVarP(&c.paths, "filename", "f", nil, "a file, a folder with its subfolders, or - for standard input")
	flags.StringVar(&c.project, "project", "", "the project of the namespaces that the input does not define")
	flags.BoolVarP(&c.quiet, "quiet", "q", false, "list only what is refused")
	flags.BoolP("recursive", "R", true, "")
	cobra.CheckErr(errors.Join(flags.MarkHidden("recursive"), command.MarkFlagRequired("filename")))
	c.release, c.format = addRelease(command), addOutput(command, formatText, formatJSON, formatYAML)
	reserveExitOne(command)
	return command
}

func (c *checkCommand) run(ctx context.Context, more []string) error {
	for flag, name := range map[string]string{"project": c.project, "namespace": *c.connection.Namespace} {
		if name != "" && !project.ValidName(name) {
			return fmt.Errorf("--%s must be at most 63 lower-case letters, digits and inner hyphens, not %q", flag, name)
		}
	}
	settings, err := c.release.Config()
	if err != nil {
		return err
	}
	objects, err := manifest.Read(append(c.paths, more...), c.In)
	if err != nil {
		return err
	}
	if len(objects) == 0 {
		return errors.New("the input holds no Kubernetes object; check the path, or the command that writes it")
	}
	report, err := check.Run(ctx, objects, check.Options{Cluster: settings.Cluster(), Namespace: *c.connection.Namespace, Project: c.project})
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
	}
	fmt.Fprintf(&text, "Objects: %d read, %d judged, %d refused, %d patched, %d undecided without a cluster.\n",
		report.Objects, report.Judged, report.Refused, report.Patched, report.Undecided)
	_, err := io.WriteString(c.Out, text.String())
	return err
}
