package aggregated

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"glowpod.dev/guard/internal/aggregated/accessapi"
)

const myProjectKind = "MyProject"

var myProjects = schema.GroupResource{Group: accessapi.Group, Resource: accessapi.MyProjects}

// serveMyProjects lists them, or gets one if name is set. Someone else's project looks like none.
func (a *API) serveMyProjects(w http.ResponseWriter, r *http.Request, caller user.Info, name string) {
	var options metav1.ListOptions
	err := metav1.Convert_url_Values_To_v1_ListOptions(new(r.URL.Query()), &options, nil)
	byLabel, labelErr := labels.Parse(options.LabelSelector)
	byField, fieldErr := fields.ParseAndTransformSelector(options.FieldSelector, runtime.DefaultMetaV1FieldSelectorConversion)
	if err := errors.Join(err, labelErr, fieldErr); err != nil {
		fail(w, apierrors.NewBadRequest(err.Error()))
		return
	}
	if options.Watch {
		fail(w, apierrors.NewMethodNotSupported(myProjects, "watch"))
		return
	}
	projects, err := a.projectsOf(r.Context(), authenticationv1.UserInfo{Username: caller.GetName(), Groups: caller.GetGroups()})
	if err != nil {
		fail(w, apierrors.NewServiceUnavailable(err.Error()))
		return
	}
	projects = slices.DeleteFunc(projects, func(p accessapi.MyProject) bool {
		return name != "" && p.Name != name || !byLabel.Matches(labels.Set(p.Labels)) || !byField.Matches(fields.Set{metav1.ObjectNameField: p.Name})
	})
	switch {
	case name != "" && len(projects) == 0:
		fail(w, apierrors.NewNotFound(myProjects, name))
	case strings.Contains(r.Header.Get("Accept"), "as=Table"):
		respond(w, http.StatusOK, tableOf(projects))
	case name != "":
		respond(w, http.StatusOK, &projects[0])
	default:
		respond(w, http.StatusOK, &accessapi.MyProjectList{
			TypeMeta: metav1.TypeMeta{APIVersion: accessapi.GroupVersion, Kind: myProjectKind + "List"}, Items: projects,
		})
	}
}

// tableOf returns what `kubectl get` prints.
func tableOf(projects []accessapi.MyProject) *metav1.Table {
	table := &metav1.Table{
		TypeMeta: metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: "Table"},
		ColumnDefinitions: []metav1.TableColumnDefinition{
			{Name: "Name", Type: "string", Format: "name"}, {Name: "Roles", Type: "string"}, {Name: "Namespaces", Type: "string"},
		},
	}
	for _, p := range projects {
		row := metav1.TableRow{}
		row.Cells = append(row.Cells, p.Name, strings.Join(p.Roles, ","), strings.Join(p.NamespaceNames(), ","))
		row.Object.Raw, _ = json.Marshal(p) // plain fields cannot fail
		table.Rows = append(table.Rows, row)
	}
	return table
}
