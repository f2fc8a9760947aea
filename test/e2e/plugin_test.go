package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMemberAdd(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	owner := e.owner(project, namespaces)
	add := func(flags string) (string, error) {
		return e.cluster.Kubectl(e.ctx, "", strings.Fields("glowpod member add "+strings.ReplaceAll(flags, "PROJECT", project))...)
	}
	added := func(flags string) string {
		out, err := add(flags)
		require.NoError(t, err)
		return out
	}

	require.Equal(t, "rolebinding.rbac.authorization.k8s.io/"+memberName(project, "ldap:bob")+" created\n", added("--project PROJECT --user ldap:bob --role member"))
	e.hasAccess(project, "ldap:bob", namespaces, "edit grant", "edit copy")
	added("--project PROJECT --user eve --role read-only -n " + namespaces[1] + " --as " + owner.name)
	e.hasAccess(project, "eve", namespaces, "view copy", "view grant")

	added("--project PROJECT --user ann --role owner --dry-run=server")
	manifest := added("--project PROJECT --user ann --role owner --dry-run=client -o yaml --kubeconfig=/dev/null -n " + namespaces[0])
	e.hasAccess(project, "ann", namespaces, "", "")
	e.kubectl(manifest, "apply", "-f-")
	e.hasAccess(project, "ann", namespaces, "admin grant", "admin copy")

	added("--cluster --group PROJECT --role custom --cluster-role edit")
	require.Equal(t, "edit", get(e, clusterBinding("glowpod-member-"+hash("Group", project), "")).RoleRef.Name)

	for flags, want := range map[string]string{
		"--project PROJECT --user ldap:bob --role owner":             `User "ldap:bob" is a member already`,
		"--project PROJECT --user a --user b --role owner":           `run this once for each of ["a" "b"]`,
		"--project nowhere --user bob --role owner":                  `project "nowhere" has no namespace`,
		"--project Bad_Name --user bob --role owner":                 `"Bad_Name" is no project's name`,
		"--project PROJECT --user bob --role admin":                  `--role must be owner, member or read-only, not "admin"`,
		"--project PROJECT --user system:anonymous --role owner":     `starts with "system:"`,
		"--project PROJECT --user bob --role owner --dry-run=yes":    "--dry-run must be none, server or client",
		"--project PROJECT --user bob --role owner --as " + "nobody": "name one with --namespace",
		"--cluster --user bob --role member":                         "--cluster takes --role owner",
	} {
		_, err := add(flags)
		require.ErrorContains(t, err, want)
	}
}
