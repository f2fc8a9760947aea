package bootstrap

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"

	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	"glowpod.dev/guard/internal/bootstrap/cabundle"
	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
)

// Invitation is all that first contact needs.
type Invitation struct {
	Server Server
	Token  clusterinfo.Token
	Pins   clusterinfo.Pins
}

// DiscoverCA returns the cluster's CAs, without verifying the peer or sending it the token.
func DiscoverCA(ctx context.Context, invitation Invitation) (cabundle.Bundle, error) {
	info, err := discover(ctx, invitation)
	return info.Bundle(), err
}

// DiscoverJoin is DiscoverCA, and reads the client-CA mode from the same signed payload.
func DiscoverJoin(ctx context.Context, invitation Invitation, extension string) (cabundle.Bundle, clusterinfo.ClientCAMode, error) {
	info, err := discover(ctx, invitation)
	if err != nil {
		return cabundle.Bundle{}, "", err
	}
	mode, err := info.ClientCAMode(extension)
	if err != nil {
		return cabundle.Bundle{}, "", err
	}
	return info.Bundle(), mode, nil
}

func discover(ctx context.Context, invitation Invitation) (clusterinfo.Authenticated, error) {
	payload, err := fetchUnverified(ctx, invitation.Server)
	if err != nil {
		return clusterinfo.Authenticated{}, err
	}
	return payload.Authenticate(invitation.Token, invitation.Pins)
}

func fetchUnverified(ctx context.Context, server Server) (clusterinfo.Unverified, error) {
	answer, err := fetch(ctx, server, &tls.Config{InsecureSkipVerify: true}, bootstrapapi.ConfigMapClusterInfo)
	if errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("%w: `kubectl glowpod invite` publishes it", err)
	}
	if err != nil {
		return clusterinfo.Unverified{}, fmt.Errorf("fetching cluster-info: %w", err)
	}
	return clusterinfo.Received(answer.body, answer.peer), nil
}
