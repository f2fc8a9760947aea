package cli

import (
	"fmt"
	"io"
	"path"

	"github.com/spf13/cobra"

	"glowpod.dev/guard/internal/doctor"
)

func newDoctor(p *plugin) *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say what the guard would write and break in this cluster, and whether an install is healthy",
		Long: "Examine the cluster, before or after the install. It stores nothing.\n" +
			"Exit 0 if there is no problem (a warning is none), 1 if there is, and 2 if the cluster cannot be read.",
		Example: "  kubectl glowpod doctor\n  kubectl glowpod doctor --values guard-values.yaml --writes",
		Args:    cobra.NoArgs,
	}
	release, format := addRelease(command), addOutput(command, formatTable, formatJSON, formatYAML)
	listWrites := command.Flags().Bool("writes", false, "list each write that the guard would make")
	reserveExitOne(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		api, err := p.restConfig()
		if err != nil {
			return err
		}
		report, err := doctor.Run(command.Context(), api, *release)
		if err != nil {
			return err
		}
		if *format == formatTable {
			err = printDiagnosis(p.Out, report, *listWrites)
		} else {
			err = printData(p.Out, *format, report)
		}
		if err != nil || report.Count(doctor.Problem) == 0 {
			return err
		}
		return &exitError{code: 1}
	}
	return command
}

func printDiagnosis(out io.Writer, report *doctor.Report, listWrites bool) error {
	findings := table{columns: []string{"RESULT", "CHECK", "FINDING"}}
	for _, finding := range report.Findings {
		findings.add(string(finding.Level), finding.Check, finding.Message)
	}
	tables := []table{findings}
	if listWrites && len(report.Writes) > 0 {
		writes := table{columns: []string{"PROJECT", "KIND", "OBJECT", "CHANGE"}}
		for _, write := range report.Writes {
			writes.add(write.Project, string(write.Kind), path.Join(write.Namespace, write.Name), string(write.Change))
		}
		tables = append(tables, writes)
	}
	for _, t := range tables {
		if err := t.print(out); err != nil {
			return err
		}
		_, _ = fmt.Fprintln(out) // the last line reports a broken pipe
	}
	hint := ""
	if !listWrites && len(report.Writes) > 0 {
		hint = " --writes lists each write."
	}
	_, err := fmt.Fprintf(out, "Problems: %d. Warnings: %d. Skipped: %d.%s\n", report.Count(doctor.Problem), report.Count(doctor.Warning), report.Count(doctor.Skipped), hint)
	return err
}
