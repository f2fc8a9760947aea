package admit

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"glowpod.dev/guard/internal/project"
)

// settleTime is long enough for a deleted copy to come back.
const settleTime = project.Grace + time.Second

// awaitSettled holds a request until it can lose no member and bring none back, or until the
// syncer has had its time.
func (r *review) awaitSettled(ctx context.Context, name string, assess func(*project.State) project.Impact) (project.Impact, error) {
	var impact project.Impact
	confirmed, giveUp := sets.New[project.Ref](), time.Now().Add(settleTime)
	err := wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		for {
			impact = assess(r.Store.State(name))
			unconfirmed := sets.New(impact.Confirm...).Difference(confirmed).UnsortedList()
			if len(unconfirmed) == 0 {
				return len(impact.Unsettled) == 0 || time.Now().After(giveUp), nil
			}
			confirmed.Insert(unconfirmed...)
			if err := r.Store.Refresh(ctx, unconfirmed...); err != nil {
				return false, err
			}
		}
	})
	return impact, err
}

// requireSettled refuses a namespace's arrival or departure, under this rule, if waiting does not help.
func (r *review) requireSettled(ctx context.Context, rule Rule, name string, assess func(*project.State) project.Impact) (project.Impact, error) {
	impact, err := r.awaitSettled(ctx, name, assess)
	if len(impact.Unsettled) > 0 {
		r.refuse(rule.says("Namespace %q must wait: a change to the access of %s has not reached all of project %q, and would be lost. "+
			"Try again; if it persists, the guard's log names the namespace that refuses its writes.", r.Name, project.List(impact.Unsettled), name))
	}
	return impact, err
}
