package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// BenchmarkListings times whole commands on 1,000 namespaces with 10 members each, against
// `kubectl get rolebindings -A`. One project has half of the namespaces, and 50 share the rest.
func BenchmarkListings(b *testing.B) {
	e, s := private(b), stopwatch{}
	// Written before the install, which is quicker. The guard then stamps them all, as it does once members have settled.
	for i := range 1000 {
		project, name := "large", fmt.Sprintf("n%04d", i)
		if i%2 == 0 {
			project = fmt.Sprint("p", i/20)
		}
		e.create(namespace(name, project))
		var bindings []client.Object
		for m := range benchMembers {
			bindings = append(bindings, labelled(member(project, name, fmt.Sprint("user", m), "admin"), managedBy, "glowpod"))
		}
		e.createAll(bindings)
	}
	e.install("")
	for strings.Contains(e.kubectl("", "get", "rolebindings", "-A", "-l", managedBy+"=glowpod", "-o", `custom-columns=S:.metadata.annotations`), "<none>") {
		<-time.After(pastGrace)
	}

	commands := map[string]string{
		"floor":                   "get rolebindings -A",
		"myprojects":              "get myprojects --as user0",
		"project-list":            "glowpod project list",
		"project-list-owner":      "glowpod project list --as user0",
		"describe-large":          "glowpod project describe large",
		"member-list":             "glowpod member list --project p0",
		"member-list-large":       "glowpod member list --project large",
		"member-list-large-owner": "glowpod member list --project large --as user0",
		"member-list-cluster":     "glowpod member list --cluster",
		"access":                  "glowpod access --user user0",
	}
	for b.Loop() {
		if len(s["floor"]) == 9 {
			continue // a round takes seconds
		}
		for name, command := range commands {
			s.time(name, func() { require.NotEmpty(b, e.kubectl("", strings.Fields(command)...)) })
		}
	}
	s.report(b)
}
