package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"glowpod.dev/guard/internal/argocd"
)

func newArgoCDDiff(p *plugin) *cobra.Command {
	var flags argoCDFlags
	var exitCode bool
	command := &cobra.Command{
		Use:     "diff OLD NEW",
		Short:   "Say who gains and who loses what between two policies",
		Example: "  git show main:policy.csv | kubectl glowpod argocd diff - policy.csv",
		Args:    cobra.ExactArgs(2),
	}
	format := addOutput(command)
	command.RunE = func(c *cobra.Command, args []string) error {
		if args[0] == "-" && args[1] == "-" {
			return errors.New("only one of OLD and NEW can be standard input")
		}
		before, err := flags.load(c.Context(), p, args[0])
		if err != nil {
			return err
		}
		after, err := flags.load(c.Context(), p, args[1])
		if err != nil {
			return err
		}
		if before.Regex() != after.Regex() {
			flags.warn(p, "policy.matchMode differs, so every pattern changes its meaning; objects are shown as globs")
		}
		changes := append([]argocd.Change{}, argocd.Diff(before, after)...)
		switch err = c.Context().Err(); {
		case flags.quiet || err != nil:
		case len(changes) == 0 && *format == formatTable:
			flags.say(p, "Nobody gains or loses anything.")
		default:
			err = printResult(p.Out, *format, changes, argoCDChanges(changes))
		}
		if err == nil && cmp.Or(exitCode, flags.quiet) && len(changes) > 0 {
			return &exitError{code: 1}
		}
		return err
	}
	flags.addShared(command)
	command.Flags().BoolVar(&exitCode, "exit-code", false, "exit 1 if anyone gains or loses anything")
	reserveExitOne(command)
	return command
}

func argoCDChanges(changes []argocd.Change) table {
	view := table{columns: []string{"WHO", "CHANGE", "ACTIONS", "RESOURCE", "OBJECT", "EXCEPT"}}
	for _, change := range changes {
		if change.Claim != "" {
			change.Who += " (in the " + change.Claim + " claim)"
		}
		view.add(change.Who, map[bool]string{true: "gains", false: "loses"}[change.Gains],
			strings.Join(change.Actions, ","), change.Resource, change.Object, strings.Join(change.Except, ", "))
	}
	return view
}
