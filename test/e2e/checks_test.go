package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	patience = 45 * time.Second
	tick     = 10 * time.Millisecond
	// pastGrace is how long a test watches for something that must not happen.
	pastGrace = 3 * time.Second
)

// eventually waits until got returns want.
func eventually[T any](t testing.TB, want T, got func() T) {
	t.Helper()
	for end := time.Now().Add(patience); !assert.ObjectsAreEqual(want, got()); <-time.After(tick) {
		if time.Now().After(end) {
			require.Equal(t, want, got())
		}
	}
}

// consistently checks that got keeps returning want.
func consistently[T any](t testing.TB, want T, period time.Duration, got func() T) {
	t.Helper()
	for end := time.Now().Add(period); time.Now().Before(end); <-time.After(5 * tick) {
		require.Equal(t, want, got())
	}
}

// refused checks that the guard refused with exactly this message.
func refused(t testing.TB, err error, message string) {
	t.Helper()
	require.Error(t, err)
	_, got, _ := strings.Cut(err.Error(), `.guard.glowpod.dev" denied the request: `)
	require.Equal(t, message, got, "the whole error: %v", err)
	require.True(t, apierrors.IsForbidden(err))
}

// refusedBy checks only which rule refused.
func refusedBy(t testing.TB, err error, rule string) {
	t.Helper()
	require.ErrorContains(t, err, "denied the request: ["+rule+"] ")
}

func get[T client.Object](e *env, object T) T {
	e.t.Helper()
	require.NoError(e.t, e.Get(e.ctx, client.ObjectKeyFromObject(object), object))
	return object
}

func (e *env) exists(object client.Object) bool {
	e.t.Helper()
	err := e.Get(e.ctx, client.ObjectKeyFromObject(object), object)
	require.NoError(e.t, client.IgnoreNotFound(err))
	return err == nil
}

func (e *env) stored(project, namespace, name string) *rbacv1.RoleBinding {
	e.t.Helper()
	return get(e, binding(namespace, memberName(project, name), ""))
}

// access describes a user's binding in each namespace, such as "edit grant", "view copy",
// "admin unstamped", or "" for none.
func (e *env) access(project, name string, namespaces ...string) []string {
	e.t.Helper()
	described := make([]string, len(namespaces))
	for i, namespace := range namespaces {
		b := binding(namespace, memberName(project, name), "")
		switch {
		case !e.exists(b) || len(b.Subjects) == 0:
		case b.Labels[copyLabel] == "true":
			described[i] = b.RoleRef.Name + " copy"
		case b.Annotations[stamp] != "":
			described[i] = b.RoleRef.Name + " grant"
		default:
			described[i] = b.RoleRef.Name + " unstamped"
		}
	}
	return described
}

func (e *env) hasAccess(project, name string, namespaces []string, want ...string) {
	e.t.Helper()
	require.Equal(e.t, want, e.access(project, name, namespaces...))
}

func (e *env) awaitAccess(project, name string, namespaces []string, want ...string) {
	e.t.Helper()
	eventually(e.t, want, func() []string { return e.access(project, name, namespaces...) })
}

func (e *env) keepsAccess(project, name string, namespaces []string, want ...string) {
	e.t.Helper()
	consistently(e.t, want, pastGrace, func() []string { return e.access(project, name, namespaces...) })
}

// contents lists the names of a namespace's bindings and policies.
func (e *env) contents(namespace string) []string {
	e.t.Helper()
	var bindings rbacv1.RoleBindingList
	var policies networkingv1.NetworkPolicyList
	require.NoError(e.t, e.List(e.ctx, &bindings, client.InNamespace(namespace)))
	require.NoError(e.t, e.List(e.ctx, &policies, client.InNamespace(namespace)))
	var names []string
	for _, b := range bindings.Items {
		names = append(names, b.Name)
	}
	for _, p := range policies.Items {
		names = append(names, p.Name)
	}
	slices.Sort(names)
	return names
}

func (e *env) awaitContents(namespace string, want ...string) {
	e.t.Helper()
	eventually(e.t, slices.Sorted(slices.Values(want)), func() []string { return e.contents(namespace) })
}

// awaitFilled waits until the guard has taken all of its marks off the namespaces.
func (e *env) awaitFilled(names ...string) {
	e.t.Helper()
	for _, name := range names {
		eventually(e.t, false, func() bool { return hasGuardMarks(get(e, namespace(name, ""))) })
	}
}

func hasGuardMarks(namespace *corev1.Namespace) bool {
	for _, marks := range []map[string]string{namespace.Labels, namespace.Annotations} {
		for key := range marks {
			if strings.HasPrefix(key, "guard.glowpod.dev/") {
				return true
			}
		}
	}
	return false
}

func (p *person) can(verb, apiGroup, resource, namespace, name string) bool {
	p.t.Helper()
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: apiGroup, Resource: resource, Namespace: namespace, Name: name},
	}}
	p.create(review)
	return review.Status.Allowed
}

func (p *person) awaitRight(verb, apiGroup, resource, namespace, name string) {
	p.t.Helper()
	eventually(p.t, true, func() bool { return p.can(verb, apiGroup, resource, namespace, name) })
}

func (e *env) awaitEvent(namespace, reason, message string) {
	e.t.Helper()
	eventually(e.t, true, func() bool {
		var events corev1.EventList
		require.NoError(e.t, e.List(e.ctx, &events, client.InNamespace(namespace)))
		return slices.ContainsFunc(events.Items, func(event corev1.Event) bool {
			return event.Reason == reason && strings.Contains(event.Message, message)
		})
	})
}

// awaitCondition waits for a Project's condition to have this status and reason.
func (e *env) awaitCondition(project, conditionType, want string) {
	e.t.Helper()
	eventually(e.t, want, func() string {
		stored := get(e, settings(project))
		if condition := meta.FindStatusCondition(stored.Status.Conditions, conditionType); condition != nil && condition.ObservedGeneration == stored.Generation {
			return string(condition.Status) + " " + condition.Reason
		}
		return ""
	})
}

// line is a line of the guard's log.
type line struct {
	Level, Msg, Project, Namespace                     string
	UID, User, Operation, Kind, Name, Decision, Reason string
	Rule, By, Subject, Role, Change                    string
	Groups                                             []string
	DryRun                                             bool
}

func readLines[T line | auditv1.Event](t testing.TB, path string, keep func(T) bool) []T {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var kept []T
	for raw := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var parsed T
		require.NoError(t, json.Unmarshal(raw, &parsed), "%s", raw)
		if keep(parsed) {
			kept = append(kept, parsed)
		}
	}
	return kept
}

func (e *env) logged(keep func(line) bool) []line {
	e.t.Helper()
	return readLines(e.t, e.cluster.Guard.Log, keep)
}

// guardWrites lists the writes that the API server has seen the guard try in namespaces with this prefix.
func (e *env) guardWrites(prefix string) []string {
	e.t.Helper()
	var writes []string
	for _, event := range readLines(e.t, e.cluster.Path("audit.log"), func(event auditv1.Event) bool {
		return event.User.Username == guardUser && strings.HasPrefix(event.ObjectRef.Namespace, prefix)
	}) {
		writes = append(writes, event.Verb+" "+event.RequestURI)
	}
	return writes
}

// writesNothing checks that the guard writes nothing, during act and for a while after it, in
// namespaces with this prefix.
func (e *env) writesNothing(prefix string, act func()) {
	e.t.Helper()
	before := len(e.guardWrites(prefix))
	// The API server logs a write just after it has answered, so let the count come to rest.
	eventually(e.t, true, func() bool {
		<-time.After(10 * tick)
		previous := before
		before = len(e.guardWrites(prefix))
		return before == previous
	})
	act()
	consistently(e.t, []string{}, pastGrace, func() []string { return append([]string{}, e.guardWrites(prefix)[before:]...) })
}
