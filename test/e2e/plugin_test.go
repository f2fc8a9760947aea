package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// printed is what a run of the plugin printed. In out, each gap between columns is " | ".
type printed struct {
	out, errOut string
	code        int
}

var columnGap = regexp.MustCompile(` {3,}`)

// cast is a project with an owner, a read-only member and a stranger.
type cast struct {
	*env
	project    string
	namespaces []string
	names      *strings.Replacer
}

// newCast lets commands and their output say PROJECT, NS0, NS1, OWNER, READER and STRANGER.
func newCast(e *env, size int) *cast {
	c := &cast{env: e}
	c.project, c.namespaces = e.project(size)
	owner, reader := e.owner(c.project, c.namespaces), e.as(unique("reader"))
	e.create(member(c.project, c.namespaces[0], reader.name, "view"))
	for _, namespace := range c.namespaces {
		reader.awaitRight("list", "", "pods", namespace, "")
	}
	c.names = strings.NewReplacer("PROJECT", c.project, "NS", c.project+"-00",
		"OWNER", owner.name, "READER", reader.name, "STRANGER", unique("stranger"))
	// The guard's cache may be a moment behind the API server's.
	eventually(e.t, strings.Join(c.namespaces, " "), reader.ownNamespaces)
	return c
}

func (c *cast) say(text string) string { return c.names.Replace(text) }

func (c *cast) try(line string) printed {
	c.t.Helper()
	command := exec.CommandContext(c.ctx, filepath.Join(c.cluster.Tools.Bin, "kubectl-glowpod"), strings.Fields(c.say(line))...)
	var out, errOut strings.Builder
	command.Env, command.Stdout, command.Stderr = c.cluster.Env(), &out, &errOut
	if err := command.Run(); command.ProcessState == nil {
		require.NoError(c.t, err)
	}
	return printed{columnGap.ReplaceAllString(out.String(), " | "), errOut.String(), command.ProcessState.ExitCode()}
}

func (c *cast) succeeds(line string) printed {
	c.t.Helper()
	result := c.try(line)
	require.Zero(c.t, result.code, "%s: %s", line, result.errOut)
	return result
}

// prints checks all of the standard output.
func (c *cast) prints(line string, want ...string) printed {
	c.t.Helper()
	result := c.succeeds(line)
	require.Equal(c.t, c.say(strings.Join(append(want, ""), "\n")), result.out, line)
	return result
}

// shows checks some whole lines of the standard output.
func (c *cast) shows(line string, want ...string) printed {
	c.t.Helper()
	result := c.succeeds(line)
	for _, row := range want {
		require.Contains(c.t, strings.Split(result.out, "\n"), c.say(row), line)
	}
	return result
}

func (c *cast) fails(line, want string) printed {
	c.t.Helper()
	result := c.try(line)
	require.Contains(c.t, result.errOut, c.say(want), line)
	require.Equal(c.t, 1, result.code, line)
	return result
}

func TestPluginRefusesBadInput(t *testing.T) {
	t.Parallel()
	c := newCast(shared(t), 1)
	for line, want := range map[string]string{
		"member add --project PROJECT --user a --user b --role owner":        `run this once for each of ["a" "b"]`,
		"member add --project nowhere --user bob --role owner":               `there is no project "nowhere"`,
		"member add --project Bad_Name --user bob --role owner":              `"Bad_Name" is no project's name`,
		"member add --project PROJECT --user bob --role admin":               `--role must be owner, member or read-only, not "admin"`,
		"member add --project PROJECT --user system:anonymous --role owner":  `starts with "system:"`,
		"member add --project PROJECT --user bob --role owner --dry-run=yes": "--dry-run must be none, server or client",
		"member add --project PROJECT --user bob --role owner -o xml":        `unable to match a printer`,
		"member add --cluster --user bob --role member":                      "--cluster takes --role owner",
		"member remove --project= --user bob":                                `"" is no project's name`,
		"member rmove --project PROJECT":                                     `unknown command "rmove"`,
		"member list --project PROJECT -o xml":                               "--output must be table, json, yaml, name or csv",
		"member apply --project PROJECT --user=":                             "--user or --group is empty",
		"namespace create PROJECT-x --project nowhere":                       `there is no project "nowhere"`,
		"namespace create PROJECT-x Bad --project PROJECT":                   `"Bad" is no namespace's name`,
		"member list":                             "give either --project P or --cluster",
		"member list PROJECT":                     "name the project with --project",
		"member add --project PROJECT --user bob": "give the member a --role",
		"member add --project PROJECT --user bob --role owner -n default":            `namespace "default" is not in project "PROJECT"`,
		"member add --project PROJECT --user bob --role owner -n a,b --dry-run":      `"a,b" is no namespace's name`,
		"member add --project PROJECT --user system:serviceaccount:a:b --role owner": "a service account cannot be a member",
		"project lsit":                   "did you mean list?",
		"project create alone":           "at least one namespace",
		"project delete nowhere --yes":   `there is no project "nowhere"`,
		"project list --context nowhere": `context "nowhere" does not exist`,
		"audit -f nowhere.log":           "no such file",
	} {
		require.Empty(t, c.fails(line, want).out)
	}
	require.False(t, c.exists(namespace(c.project+"-x", "")))
	c.hasAccess(c.project, "bob", c.namespaces, "")
}

func TestKubectlCompletesThePluginsArguments(t *testing.T) {
	t.Parallel()
	c, folder := newCast(shared(t), 1), t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(c.cluster.Tools.Bin, "kubectl-glowpod"), filepath.Join(folder, "kubectl_complete-glowpod")))
	for typed, want := range map[string]string{
		"member add --cluster --role=":                             "read-only\ncustom\nowner",
		"project describe --as READER p":                           "PROJECT",
		"member list --as OWNER --project p":                       "PROJECT",
		"namespace remove PROJECT-":                                "NS0",
		"member remove --as OWNER --project PROJECT --user reader": "READER",
	} {
		command := exec.CommandContext(c.ctx, filepath.Join(c.cluster.Tools.ControlPlane, "kubectl"), strings.Fields(c.say("__complete glowpod "+typed))...)
		command.Env = append(c.cluster.Env(), "PATH="+folder+string(os.PathListSeparator)+c.cluster.Tools.Bin)
		out, err := command.Output()
		require.NoError(t, err)
		require.Equal(t, c.say(want)+"\n:4\n", string(out), typed)
	}
}
