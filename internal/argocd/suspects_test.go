package argocd

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhoMayBeWriting(t *testing.T) {
	binding, prod := ObjectRef{"RoleBinding", "dev", "ci"}, ObjectRef{Kind: namespaceKind, Name: "prod"}
	meta := &metav1.ObjectMeta{}
	create := func(object ObjectRef) Write { return Write{Object: object, New: meta} }
	update := func(object ObjectRef) Write { return Write{Object: object, Old: meta, New: meta} }
	// An Application is its name, then "!" if it is syncing, and then what else is true of it.
	deployer := func(text string, object ObjectRef) Deployer {
		d := Deployer{Application: &Application{}, Project: withSpec(t, `{destinations: [{server: "*", namespace: dev}]}`)}
		d.Name = text[:1]
		if strings.Contains(text, "!") {
			d.Operation = &Operation{}
		}
		if strings.Contains(text, "lists") {
			d.Status.Resources = []ObjectRef{object}
		}
		if strings.Contains(text, "elsewhere") {
			d.Project.Spec.Destinations = nil
		}
		if strings.Contains(text, "namespaces") {
			d.Project.Spec.ClusterResourceWhitelist = []KindPattern{{Kind: namespaceKind}}
		}
		if strings.Contains(text, "creates") {
			d.Spec.Destination.Namespace, d.Spec.SyncPolicy.SyncOptions = object.Name, []string{"CreateNamespace=true"}
		}
		return d
	}
	for _, test := range []struct {
		write        Write
		stored       bool
		marked, rest string
		// want ends in "?" if the writer is unknown.
		want string
	}{
		{create(binding), false, "a", "b!lists", "a"},
		{update(binding), false, "a", "b!lists", "a"},
		{update(binding), true, "a!", "b!", "a"},
		{update(binding), true, "a", "b! c d!elsewhere", "ab"},
		{Write{Object: binding, Old: meta}, true, "a!", "b! c!lists dlists", "ac"},
		{Write{Object: binding, Old: meta}, true, "a", "b!", "ab"},
		{Write{Object: binding, Old: meta}, true, "", "b!", "b?"},
		{create(prod), false, "", "", "?"},
		{create(prod), false, "", "acreates bcreates", "ab"},
		{create(prod), false, "", "acreates b!creates", "b"},
		{create(prod), false, "a", "bcreates c!namespaces", "ab"},
		{create(ObjectRef{Kind: namespaceKind, Name: "dev"}), false, "", "b!", "b?"},
		{update(prod), true, "a", "b!namespaces c! dcreates", "ab"},
		{update(prod), true, "a!", "b!namespaces c!lists", "ac"},
	} {
		a := &Attribution{Marked: test.marked, Unknown: test.marked == ""}
		var all []Deployer
		for text := range strings.FieldsSeq(test.marked + " " + test.rest) {
			if all = append(all, deployer(text, test.write.Object)); text == test.marked {
				a.Suspects = []Suspect{{Deployer: all[0]}}
			}
		}
		if !a.proves(test.write, test.stored) {
			a.widen(test.write, test.stored, all)
		}
		var got strings.Builder
		for _, suspect := range a.Suspects {
			got.WriteString(suspect.Name)
		}
		if a.Unknown {
			got.WriteString("?")
		}
		assert.Equal(t, test.want, got.String(), "%+v", test)
	}
}
