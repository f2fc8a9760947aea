package cli

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"glowpod.dev/guard/internal/bootstrap"
)

// printedInvite is the output of -o json. CACertHash has a comma between the hashes of several CAs.
type printedInvite struct {
	Server     string    `json:"server"`
	Token      string    `json:"token"`
	CACertHash string    `json:"caCertHash"`
	Expires    time.Time `json:"expires"`
}

func newInvite(p *plugin) *cobra.Command {
	const formatCommand outputFormat = "command"
	var options bootstrap.InviteOptions
	command := &cobra.Command{
		Use:   "invite",
		Short: "Print the command with which a guard joins from outside the cluster",
		Long: "Make a short-lived bootstrap token and its RBAC, publish kube-public/cluster-info if the cluster has\n" +
			"none, and wait until the cluster has signed it. Whoever holds the token can act as the guard,\n" +
			"which can make anyone admin of any namespace: treat it as a cluster admin's.",
		Example: "  kubectl glowpod invite\n  kubectl glowpod invite --ttl 5m -o json",
		Args:    cobra.NoArgs,
	}
	command.Flags().DurationVar(&options.TTL, "ttl", 15*time.Minute, "how long the token lasts, at most 24h")
	command.Flags().DurationVar(&options.Timeout, "timeout", 30*time.Second, "how long to wait for the cluster to sign")
	format := addOutput(command, formatCommand, formatJSON, formatYAML)
	command.RunE = func(command *cobra.Command, _ []string) error {
		config, err := p.restConfig()
		if err != nil {
			return err
		}
		invite, err := bootstrap.NewInvite(command.Context(), config, options)
		if err != nil {
			return err
		}
		for _, warning := range invite.Warnings {
			p.warn(warning)
		}
		printed := printedInvite{Server: invite.Server.String(), Token: invite.Token.Reveal(), CACertHash: strings.Join(invite.Hashes, ","), Expires: invite.Expires}
		if *format != formatCommand {
			return printData(p.Out, *format, printed)
		}
		_, _ = fmt.Fprintf(p.ErrOut, "Run this on the guard's host before %s:\n", printed.Expires.Format(time.RFC3339))
		_, err = fmt.Fprintf(p.Out, "glowpod-guard join %s --token %s --discovery-token-ca-cert-hash %s --kubeconfig-out guard.kubeconfig\n",
			inviteShellWord(printed.Server), printed.Token, printed.CACertHash)
		return err
	}
	return command
}

var invitePlainWord = regexp.MustCompile(`^[\w./:-]+$`)

// inviteShellWord quotes what a shell would expand, such as an IPv6 address's brackets.
func inviteShellWord(text string) string {
	if invitePlainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
