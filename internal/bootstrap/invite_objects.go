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
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	"glowpod.dev/guard/internal/bootstrap/cabundle"
)

const (
	inviter   = "glowpod-invite"
	managedBy = "app.kubernetes.io/managed-by"

	// A binding named glowpod-* would need the guard's webhook, and the guard has not joined yet.
	joinRole   = "glowpod:join"
	publicRole = "glowpod:cluster-info"
)

var inviterLabels = map[string]string{managedBy: inviter}

// findAccount works in whichever namespace the chart was installed.
func findAccount(ctx context.Context, admin kubernetes.Interface) (*corev1.ServiceAccount, error) {
	missing := errors.New("the guard is not installed in this cluster: install the chart first, with external.url")
	binding, err := admin.RbacV1().ClusterRoleBindings().Get(ctx, Account, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, missing
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("inviting takes a cluster admin: %w", err)
	case err != nil:
		return nil, err
	}
	i := slices.IndexFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Kind == rbacv1.ServiceAccountKind && s.Name == Account })
	if i < 0 {
		return nil, missing
	}
	account, err := admin.CoreV1().ServiceAccounts(binding.Subjects[i].Namespace).Get(ctx, Account, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w: `helm upgrade` puts it back", err)
	}
	return account, err
}

// allowJoining lets an invite's token get the account's token, and the account renew it and read its
// settings. The account owns this RBAC, so an uninstall removes it.
func allowJoining(ctx context.Context, admin kubernetes.Interface, account *corev1.ServiceAccount) error {
	rule := func(verb, resource string) *rbacapply.PolicyRuleApplyConfiguration {
		return rbacapply.PolicyRule().WithAPIGroups("").WithResources(resource).WithResourceNames(Account).WithVerbs(verb)
	}
	owner := metaapply.OwnerReference().WithAPIVersion("v1").WithKind(rbacv1.ServiceAccountKind).WithName(account.Name).WithUID(account.UID)
	return applyRBAC(ctx, admin,
		rbacapply.Role(joinRole, account.Namespace).WithOwnerReferences(owner).WithRules(rule("create", "serviceaccounts/token"), rule("get", "configmaps")),
		rbacapply.RoleBinding(joinRole, account.Namespace).WithOwnerReferences(owner).WithSubjects(
			rbacapply.Subject().WithKind(rbacv1.GroupKind).WithAPIGroup(rbacv1.GroupName).WithName(invitedGroup(account)),
			rbacapply.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(account.Namespace).WithName(account.Name)))
}

// publishClusterInfo returns the CAs in cluster-info, and whether an invite published it. The
// cluster's own is left as it is, and so is the choice of who may read that.
func publishClusterInfo(ctx context.Context, admin kubernetes.Interface, config *rest.Config) (_ cabundle.Bundle, ours bool, _ error) {
	configMaps := admin.CoreV1().ConfigMaps(metav1.NamespacePublic)
	info, err := configMaps.Get(ctx, bootstrapapi.ConfigMapClusterInfo, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		if info, err = newClusterInfo(config); err == nil {
			_, err = configMaps.Create(ctx, info, metav1.CreateOptions{FieldManager: inviter})
		}
		if apierrors.IsAlreadyExists(err) {
			info, err = configMaps.Get(ctx, bootstrapapi.ConfigMapClusterInfo, metav1.GetOptions{})
		}
	}
	if err != nil {
		return cabundle.Bundle{}, false, fmt.Errorf("publishing kube-public/cluster-info: %w", err)
	}
	bundle, _, err := cabundle.FromKubeconfig(info.Data[bootstrapapi.KubeConfigKey])
	if err != nil {
		return bundle, false, fmt.Errorf("repair or delete ConfigMap kube-public/cluster-info: %w", err)
	}
	if info.Labels[managedBy] != inviter {
		return bundle, false, nil
	}
	return bundle, true, applyRBAC(ctx, admin,
		rbacapply.Role(publicRole, metav1.NamespacePublic).WithRules(
			rbacapply.PolicyRule().WithAPIGroups("").WithResources("configmaps").WithResourceNames(info.Name).WithVerbs("get")),
		rbacapply.RoleBinding(publicRole, metav1.NamespacePublic).WithSubjects(
			rbacapply.Subject().WithKind(rbacv1.UserKind).WithAPIGroup(rbacv1.GroupName).WithName(user.Anonymous)))
}

// newClusterInfo takes the address and the CA from the admin's kubeconfig, and nothing else.
func newClusterInfo(config *rest.Config) (*corev1.ConfigMap, error) {
	config = rest.CopyConfig(config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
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

func applyRBAC(ctx context.Context, admin kubernetes.Interface, role *rbacapply.RoleApplyConfiguration, binding *rbacapply.RoleBindingApplyConfiguration) error {
	options := metav1.ApplyOptions{FieldManager: inviter, Force: true}
	_, err := admin.RbacV1().Roles(*role.Namespace).Apply(ctx, role.WithLabels(inviterLabels), options)
	if err == nil {
		binding.WithRoleRef(rbacapply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("Role").WithName(*role.Name))
		_, err = admin.RbacV1().RoleBindings(*role.Namespace).Apply(ctx, binding.WithLabels(inviterLabels), options)
	}
	if err != nil {
		return fmt.Errorf("writing Role and RoleBinding %s/%s: %w", *role.Namespace, *role.Name, err)
	}
	return nil
}
