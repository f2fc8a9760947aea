package cli

import (
	"github.com/spf13/cobra"

	"glowpod.dev/guard/internal/argocd"
)

func newArgoCDTest(p *plugin) *cobra.Command {
	var flags argoCDFlags
	var tables []string
	command := &cobra.Command{
		Use:     "test --policy-file FILE --table FILE",
		Short:   "Run a table of expectations against a policy",
		Long:    "Run a table of expectations against a policy. It exits 1 if a row fails, and 2 if an input cannot be used.",
		Example: "  kubectl glowpod argocd test --policy-file policy.csv --table expectations.csv",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			policy, err := flags.load(c.Context(), p, flags.policyFile)
			if err != nil {
				return err
			}
			var rows []argocd.Expectation
			for _, table := range tables {
				more, err := parseArgoCDFile(p, table, policy.Vocabulary(flags.strict).ParseTable)
				if rows = append(rows, more...); err != nil {
					return err
				}
			}
			for _, caveat := range argocd.Caveats(rows) {
				flags.warn(p, caveat.String())
			}
			failed := 0
			for _, row := range rows {
				met := policy.Meets(row)
				if err := c.Context().Err(); err != nil {
					return err
				}
				if !met {
					failed++
					flags.say(p, "%s", row.Failure())
				}
			}
			if flags.say(p, "%d passed, %d failed", len(rows)-failed, failed); failed > 0 {
				return &exitError{code: 1}
			}
			return nil
		},
	}
	flags.add(command)
	command.Flags().StringArrayVar(&tables, "table", nil, "a CSV file with the columns subject, groups, action, resource, object and expect, or a ConfigMap of such; may be repeated")
	cobra.CheckErr(command.MarkFlagRequired("table"))
	reserveExitOne(command)
	return command
}
