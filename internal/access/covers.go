package access

import (
	"context"
	"slices"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
	"k8s.io/utils/lru"
)

// comparisons remembers which versions of roles cover which: `admin` against `edit` takes milliseconds.
var comparisons = lru.New(1024)

// holder works out one person's rights from roles and bindings.
type holder struct {
	reader     rbacReader
	person     authenticationv1.UserInfo
	everywhere func() ([]roleRules, error)
}

func newHolder(ctx context.Context, reader rbacReader, person authenticationv1.UserInfo) *holder {
	h := &holder{reader: reader, person: person}
	h.everywhere = sync.OnceValues(func() ([]roleRules, error) { return h.boundIn(ctx, "") })
	return h
}

func (h *holder) boundIn(ctx context.Context, namespace string) ([]roleRules, error) {
	refs, err := h.reader.rolesOf(ctx, h.person, namespace)
	held := make([]roleRules, len(refs))
	for i := 0; i < len(refs) && err == nil; i++ {
		held[i], err = h.reader.rulesOf(ctx, refs[i], namespace)
	}
	return held, err
}

// covers reports whether the person's rules in the namespace include all of the wanted ones.
func (h *holder) covers(ctx context.Context, wanted roleRules, namespace string) (bool, error) {
	held, err := h.everywhere()
	if err == nil && namespace != "" {
		var local []roleRules
		local, err = h.boundIn(ctx, namespace)
		held = append(local, held...)
	}
	if err != nil {
		return false, err
	}
	versions := make([]string, len(held))
	for i, role := range held {
		if versions[i] = role.version; role.version == wanted.version {
			return true, nil
		}
	}
	slices.Sort(versions)
	question := wanted.version + strings.Join(versions, "")
	if covered, known := comparisons.Get(question); known {
		return covered.(bool), nil
	}
	var rules []rbacv1.PolicyRule
	for _, role := range held {
		rules = append(rules, role.rules...)
	}
	covered, _ := validation.Covers(rules, wanted.rules)
	comparisons.Add(question, covered)
	return covered, nil
}

// coversRole is false if there is no such ClusterRole.
func (h *holder) coversRole(ctx context.Context, clusterRole, namespace string) (bool, error) {
	wanted, err := h.reader.rulesOf(ctx, rbacv1.RoleRef{Kind: "ClusterRole", Name: clusterRole}, "")
	if err != nil || wanted.version == "" {
		return false, err
	}
	return h.covers(ctx, wanted, namespace)
}

// mayOnBindings reports whether the person's rules have this verb on every RoleBinding of the namespace.
func (h *holder) mayOnBindings(ctx context.Context, verb, namespace string) (bool, error) {
	rule := rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{rbacv1.GroupName}, Resources: []string{"rolebindings"}}
	return h.covers(ctx, roleRules{[]rbacv1.PolicyRule{rule}, verb + " "}, namespace)
}
