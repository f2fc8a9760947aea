package sync

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"glowpod.dev/guard/internal/project"
)

// Notices tell the other replicas of a request in doubt whose fill deleted bindings, and so left
// nothing to carry the doubt. A notice is a short-lived Lease in the guard's namespace. Only a slow
// request needs one, as the syncer restores no binding within project.SharedGrace.
type Notices struct {
	*Writer
	Namespace string
}

// PostIfSlow posts a notice if the request is still in doubt halfway through that grace.
func (n *Notices) PostIfSlow(name string, doubt project.Doubt) {
	time.AfterFunc(project.SharedGrace/2, func() {
		if !n.Store.State(name).InDoubt(&doubt) {
			return
		}
		ctx, cancel := context.WithDeadline(context.Background(), doubt.Until)
		defer cancel()
		err := n.Client.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
			Namespace: n.Namespace, GenerateName: "glowpod-in-doubt-",
			Labels:      map[string]string{project.Label: name},
			Annotations: map[string]string{project.DoubtAnnotation: doubt.String()},
		}})
		if err != nil {
			log.Log.Error(err, "could not tell the other replicas of a slow request", "project", name)
		}
	})
}

// Read passes every notice on to the store, and deletes it when it expires, whoever posted it.
func (n *Notices) Read(ctx context.Context, informers cache.Informers) error {
	informer, err := informers.GetInformer(ctx, &coordinationv1.Lease{})
	if err != nil {
		return fmt.Errorf("watching Leases: %w", err)
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(object any) {
		lease := object.(*coordinationv1.Lease).DeepCopy()
		doubt := project.ReadDoubt(lease.Annotations)
		if doubt == nil {
			return
		}
		n.Store.Expect(lease.Labels[project.Label], project.Request{Doubt: *doubt, Removes: true})
		time.AfterFunc(time.Until(doubt.Until), func() {
			if err := client.IgnoreNotFound(n.Client.Delete(ctx, lease)); err != nil && ctx.Err() == nil {
				log.Log.Error(err, "could not delete an expired notice", "lease", lease.Name)
			}
		})
	}})
	return err
}
