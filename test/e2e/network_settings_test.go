package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestNetworkSettingsApplyAtOnce(t *testing.T) {
	t.Parallel()
	withEitherLeader(t, func(t *testing.T, e *env) {
		project, namespaces := e.project(2)
		guest, guestNamespaces := e.project(1)
		later, operator := unique("later"), unique("operator")

		e.setNetwork(project, fmt.Sprintf("{allowFromProjects: [%s, %[1]s, %s, %s], allowFromNamespaces: [%s], allowFromCIDRs: [10.8.0.0/24, 10.8.0.0/24]}", guest, project, later, operator))
		require.Equal(t, []string{"there is no project " + later + ", so allowFromProjects lets nobody in by that name yet"}, e.warned())
		for _, name := range namespaces {
			e.awaitAdmitted(name, guest+" "+operator+" 10.8.0.0/24")
		}
		require.Empty(t, e.admitted(guestNamespaces[0]))

		e.create(namespace(later, later))
		e.move(guestNamespaces[0], "")
		e.awaitAdmitted(namespaces[0], later+" "+operator+" 10.8.0.0/24")

		e.warned()
		e.setNetwork(project, "{isolation: None, allowFromProjects: ["+later+"]}")
		require.Equal(t, []string{"isolation is None, so everyone is let in and the allow lists are ignored"}, e.warned())
		e.awaitContents(namespaces[1], metadata)
		joined := unique("n")
		e.create(namespace(joined, project), pod(joined))
		require.Equal(t, []string{metadata}, e.contents(joined))

		e.delete(settings(project))
		e.awaitAdmitted(joined, "")
	})
}

func TestBadNetworkSettingsNameTheirField(t *testing.T) {
	t.Parallel()
	e := shared(t)
	for network, want := range map[string]string{
		"{isolation: Open}":                                        `spec.network.isolation: Unsupported value: "Open": supported values: "Project", "None"`,
		"{allowFromProjects: [ok, Shop]}":                          `spec.network.allowFromProjects[1]: Invalid value: "Shop"`,
		"{allowFromNamespaces: ['']}":                              `spec.network.allowFromNamespaces[0]: Invalid value: ""`,
		"{allowFromCIDRs: [10.8.0.0]}":                             `spec.network.allowFromCIDRs[0]: Invalid value: "10.8.0.0"`,
		"{allowFromCIDRs: [10.8.0.5/24]}":                          `[settings] spec.network.allowFromCIDRs[0]: Invalid value: "10.8.0.5/24": must not have bits set beyond the prefix length`,
		"{allowFromCIDRs: ['::ffff:0:0/96']}":                      `[settings] spec.network.allowFromCIDRs[0]: Invalid value: "::ffff:0:0/96"`,
		"{allowFromProjects: [" + strings.Repeat("a, ", 21) + "]}": "spec.network.allowFromProjects: Too many: 21: must have at most 20 items",
	} {
		require.ErrorContains(t, e.tryNetwork(unique("p"), network), want)
	}
}

func TestANameThatAProjectAllowsTakesItsConsent(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	wanted, lister := unique("wanted"), unique("lister")
	e.setNetwork(project, fmt.Sprintf("{allowFromProjects: [%s], allowFromNamespaces: [%s-operator]}", wanted, lister))
	e.awaitAdmitted(namespaces[0], lister+"-operator")
	founder := e.allow(e.mayEditNamespaces(e.as(unique("founder"))), onProjects("create"))

	attempts := []client.Object{namespace(wanted, wanted), settings(wanted), namespace(lister+"-operator", ""), settings(lister, "operator")}
	for _, object := range attempts[:2] {
		refused(t, founder.Create(e.ctx, object), fmt.Sprintf(
			"[found] A new project %q would be let into the network of %s, on which %q lacks `update`. Choose another name, or ask a platform admin.", wanted, project, founder.name))
	}
	for _, object := range attempts[2:] {
		refused(t, founder.Create(e.ctx, object), fmt.Sprintf(
			"[protected] A new namespace %q would be let into the network of project %s, on which %q lacks `update`. Choose another name, or ask a platform admin.", lister+"-operator", project, founder.name))
	}
	e.allow(founder, onProjects("update"), project)
	for _, object := range attempts {
		require.NoError(t, founder.Create(e.ctx, object, client.DryRunAll))
	}
}

func TestAFounderCannotOpenAProjectThatExists(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	owner := e.allow(e.owner(project, namespaces), onProjects("create"))
	for _, network := range []string{"{isolation: None}", "{allowFromCIDRs: [10.0.0.0/8]}", "{allowFromNamespaces: [mine]}", "{allowFromProjects: [mine]}"} {
		refusedBy(t, owner.Create(e.ctx, networkSettings(t, project, network)), "widen")
	}
	owner.create(networkSettings(t, project, "{isolation: Project}"), networkSettings(t, unique("new"), "{isolation: None}"))
}
