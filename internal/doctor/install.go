package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"glowpod.dev/guard/internal/aggregated/accessapi"
	"glowpod.dev/guard/internal/chart"
	"glowpod.dev/guard/internal/config"
	"glowpod.dev/guard/internal/project"
)

// install is what the cluster shows of the guard.
type install struct {
	installed bool
	namespace string
	// running is nil if the install has no readable settings, and unreadable then says why.
	running    *config.Config
	unreadable error
	// settings are the ones to examine the cluster under: running, or those of the chart's values.
	settings *config.Config
	// hooks holds, by the kind of their configuration, how the API server calls the guard.
	hooks map[string][]admissionv1.WebhookClientConfig
}

const (
	mutating   = "MutatingWebhookConfiguration"
	validating = "ValidatingWebhookConfiguration"
	// staleLease is well past a lease's term, to allow for this machine's clock.
	staleLease = 2 * time.Minute
)

var auditWarning = regexp.MustCompile(`would (refuse|patch): \[`)

func findInstall(ctx context.Context, clients kubernetes.Interface, release chart.Release) (*install, error) {
	i := &install{namespace: release.Namespace, hooks: map[string][]admissionv1.WebhookClientConfig{}}
	mutators, err := clients.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, chart.Name, one)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	for _, hook := range mutators.Webhooks {
		i.addHook(mutating, hook.ClientConfig)
	}
	validators, err := clients.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, chart.Name, one)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	for _, hook := range validators.Webhooks {
		i.addHook(validating, hook.ClientConfig)
	}

	stored, err := clients.CoreV1().ConfigMaps(i.namespace).Get(ctx, chart.Name, one)
	i.installed = err == nil || len(i.hooks) > 0
	switch {
	case err == nil:
		i.running, i.unreadable = chart.ConfigIn(stored)
	case apierrors.IsNotFound(err):
		i.unreadable = err
	default:
		return nil, err
	}
	if i.settings = i.running; i.running != nil && len(release.Set)+len(release.ValueFiles) == 0 {
		return i, nil
	}
	release.Namespace = i.namespace
	i.settings, err = release.Config()
	return i, err
}

// addHook leaves out the fill, which calls the API server itself.
func (i *install) addHook(kind string, hook admissionv1.WebhookClientConfig) {
	if hook.Service != nil && hook.Service.Name != chart.Name {
		return
	}
	if i.hooks[kind] = append(i.hooks[kind], hook); hook.Service != nil {
		i.namespace = hook.Service.Namespace
	}
}

// enforces reports whether a guard is there to make the writes of these very settings.
func (i *install) enforces() bool { return i.settings == i.running && i.running.Mode == config.Enforce }

func (e *exam) checkInstall(_ context.Context, n *notes) error {
	switch {
	case !e.installed:
		n.add(OK, "The guard is not installed. What follows is a preview of an install in %s.", e.namespace)
	case e.running == nil:
		n.add(Problem, "The guard's settings in %s cannot be read, so the chart's values stand in: %v. Check --guard-namespace, use the plugin of the guard's version, or install the chart again.", e.namespace, e.unreadable)
	case e.running.Mode == config.Audit:
		n.add(Warning, "The guard in %s is in audit mode, so it refuses and writes nothing. Set the chart's mode=enforce when ready.", e.namespace)
	default:
		n.add(OK, "The guard in %s is set to enforce.", e.namespace)
	}
	if e.running != nil && e.settings != e.running {
		changed := cmp.Or(strings.Join(changedSettings(e.running, e.settings), ", "), "nothing")
		n.add(OK, "What follows is a preview of an upgrade to the chart's defaults and the values given, which changes: %s.", changed)
	}
	return nil
}

func (e *exam) checkWebhooks(ctx context.Context, n *notes) error {
	for _, kind := range []string{mutating, validating} {
		if len(e.hooks[kind]) == 0 {
			n.add(Problem, "%s %s is missing or empty, so the rules do not hold. Install the chart again.", kind, chart.Name)
		}
	}
	if len(n.findings) > 0 {
		return nil
	}
	probes := []struct {
		kind, prefix, label string
	}{
		// The first webhook takes this mark off.
		{mutating, "doctor", project.FillingLabel},
		// Only the second sees a generated name, and refuses to put this one into a project.
		{validating, "kube-doctor", project.Label},
	}
	for _, probe := range probes {
		answered, err := e.probe(ctx, probe.prefix, probe.label)
		switch {
		case answered:
			continue
		case err == nil:
			n.add(Problem, "A dry run passed %s %s by. Check that the guard's pods in %s are ready, and that its selectors and conditions are the chart's.", probe.kind, chart.Name, e.namespace)
		case strings.Contains(err.Error(), ".guard.glowpod.dev"):
			n.add(Problem, "They do not answer: %v. Check that the guard's pods in %s are ready, and that the API server may reach them.", err, e.namespace)
		default:
			n.add(Skipped, "A dry run of a new namespace was stopped by something else: %v", err)
		}
		return nil
	}
	n.add(OK, "They answer a dry run.")
	return nil
}

// probe reports whether the guard patches or refuses a new namespace with this label, or in audit mode says that it would.
func (e *exam) probe(ctx context.Context, prefix, label string) (bool, error) {
	var warnings strings.Builder
	api := rest.CopyConfig(e.api)
	api.WarningHandler = rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
	clients, err := kubernetes.NewForConfig(api)
	if err != nil {
		return false, err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix, Labels: map[string]string{label: project.True}}}
	if namespace, err = clients.CoreV1().Namespaces().Create(ctx, namespace, dryRun); err != nil {
		return strings.Contains(err.Error(), `.guard.glowpod.dev" denied`), err
	}
	return namespace.Labels[label] == "" || auditWarning.MatchString(warnings.String()), nil
}

func (e *exam) checkAPIService(ctx context.Context, n *notes) error {
	name := path.Base(accessapi.GroupVersion) + "." + accessapi.Group
	var service struct {
		Status struct{ Conditions []metav1.Condition }
	}
	err := getJSON(ctx, e.clients, "/apis/apiregistration.k8s.io/v1/apiservices/"+name, &service)
	switch available := meta.FindStatusCondition(service.Status.Conditions, "Available"); {
	case apierrors.IsNotFound(err) && (e.running == nil || !e.running.Fill.Enabled):
		n.add(OK, "There is none, as the fill is off.")
	case apierrors.IsNotFound(err):
		n.add(Problem, "APIService %s is missing, so requests return before their bindings and policies exist. Install the chart again.", name)
	case err != nil:
		return err
	case available == nil || available.Status != metav1.ConditionTrue:
		cause := "it has no status yet"
		if available != nil {
			cause = available.Message
		}
		n.add(Problem, "APIService %s is not available, so no namespace finishes deleting: %s. Check the guard's pods in %s.", name, cause, e.namespace)
	default:
		n.add(OK, "%s is available.", name)
	}
	return nil
}

func (e *exam) checkSyncer(ctx context.Context, n *notes) error {
	lease, err := e.clients.CoordinationV1().Leases(e.namespace).Get(ctx, project.ManagedByGuard, one)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if holder, renewed := lease.Spec.HolderIdentity, lease.Spec.RenewTime; holder == nil || *holder == "" || renewed == nil || time.Since(renewed.Time) > staleLease {
		n.add(Problem, "No replica leads, so nothing is repaired. Check the guard's pods in %s and their log.", e.namespace)
	}
	n.otherwise("A replica leads.")
	return nil
}

// getJSON reads a kind that has no typed client here, without the cost of discovery.
func getJSON[T any](ctx context.Context, clients kubernetes.Interface, url string, into *T) error {
	result := clients.Discovery().RESTClient().Get().AbsPath(url).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	text, _ := result.Raw() // the error is the one above
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("reading %s: %w", url, err)
	}
	return nil
}
