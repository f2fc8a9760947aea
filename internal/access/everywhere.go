package access

// This file puts one question to the API server for many namespaces, with as few reviews as will settle it.

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	// batchSize is how many namespaces are reviewed at once.
	batchSize = 32
	// examples is how many a refusal names.
	examples = 5
)

// question takes a namespace, or "" for all of them.
type question func(ctx context.Context, namespace string) (bool, error)

// lacking returns some of the namespaces for which the API server says no. The cache's guess picks
// what to ask first, so that a stranger costs little in a large project, and so does a cluster admin.
func (c *Checker) lacking(ctx context.Context, namespaces []string, guess, ask question) ([]string, error) {
	everywhere, err := guess(ctx, "")
	var doubted []string
	for i := 0; i < len(namespaces) && len(doubted) < examples && !everywhere && err == nil; i++ {
		var likely bool
		if likely, err = guess(ctx, namespaces[i]); !likely {
			doubted = append(doubted, namespaces[i])
		}
	}
	if err != nil || c.TrustsCache && len(doubted) == 0 {
		return nil, err
	}
	if refused, err := refusedAmong(ctx, doubted, ask); len(refused) > 0 || err != nil {
		return refused, err
	}
	rest := slices.DeleteFunc(slices.Clone(namespaces), func(namespace string) bool { return slices.Contains(doubted, namespace) })
	// Where the cache was wrong, another authorizer is at work, and may well answer for all at once.
	if len(rest) > 1 && (everywhere || len(doubted) > 0) {
		if allowed, err := ask(ctx, ""); allowed || err != nil {
			return nil, err
		}
	}
	for batch := range slices.Chunk(rest, batchSize) {
		if refused, err := refusedAmong(ctx, batch, ask); len(refused) > 0 || err != nil {
			return refused, err
		}
	}
	return nil, nil
}

func refusedAmong(ctx context.Context, namespaces []string, ask question) (refused []string, err error) {
	answers := make([]bool, len(namespaces))
	group, ctx := errgroup.WithContext(ctx)
	for i, namespace := range namespaces {
		group.Go(func() (err error) {
			answers[i], err = ask(ctx, namespace)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, allowed := range answers {
		if !allowed {
			refused = append(refused, namespaces[i])
		}
	}
	return refused, nil
}
