package cli

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/kube-openapi/pkg/validation/strfmt"

	"glowpod.dev/guard/internal/audit"
	"glowpod.dev/guard/internal/project"
)

// plainAge keeps out what the parser would skip over or overflow on, such as 1.5d and 999999d.
var plainAge = regexp.MustCompile(`^(0|(\d{1,4}w)?(\d{1,4}d)?(\d{1,5}[hms]){0,3}|(\d{1,5}(\.\d+)?(h|m|s|ms)){1,3})$`)

type auditHistory struct {
	*plugin
	files       []string
	project, by string
	subjects    subjectFlags
	since       time.Duration
	all         bool
}

func newAudit(p *plugin) *cobra.Command {
	a := &auditHistory{plugin: p}
	command := &cobra.Command{
		Use:   "audit [-f FILE]",
		Short: "Turn the guard's log into a history of who changed what",
		Long: "Read the guard's log from files, or else from its pods in --guard-namespace.\n" +
			"--user and --group pick whose access changed, and --by who asked.",
		Example: "  kubectl glowpod audit --project payments --since 24h\n  kubectl glowpod audit -f guard.log --user ldap:bob",
		Args:    cobra.NoArgs,
	}
	flags := command.Flags()
	flags.StringArrayVarP(&a.files, "filename", "f", nil, "a log `file`, or - for standard input; may be repeated")
	p.addProjectFlag(command, &a.project, "only this project")
	a.subjects.addTo(command)
	flags.StringVar(&a.by, "by", "", "only what this user asked for")
	flags.Func("since", "only what is newer than this `age`, such as 30m, 12h or 2d", a.setSince)
	flags.BoolVar(&a.all, "all", false, "one entry for each line, with dry runs, patches, policies and the guard's bookkeeping")
	format := addOutput(command, formatTable, formatJSON, formatYAML, formatCSV)
	command.RunE = func(command *cobra.Command, _ []string) error {
		subjects, err := a.subjects.all()
		if err != nil {
			return err
		}
		if *p.connection.Namespace != "" {
			return errors.New("audit takes no --namespace: pick a --project, or name the guard's with --guard-namespace")
		}
		var lines []audit.Line
		err = a.readLogs(command.Context(), func(line audit.Line) {
			if a.wants(line) && (len(subjects) == 0 || slices.ContainsFunc(subjects, line.Concerns)) {
				lines = append(lines, line)
			}
		})
		if err != nil {
			return err
		}
		return a.print(*format, historyOf(lines, a.all))
	}
	return command
}

func (a *auditHistory) setSince(text string) (err error) {
	if a.since, err = strfmt.ParseDuration(text); err != nil || !plainAge.MatchString(text) {
		return errors.New("give an age such as 30m, 12h or 2d, or leave it out for all entries")
	}
	return nil
}

func (a *auditHistory) wants(line audit.Line) bool {
	return (a.project == "" || line.Project == a.project) &&
		(a.by == "" || cmp.Or(line.By, line.User) == a.by) &&
		(a.since == 0 || time.Since(line.Time) <= a.since)
}

func (a *auditHistory) print(format outputFormat, history []*auditEntry) error {
	if format == formatTable && len(history) == 0 {
		a.printLine(a.ErrOut, "Nothing in the log matches.")
		return nil
	}
	view, list := table{columns: []string{"TIME", "BY", "PROJECT", "WHAT"}}, project.List[string]
	if format == formatCSV {
		list = func(names []string) string { return strings.Join(names, ", ") }
	}
	for _, entry := range history {
		view.add(entry.Time.UTC().Format(time.RFC3339), entry.By, entry.Project, entry.sentence(list))
	}
	return printResult(a.Out, format, history, view)
}
