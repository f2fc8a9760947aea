package argocd

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

func withSpec(t *testing.T, spec string) *AppProject {
	text, err := yaml.YAMLToJSON([]byte("spec: " + spec))
	require.NoError(t, err)
	var project AppProject
	require.NoError(t, json.Unmarshal(text, &project))
	return &project
}

func TestDestinations(t *testing.T) {
	const all = `{server: "*", namespace: "*"}, `
	for destinations, want := range map[string]bool{
		``: false,
		`{server: "https://kubernetes.default.svc", namespace: "pay-*"}`: true,
		`{name: in-cluster, namespace: "{pay-prod,x}"}`:                  true,
		`{server: "https://other.example", namespace: "*"}`:              false,
		`{server: "*", namespace: pay-dev}`:                              false,
		`{server: "*", namespace: "!kube-*"}`:                            true,
		all + `{server: "*", namespace: "!pay-prod"}`:                    false,
		all + `{name: "*", namespace: "!pay-prod"}`:                      true,
		all + `{name: "!in-cluster", namespace: other}`:                  false,
		all + `{server: "!https://kubernetes.*", namespace: other}`:      true,
		all + `{server: "!https://kubernetes.*", namespace: "pay-*"}`:    false,
	} {
		assert.Equal(t, want, withSpec(t, "{destinations: ["+destinations+"]}").Reaches("", "pay-prod"), destinations)
	}
	require.True(t, withSpec(t, `{destinations: [{name: hub, namespace: a}]}`).Reaches("hub", "a"))
}

func TestPermittedKinds(t *testing.T) {
	const all = `clusterResourceWhitelist: [{group: "*", kind: "*"}]`
	kind := schema.GroupKind{Group: "guard.glowpod.dev", Kind: "Project"}
	for spec, want := range map[string][2]bool{
		``:  {false, false},
		all: {true, true},
		`clusterResourceWhitelist: [{group: "", kind: "*"}]`:                            {false, false},
		`clusterResourceWhitelist: [{group: "*.dev", kind: Project, name: "pay*"}]`:     {true, false},
		all + `, clusterResourceBlacklist: [{group: guard.glowpod.dev, kind: Project}]`: {false, false},
		all + `, clusterResourceBlacklist: [{group: "*", kind: Project, name: shop}]`:   {true, false},
	} {
		project := withSpec(t, "{"+spec+"}")
		assert.Equal(t, want, [2]bool{project.Permits(kind, "pay"), project.Permits(kind, "")}, spec)
	}
}

func TestRoles(t *testing.T) {
	policy := func(lines ...string) Role { return Role{Name: "r", Policies: lines} }
	groups := func(names ...string) Role { return Role{Name: "r", Groups: names} }
	sound := withRoles("a.b", policy("p,proj:a.b:r , exec, *, a.b/ns/x_*, deny", "p, proj:a.b:r, applications, action/apps/*, a.b/*, allow"), Role{Name: "x-_1", Groups: []string{`"O=A,C=B"`, "Site Ops"}})
	require.Empty(t, sound.CheckRoles())
	for want, role := range map[string]Role{
		"the name is invalid":          {Name: "r_"},
		"must have the form":           policy("g, eve, role:admin"),
		`the subject "proj:a.b:r"`:     policy("p, eve, logs, get, a.b/*, allow"),
		"must be about applications":   policy("p, proj:a.b:r, projects, get, a.b/*, allow"),
		"must have the action":         policy("p, proj:a.b:r, logs, list, a.b/*, allow"),
		"must have the object a.b/NAM": policy("p, proj:a.b:r, logs, get, aXb/*, allow"),
		"written with letters":         policy("p, proj:a.b:r, logs, get, a.b/x/y/z, allow"),
		"must end in allow or deny":    policy("p, proj:a.b:r, logs, get, a.b/*, DENY"),
		`the group "g" is there twice`: groups("g", "g"),
		"is empty":                     groups(`""`),
		"ends with a space":            groups("g "),
		"no quote, tab or line break":  groups("g\ng"),
		"holds a comma":                groups("O=A,C=B"),
	} {
		project := withRoles("a.b", role)
		if problems := project.CheckRoles(); assert.Len(t, problems, 1, want) {
			assert.Contains(t, problems[0].Message, want)
		}
	}
	twice := withRoles("a", groups(), groups())
	require.EqualError(t, twice.CheckRoles(), `AppProject "a", role "r": the role is there twice. Join the two`)
}
