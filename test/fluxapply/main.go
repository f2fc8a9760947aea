// Command fluxapply does what Flux's kustomize-controller does with one Kustomization, through
// Flux's own library: it applies the objects in NEW, and prunes those that are only in OLD.
// It is a module of its own, so that Flux stays out of the guard's dependencies.
//
//	fluxapply NEW OLD
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
)

func main() {
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, newFile, oldFile string) error {
	objects, err := read(newFile)
	if err != nil {
		return err
	}
	stale, err := read(oldFile)
	if err != nil {
		return err
	}
	stale = slices.DeleteFunc(stale, func(old *unstructured.Unstructured) bool {
		return slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return utils.FmtUnstructured(o) == utils.FmtUnstructured(old) })
	})

	api, err := client.New(config.GetConfigOrDie(), client.Options{})
	if err != nil {
		return err
	}
	manager := ssa.NewResourceManager(api, polling.NewStatusPoller(api, api.RESTMapper(), polling.Options{}),
		ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"})
	manager.SetOwnerLabels(objects, "project", "flux-system")
	options := ssa.DefaultApplyOptions()
	options.Force = true // a Kustomization's `force`, which replaces an object whose immutable fields change
	changes, err := manager.ApplyAllStaged(ctx, objects, options)
	if err != nil {
		return err
	}
	pruning := ssa.DefaultDeleteOptions()
	pruning.Inclusions = manager.GetOwnerLabels("project", "flux-system")
	pruned, err := manager.DeleteAll(ctx, stale, pruning)
	if err != nil {
		return err
	}
	for _, change := range append(changes.Entries, pruned.Entries...) {
		fmt.Println(change)
	}
	return nil
}

func read(path string) ([]*unstructured.Unstructured, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	objects, err := utils.ReadObjects(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	return objects, normalize.UnstructuredList(objects)
}
