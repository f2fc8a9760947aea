package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	"glowpod.dev/guard/internal/bootstrap/cabundle"
)

const (
	inviterName = "glowpod-invite"
	managedBy   = "app.kubernetes.io/managed-by"

	// A binding named glowpod-* would need the guard's webhook, and the guard has not joined yet.
	joinRole   = "glowpod:join"
	publicRole = "glowpod:cluster-info"
)

var inviterLabels = map[string]string{managedBy: inviterName}

// inviter writes an invite's objects as the admin, and remembers which of them are new.
type inviter struct {
	kubernetes.Interface
	config *rest.Config
	undo   []func(context.Context) error
	// opened says that it has let anonymous users read cluster-info.
	opened bool
}

func newInviter(config *rest.Config) (*inviter, error) {
	config = rest.CopyConfig(config)
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &inviter{Interface: clients, config: config}, rest.LoadTLSFiles(config)
}

func (i *inviter) created(object metav1.Object, remove func(context.Context, string, metav1.DeleteOptions) error) {
	i.undo = append(i.undo, func(ctx context.Context) error {
		err := remove(ctx, object.GetName(), *metav1.NewPreconditionDeleteOptions(string(object.GetUID())))
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return fmt.Errorf("%s/%s is left behind: %w", object.GetNamespace(), object.GetName(), err)
		}
		return nil
	})
}

// takeBack matters most for cluster-info: one with a proxy's CA would fail every later invite.
func (i *inviter) takeBack(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	var errs []error
	for _, undo := range slices.Backward(i.undo) {
		errs = append(errs, undo(ctx))
	}
	return errors.Join(errs...)
}

func (i *inviter) warnings(published cabundle.Bundle) []string {
	var warnings []string
	if i.opened {
		warnings = append(warnings, "anyone can now read the cluster's address and CA in ConfigMap kube-public/cluster-info")
	}
	known, _ := cert.ParseCertsPEM(i.config.CAData) // a kubeconfig with no CA knows none
	for _, ca := range published.Beyond(known) {
		warnings = append(warnings, "cluster-info holds the CA "+ca+", which your kubeconfig does not. The guard will trust it: unless a rotation is under way, find out who added it before you join")
	}
	return warnings
}

// findAccount works in whichever namespace the chart was installed.
func (i *inviter) findAccount(ctx context.Context) (*corev1.ServiceAccount, error) {
	missing := errors.New("the guard is not installed in this cluster: install the chart first, with external.url")
	binding, err := i.RbacV1().ClusterRoleBindings().Get(ctx, Account, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, missing
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("inviting takes a cluster admin: %w", err)
	case err != nil:
		return nil, err
	}
	at := slices.IndexFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Kind == rbacv1.ServiceAccountKind && s.Name == Account })
	if at < 0 {
		return nil, missing
	}
	account, err := i.CoreV1().ServiceAccounts(binding.Subjects[at].Namespace).Get(ctx, Account, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w: `helm upgrade` puts it back", err)
	}
	return account, err
}

// allowJoining lets an invite's token get the account's token, and the account renew it and read its
// settings. The account owns this RBAC, so an uninstall removes it.
func (i *inviter) allowJoining(ctx context.Context, account *corev1.ServiceAccount, token *corev1.Secret) error {
	secrets := i.CoreV1().Secrets(metav1.NamespaceSystem)
	token, err := secrets.Create(ctx, token, metav1.CreateOptions{FieldManager: inviterName})
	if err != nil {
		return fmt.Errorf("making the token: %w", err)
	}
	i.created(token, secrets.Delete)
	rule := func(verb, resource string) *rbacapply.PolicyRuleApplyConfiguration {
		return rbacapply.PolicyRule().WithAPIGroups("").WithResources(resource).WithResourceNames(Account).WithVerbs(verb)
	}
	owner := metaapply.OwnerReference().WithAPIVersion("v1").WithKind(rbacv1.ServiceAccountKind).WithName(account.Name).WithUID(account.UID)
	_, err = i.applyRBAC(ctx,
		rbacapply.Role(joinRole, account.Namespace).WithOwnerReferences(owner).WithRules(rule("create", "serviceaccounts/token"), rule("get", "configmaps")),
		rbacapply.RoleBinding(joinRole, account.Namespace).WithOwnerReferences(owner).WithSubjects(
			rbacapply.Subject().WithKind(rbacv1.GroupKind).WithAPIGroup(rbacv1.GroupName).WithName(invitedGroup(account)),
			rbacapply.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(account.Namespace).WithName(account.Name)))
	return err
}

// publishClusterInfo returns the CAs in cluster-info. One that no invite published is left as it is,
// and so is the choice of who may read that.
func (i *inviter) publishClusterInfo(ctx context.Context) (cabundle.Bundle, error) {
	configMaps := i.CoreV1().ConfigMaps(metav1.NamespacePublic)
	info, err := configMaps.Get(ctx, bootstrapapi.ConfigMapClusterInfo, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		if info, err = newClusterInfo(i.config); err == nil {
			info, err = configMaps.Create(ctx, info, metav1.CreateOptions{FieldManager: inviterName})
		}
		if err == nil {
			i.created(info, configMaps.Delete)
		} else if apierrors.IsAlreadyExists(err) {
			info, err = configMaps.Get(ctx, bootstrapapi.ConfigMapClusterInfo, metav1.GetOptions{})
		}
	}
	if err != nil {
		return cabundle.Bundle{}, fmt.Errorf("publishing kube-public/cluster-info: %w", err)
	}
	bundle, _, err := cabundle.FromKubeconfig(info.Data[bootstrapapi.KubeConfigKey])
	if err != nil {
		return bundle, fmt.Errorf("repair or delete ConfigMap kube-public/cluster-info: %w", err)
	}
	if info.Labels[managedBy] == inviterName {
		i.opened, err = i.applyRBAC(ctx,
			rbacapply.Role(publicRole, metav1.NamespacePublic).WithRules(
				rbacapply.PolicyRule().WithAPIGroups("").WithResources("configmaps").WithResourceNames(info.Name).WithVerbs("get")),
			rbacapply.RoleBinding(publicRole, metav1.NamespacePublic).WithSubjects(
				rbacapply.Subject().WithKind(rbacv1.UserKind).WithAPIGroup(rbacv1.GroupName).WithName(user.Anonymous)))
	}
	return bundle, err
}

// newClusterInfo takes the address and the CA from the admin's kubeconfig, and nothing else.
func newClusterInfo(config *rest.Config) (*corev1.ConfigMap, error) {
	bundle, err := cabundle.Parse(config.CAData)
	if err != nil {
		return nil, fmt.Errorf("your kubeconfig has no CA fit to publish, so pass --certificate-authority: %w", err)
	}
	text, err := clientcmd.Write(api.Config{Clusters: map[string]*api.Cluster{"": {Server: config.Host, CertificateAuthorityData: bundle.PEM()}}})
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: bootstrapapi.ConfigMapClusterInfo, Labels: inviterLabels},
		Data:       map[string]string{bootstrapapi.KubeConfigKey: string(text)},
	}, err
}

// applyRBAC writes a Role and its RoleBinding, and reports whether either is new.
func (i *inviter) applyRBAC(ctx context.Context, role *rbacapply.RoleApplyConfiguration, binding *rbacapply.RoleBindingApplyConfiguration) (bool, error) {
	before := len(i.undo)
	binding.WithRoleRef(rbacapply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("Role").WithName(*role.Name))
	err := apply(ctx, i, i.RbacV1().Roles(*role.Namespace), *role.Name, role.WithLabels(inviterLabels))
	if err == nil {
		err = apply(ctx, i, i.RbacV1().RoleBindings(*role.Namespace), *role.Name, binding.WithLabels(inviterLabels))
	}
	if err != nil {
		return false, fmt.Errorf("writing Role and RoleBinding %s/%s: %w", *role.Namespace, *role.Name, err)
	}
	return len(i.undo) > before, nil
}

type applier[Object metav1.Object, Wanted any] interface {
	Get(context.Context, string, metav1.GetOptions) (Object, error)
	Apply(context.Context, Wanted, metav1.ApplyOptions) (Object, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

func apply[Object metav1.Object, Wanted any](ctx context.Context, i *inviter, objects applier[Object, Wanted], name string, wanted Wanted) error {
	_, absent := objects.Get(ctx, name, metav1.GetOptions{})
	object, err := objects.Apply(ctx, wanted, metav1.ApplyOptions{FieldManager: inviterName, Force: true})
	if err == nil && apierrors.IsNotFound(absent) {
		i.created(object, objects.Delete)
	}
	return err
}
