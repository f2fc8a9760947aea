package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"glowpod.dev/guard/internal/argocd"
)

func newArgoCDValidate(p *plugin) *cobra.Command {
	var flags argoCDFlags
	var failOnWarning bool
	command := &cobra.Command{
		Use:     "validate --policy-file FILE",
		Short:   "Check that Argo CD can load a policy, and warn of lines that cannot do what was meant",
		Example: "  kubectl glowpod argocd validate --policy-file policy.csv",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			var policy *argocd.Policy
			source, err := flags.read(c.Context(), p, flags.policyFile)
			if err == nil {
				policy, err = argocd.Load(c.Context(), source)
			}
			problems, invalid := errors.AsType[argocd.Problems](err)
			if err != nil && !invalid {
				return err
			}
			for _, project := range source.Projects {
				problems = append(problems, project.CheckRoles()...)
			}
			for _, problem := range problems {
				flags.say(p, "Policy is invalid: %s", problem)
			}
			if len(problems) > 0 {
				return &exitError{code: 1}
			}

			flags.say(p, "Policy is valid.")
			warnings := policy.Warnings(flags.strict)
			for _, project := range source.Projects {
				warnings = append(warnings, policy.ProjectWarnings(project.Name, flags.strict)...)
			}
			for _, warning := range warnings {
				flags.warn(p, warning.String())
			}
			if failOnWarning && len(warnings) > 0 {
				return &exitError{code: 1}
			}
			return c.Context().Err()
		},
	}
	flags.add(command)
	command.Flags().BoolVar(&failOnWarning, "fail-on-warning", false, "exit 1 if there is a warning")
	return command
}
