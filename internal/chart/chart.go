// Package chart renders parts of the embedded chart with Helm's own engine, for the commands that
// run where the guard is not installed.
package chart

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
	"helm.sh/helm/v4/pkg/strvals"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"glowpod.dev/guard/charts"
	"glowpod.dev/guard/internal/config"
)

const (
	// Name is that of the chart, and of the ConfigMap and the webhook configurations that it installs.
	Name = charts.Name
	// DefaultNamespace is where the manual installs it.
	DefaultNamespace = "glowpod-system"
)

// Release is what would be passed to `helm install`.
type Release struct {
	Namespace  string
	ValueFiles []string
	Set        []string
}

// Config returns the settings with which the guard would start.
func (r Release) Config() (*config.Config, error) {
	var settings corev1.ConfigMap
	if err := render(r, "templates/config.yaml", &settings); err != nil {
		return nil, err
	}
	return ConfigIn(&settings)
}

// ConfigIn reads the chart's ConfigMap.
func ConfigIn(settings *corev1.ConfigMap) (*config.Config, error) {
	return config.Parse("ConfigMap "+settings.Name, []byte(settings.Data["config.yaml"]), "")
}

// ProjectCRD returns the definition of the Project resource.
func ProjectCRD() (*apiextensionsv1.CustomResourceDefinition, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	return &crd, render(Release{Namespace: DefaultNamespace}, "templates/guard.glowpod.dev_projects.yaml", &crd)
}

func render[T any](release Release, template string, into *T) error {
	files, err := embedded()
	if err != nil {
		return err
	}
	chart, err := loader.LoadFiles(files)
	if err != nil {
		return err
	}
	chart.Templates = slices.DeleteFunc(chart.Templates, func(file *common.File) bool {
		return file.Name != template && !strings.HasPrefix(path.Base(file.Name), "_")
	})
	overrides, err := release.overrides()
	if err != nil {
		return err
	}
	values, err := util.ToRenderValues(chart, overrides, common.ReleaseOptions{Name: Name, Namespace: release.Namespace, IsInstall: true}, nil)
	if err != nil {
		return err
	}
	rendered, err := engine.Render(chart, values)
	if err != nil {
		return fmt.Errorf("the chart's values: %w", err)
	}
	return yaml.Unmarshal([]byte(rendered[path.Join(Name, template)]), into)
}

func embedded() (files []*archive.BufferedFile, err error) {
	err = fs.WalkDir(charts.Files, Name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := charts.Files.ReadFile(name)
		files = append(files, &archive.BufferedFile{Name: strings.TrimPrefix(name, Name+"/"), Data: data})
		return err
	})
	return files, err
}

func (r Release) overrides() (common.Values, error) {
	values := common.Values{}
	for _, name := range r.ValueFiles {
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("reading --values: %w", err)
		}
		read, err := loader.LoadValues(bytes.NewReader(text))
		if err != nil {
			return nil, fmt.Errorf("reading --values %s: %w", name, err)
		}
		values = loader.MergeMaps(values, read)
	}
	for _, set := range r.Set {
		if err := strvals.ParseInto(set, values); err != nil {
			return nil, fmt.Errorf("reading --set: %w", err)
		}
	}
	return values, nil
}
