package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestAProjectsSchema(t *testing.T) {
	t.Parallel()
	e := shared(t)
	for want, project := range map[string][]string{
		"metadata.name must be":           {"a.b"},
		"spec.environments[0]":            {"p", "Prod"},
		"spec.environments[1]: Duplicate": {"p", "prod", "prod"},
		"must be at most 63 characters":   {strings.Repeat("p", 40), strings.Repeat("e", 23)},
	} {
		err := e.Create(e.ctx, settings(project[0], project[1:]...))
		require.True(t, apierrors.IsInvalid(err), err)
		require.ErrorContains(t, err, want)
	}
	_, err := e.cluster.Kubectl(e.ctx, "apiVersion: guard.glowpod.dev/v1alpha1\nkind: Project\nmetadata: {name: p}\nspec: {environments: [1]}", "create", "-f-")
	require.ErrorContains(t, err, "spec.environments[0] in body must be of type string")
}

func TestAProjectKeepsItsEnvironments(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project := unique("p")
	prod, staging := project+"-prod", project+"-staging"
	e.allow(e.as(unique("platform")), onProjects("create")).create(settings(project, "prod", "staging"))

	for _, name := range []string{prod, staging} {
		e.awaitContents(name, bothPolicies...)
		e.awaitFilled(name)
		require.Subset(t, get(e, namespace(name, "")).Labels, map[string]string{projectLabel: project, enforce: "baseline"})
	}
	e.create(member(project, prod, "bob", "edit"))
	eventually(t, []string{"NAME", "NAMESPACES", "MEMBERS", "READY", "REASON", "AGE", project, "2", "1", "True", "Synced"}, func() []string {
		fields := strings.Fields(e.kubectl("", "get", "project", project))
		return fields[:len(fields)-1]
	})
	require.Equal(t, []string{prod, staging}, get(e, settings(project)).Status.Namespaces)
	e.awaitCondition(project, "AccessComplete", "True NoGaps")

	refused(t, e.label(prod, ""), fmt.Sprintf(
		`[leave] Namespace %q is listed in the environments of Project %q. It must have the label hub.glowpod.dev/project=%[2]s until you take it off that list.`, prod, project))
	e.as(guardUser).move(prod, "") // past the webhooks
	eventually(t, project, func() string { return get(e, namespace(prod, "")).Labels[projectLabel] })
	e.awaitAccess(project, "bob", []string{prod, staging}, "edit grant", "edit copy")

	first := get(e, namespace(staging, ""))
	e.delete(first)
	eventually(t, true, func() bool {
		again := namespace(staging, "")
		return e.exists(again) && again.UID != first.UID
	})
	e.awaitContents(staging, metadata, isolation, memberName(project, "bob"))
	e.awaitFilled(prod, staging)

	e.writesNothing(project+"-", func() { e.delete(settings(project)) })
	e.move(staging, "")
}

func TestListingAnExistingNamespaceIsAJoin(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	other, _ := e.project(1)
	theirs := project + "-theirs"
	e.create(namespace(theirs, ""), namespace(project+"-taken", other), member(project, namespaces[0], "bob", "edit"))
	writer := e.allow(e.as(unique("platform")), onProjects("create", "patch", "update"))

	refusedBy(t, writer.Create(e.ctx, settings(project, "theirs")), "join")
	refusedBy(t, e.Create(e.ctx, settings(project, "taken")), "join")
	refusedBy(t, e.Create(e.ctx, settings("kube", "public")), "protected")
	forged := annotated(settings(project), "guard.glowpod.dev/listed-by", fmt.Sprintf(`{"joined":[%q]}`, get(e, namespace(theirs, "")).UID))
	writer.create(forged)
	require.Empty(t, forged.Annotations)

	e.makeAdmin(writer, theirs, namespaces[0])
	require.NoError(t, writer.merge(settings(project), `{"spec":{"environments":["theirs"]}}`))
	e.awaitContents(theirs, metadata, isolation, memberName(project, "bob"), writer.name)
	require.Len(t, e.logged(func(l line) bool { return l.Namespace == theirs && l.By == writer.name && l.Change == "labelled" }), 1)
}

func TestAStrangersNamespaceWithAListedNameStaysOut(t *testing.T) {
	t.Parallel()
	e := private(t).install("")
	release := e.withoutLeader()
	e.create(settings("shop", "prod"))
	refusedBy(t, e.Create(e.ctx, namespace("shop-prod", "other")), "leave")
	require.NoError(t, e.cluster.Guard.Stop())
	e.create(namespace("shop-prod", "")) // this fails open

	release()
	require.NoError(t, e.cluster.Guard.Start(e.ctx))
	e.awaitCondition("shop", "Ready", "False EnvironmentTaken")
	e.awaitEvent("default", "EnvironmentTaken", "Namespace shop-prod was made by someone else")
	require.Empty(t, get(e, namespace("shop-prod", "")).Labels[projectLabel])
	e.move("shop-prod", "shop")
	e.awaitCondition("shop", "Ready", "True Synced")
}

func TestARefusedWriteIsShownWhereItHappens(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	lift := e.obstacle(namespaces[1], refuseGuard)
	e.create(settings(project), member(project, namespaces[0], "bob", "edit"))

	e.awaitCondition(project, "Ready", "False WriteRefused")
	e.awaitEvent(namespaces[1], "WriteRefused", "another webhook says no")
	lift()
	e.awaitCondition(project, "Ready", "True Synced")
	e.hasAccess(project, "bob", namespaces, "edit grant", "edit copy")
}

func TestAProjectObjectAloneIsAProject(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project := unique("p")
	founder := e.allow(e.mayEditNamespaces(e.as(unique("user"))), onProjects("create"))
	e.create(settings(project))
	refusedBy(t, founder.Create(e.ctx, namespace(unique("n"), project)), "join")
}

func TestTheRightToFoundSetsNoOtherProjectsSettings(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	founder := e.allow(e.as(unique("user")), onProjects("create"))
	refusedBy(t, founder.Create(e.ctx, claiming(project)), "join")
	refusedBy(t, founder.Create(e.ctx, settings(project, "mine")), "join")
	e.makeAdmin(founder, namespaces...)
	founder.create(claiming(project))
}
