package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"glowpod.dev/guard/internal/argocd"
)

func newArgoCDCan(p *plugin) *cobra.Command {
	var flags argoCDFlags
	var groups, claims []string
	var explain bool
	command := &cobra.Command{
		Use:     "can SUBJECT ACTION RESOURCE [OBJECT] --policy-file FILE",
		Short:   "Answer Yes or No, as Argo CD's server would",
		Example: "  kubectl glowpod argocd can ann sync app payments/api --group acme:payments --policy-file policy.csv --explain",
		Args:    cobra.RangeArgs(3, 4),
		RunE: func(c *cobra.Command, args []string) error {
			caller := argocd.Caller{Subject: args[0], Claims: map[string][]string{argocd.GroupsClaim: groups}}
			for _, claim := range claims {
				if err := caller.AddClaim(claim); err != nil {
					return err
				}
			}
			policy, err := flags.load(c.Context(), p, flags.policyFile)
			if err != nil {
				return err
			}
			request, err := policy.Vocabulary(flags.strict).ParseRequest(args[1], args[2], cmp.Or(args[3:]...))
			if err != nil {
				return fmt.Errorf("%w, or pass --strict=false", err)
			}
			allowed := policy.Allows(caller, request)
			if err := c.Context().Err(); err != nil {
				return err
			}
			flags.say(p, "%s", map[bool]string{true: "Yes", false: "No"}[allowed])
			for _, doubt := range policy.Doubts(request) {
				flags.warn(p, doubt)
			}
			for _, group := range groups {
				if !allowed && strings.Contains(group, ",") && !strings.Contains(group, "=") {
					flags.warn(p, fmt.Sprintf("%q is taken as one group. Repeat --group for several", group))
				}
			}
			if explain {
				for _, reason := range policy.Explain(caller, request) {
					flags.say(p, "%s", reason.Summary)
					for _, line := range reason.Lines {
						flags.say(p, "  %s", line)
					}
				}
			}
			if !allowed {
				return &exitError{code: 1}
			}
			return nil
		},
	}
	flags.add(command)
	command.Flags().StringArrayVar(&groups, "group", nil, "a group in the subject's token; may be repeated")
	command.Flags().StringArrayVar(&claims, "claim", nil, "another claim in the token, as NAME=VALUE, for a policy whose scopes list it")
	command.Flags().BoolVar(&explain, "explain", false, "name the lines that decide")
	return command
}
