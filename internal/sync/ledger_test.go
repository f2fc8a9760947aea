package sync

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"glowpod.dev/guard/internal/project"
)

func writesIn(namespace string, count int) (writes []project.Write) {
	for i := range count {
		writes = append(writes, project.Write{Ref: project.BindingRef(namespace, fmt.Sprint(i)), Change: project.Added})
	}
	return writes
}

func TestANamespacesWritesShareFewLanesAndKeepTheirOrder(t *testing.T) {
	many, few := writesIn("a", 2*writesPerNamespace+1), writesIn("b", 2)
	dealt := lanes(append(many, few...))
	require.Len(t, dealt, writesPerNamespace+len(few))
	require.Equal(t, []project.Write{many[0], many[writesPerNamespace], many[2*writesPerNamespace]}, dealt[0])
	require.Equal(t, []project.Write{many[1], many[writesPerNamespace+1]}, dealt[1])
	require.Equal(t, few[:1], dealt[writesPerNamespace])
}

func TestAWriteThatWasHeldUpGoesAheadOfTheOneThatFailed(t *testing.T) {
	l, plan := newLedger(), writesIn("a", 2)
	var now time.Time
	for range 2 { // the first retry has no delay
		l.begin(plan)
		require.False(t, l.finish(result{ref: plan[0].Ref, refusal: errors.New("timed out")}))
		require.True(t, l.finish(result{ref: plan[1].Ref, expired: true}))
		now = time.Now()
		require.Len(t, l.collect(), 1)
	}
	due, wait := l.due(plan, now)
	require.Equal(t, plan[1:], due)
	require.Positive(t, wait)
}
