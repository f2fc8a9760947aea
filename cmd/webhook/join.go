package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"glowpod.dev/guard/internal/bootstrap"
	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
)

type join struct {
	token  string
	hashes []string
	bootstrap.JoinOptions
}

func newJoin() *cobra.Command {
	var j join
	command := &cobra.Command{
		Use:   "join SERVER --token TOKEN --discovery-token-ca-cert-hash sha256:HASH --kubeconfig-out FILE",
		Short: "Trade an invite for a kubeconfig from which the guard can run outside the cluster",
		Long: "Discover the cluster by the token and CA hash that `kubectl glowpod invite` printed, and write a\n" +
			"kubeconfig for the guard's service account. The cluster's client CA goes into FILE.client-ca.crt.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("join takes one SERVER, not %d: `kubectl glowpod invite` prints the whole command", len(args))
			}
			return nil
		},
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, args []string) error {
			if j.token == "-" {
				text, err := io.ReadAll(io.LimitReader(command.InOrStdin(), 1<<10))
				if err != nil {
					return err
				}
				j.token = strings.TrimPrefix(string(text), "\ufeff")
			}
			joined, err := j.run(command.Context(), args[0])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "Joined as ServiceAccount %s/%s. Start the guard before %s.\nKubeconfig: %s\nClient CA (%s): %s\n",
				joined.Namespace, bootstrap.Account, joined.Expires.Format(time.RFC3339), j.Kubeconfig, joined.ClientCAMode, bootstrap.ClientCAPath(j.Kubeconfig))
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&j.token, "token", "", "the invite's `token`, or - to read it from standard input")
	flags.StringSliceVar(&j.hashes, "discovery-token-ca-cert-hash", nil, "the `hash` of each of the cluster's CAs")
	flags.StringVar(&j.Kubeconfig, "kubeconfig-out", "", "the `file` to write")
	flags.DurationVar(&j.TokenTTL, "token-ttl", 24*time.Hour, "how long each of the guard's tokens lasts, and so how long it can stay down")
	flags.StringVar(&j.ClientCAExtension, "client-ca-extension", "guard.glowpod.dev/client-ca-mode", "the `name` of the extension in cluster-info that says legacy or split")
	flags.StringVar(&j.ClientCAConfigMap, "client-ca-configmap", "kubelet-client-ca", "the `name` of the ConfigMap in kube-public with a split cluster's client CA")
	for _, name := range []string{"token", "discovery-token-ca-cert-hash", "kubeconfig-out"} {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
	return command
}

func (j *join) run(ctx context.Context, address string) (bootstrap.Record, error) {
	if _, err := clusterinfo.ParseToken(address); err == nil {
		return bootstrap.Record{}, errors.New("SERVER is a token: give the API server's address, and the token after --token") // or DNS would be asked for it
	}
	server, serverErr := bootstrap.ParseServer(address)
	token, tokenErr := clusterinfo.ParseToken(j.token)
	pins, pinsErr := clusterinfo.ParsePins(j.hashes...)
	if err := errors.Join(serverErr, tokenErr, pinsErr); err != nil {
		return bootstrap.Record{}, err
	}
	return bootstrap.Join(ctx, bootstrap.Invitation{Server: server, Token: token, Pins: pins}, j.JoinOptions)
}
