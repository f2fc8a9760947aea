// Package doctor examines a cluster, with or without the guard: what the guard would write there,
// what that would break, and whether an install is healthy. It stores nothing.
package doctor

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"glowpod.dev/guard/internal/chart"
)

var (
	all    = metav1.ListOptions{}
	one    = metav1.GetOptions{}
	dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
)

// exam holds what the checks share.
type exam struct {
	api     *rest.Config
	clients kubernetes.Interface
	*install
	*projects
	// Several checks need these, and none fails the others for lack of the right to list them.
	nodes     func() (*corev1.NodeList, error)
	workloads func() ([]workload, error)
}

type check struct {
	name string
	run  func(context.Context, *notes) error
}

// Run examines the cluster. Values in the release take the place of an install's settings.
func Run(ctx context.Context, api *rest.Config, release chart.Release) (*Report, error) {
	api = rest.CopyConfig(api)
	api.ContentType = runtime.ContentTypeProtobuf
	api.WarningHandlerWithContext, api.WarningHandler = nil, rest.NoWarnings{} // a probe's warnings are not for the user
	clients, err := kubernetes.NewForConfig(api)
	if err != nil {
		return nil, err
	}
	e := &exam{api: api, clients: clients}
	e.nodes = sync.OnceValues(func() (*corev1.NodeList, error) { return clients.CoreV1().Nodes().List(ctx, all) })
	e.workloads = sync.OnceValues(func() ([]workload, error) { return e.readWorkloads(ctx) })
	if e.install, err = findInstall(ctx, clients, release); err == nil {
		e.projects, err = readProjects(ctx, clients, e.settings.Cluster())
	}
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("doctor reads the whole cluster, so ask a platform admin to run it: %w", err)
	} else if err != nil {
		return nil, err
	}

	checks := e.checks()
	results := make([]notes, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() {
			results[i].check = check.name
			if err := check.run(ctx, &results[i]); apierrors.IsForbidden(err) {
				results[i].add(Skipped, "%v", err)
			} else if err != nil {
				results[i].add(Problem, "The cluster did not answer, so try again: %v", err)
			}
		})
	}
	running.Wait()
	report := &Report{Installed: e.installed, Writes: e.writes}
	for _, result := range results {
		report.Findings = append(report.Findings, result.findings...)
	}
	return report, nil
}

func (e *exam) checks() []check {
	checks := []check{{"install", e.checkInstall}}
	if e.installed {
		checks = append(checks, []check{
			{"webhooks", e.checkWebhooks},
			{"apiservice", e.checkAPIService},
			{"certificate", e.checkCertificate},
			{"syncer", e.checkSyncer},
		}...)
	}
	return append(checks, []check{
		{"writes", e.checkWrites},
		{"projects", e.checkProjects},
		{"widening", e.checkWidening},
		{"network-plugin", e.checkNetworkPlugin},
		{"provider", e.checkProvider},
		{"ingress", e.checkIngress},
		{"exposed", e.checkExposed},
		{"pod-security", e.checkPodSecurity},
	}...)
}
