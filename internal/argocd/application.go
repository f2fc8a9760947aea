package argocd

import (
	"cmp"
	"slices"
	"strings"
)

// Application is the part of Argo CD's type that tells what it writes, and for whom.
type Application struct {
	Metadata `json:"metadata"`
	Spec     struct {
		Project     string      `json:"project"`
		Destination Destination `json:"destination"`
		SyncPolicy  struct {
			SyncOptions              []string `json:"syncOptions"`
			ManagedNamespaceMetadata *struct {
				Labels map[string]string `json:"labels"`
			} `json:"managedNamespaceMetadata"`
		} `json:"syncPolicy"`
	} `json:"spec"`
	// Operation is a sync that has been asked for, until it ends.
	Operation *Operation `json:"operation"`
	Status    struct {
		Resources      []ObjectRef `json:"resources"`
		OperationState struct {
			Phase     string    `json:"phase"`
			Operation Operation `json:"operation"`
		} `json:"operationState"`
	} `json:"status"`
}

// Operation is a sync.
type Operation struct {
	InitiatedBy struct {
		Username  string `json:"username"`
		Automated bool   `json:"automated"`
	} `json:"initiatedBy"`
	Sync struct {
		SyncOptions []string `json:"syncOptions"`
	} `json:"sync"`
}

// ObjectRef names an object in a cluster.
type ObjectRef struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// sync returns the one that is under way, if any.
func (a *Application) sync() *Operation {
	if state := &a.Status.OperationState; a.Operation == nil && (state.Phase == "Running" || state.Phase == "Terminating") {
		return &state.Operation
	}
	return a.Operation
}

// active reports whether the controller may be writing for the Application now.
func (a *Application) active() bool { return a.sync() != nil || a.DeletionTimestamp != nil }

// SyncedBy says who started the sync that is under way, if that is recorded.
func (a *Application) SyncedBy() string {
	sync := cmp.Or(a.sync(), &Operation{})
	if sync.InitiatedBy.Username == "" && sync.InitiatedBy.Automated {
		return "automated"
	}
	return sync.InitiatedBy.Username
}

func (a *Application) hasOption(option string) bool {
	return slices.Contains(a.Spec.SyncPolicy.SyncOptions, option) || a.sync() != nil && slices.Contains(a.sync().Sync.SyncOptions, option)
}

// deploysTo reports whether the destination is the cluster that Argo CD runs in, which has this name.
func (a *Application) deploysTo(clusterName string) bool {
	if a.Spec.Destination.Name != "" {
		return a.Spec.Destination.Name == cmp.Or(clusterName, thisCluster.Name)
	}
	host, _, _ := strings.Cut(strings.TrimPrefix(a.Spec.Destination.Server, "https://"), ":")
	return slices.Contains([]string{"", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}, strings.TrimSuffix(host, "/"))
}

// nameIn returns the name that Argo CD uses, given its namespace: with "_" in a tracking mark, with "/" in a request.
func (a *Application) nameIn(home, separator string) string {
	if a.Namespace == home {
		return a.Name
	}
	return a.Namespace + separator + a.Name
}

func (a *Application) projectName() string { return cmp.Or(a.Spec.Project, "default") }
