package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// team makes random changes to two projects, and keeps a model of who should have what. The model
// knows nothing of grants and copies: only who was given which role, and what goes with a namespace.
type team struct {
	*env
	random   *rand.Rand
	projects []string
	// projectOf holds every namespace of the team's, with "" for one in no project.
	projectOf map[string]string
	access    map[holder]holding
	story     []string
}

type holder struct{ project, user string }

type holding struct {
	role string
	way  way
	// home is the namespace that takes the access with it, for the ways that have one.
	home string
}

type way string

const (
	byKubectl   way = "kubectl"
	byGit       way = "Git"
	byDashboard way = "Glowpod"
	bySharing   way = "sharing"
)

// operation is a request, or a sequence, that is sent again until it succeeds.
type operation func() error

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (m *team) namespacesOf(project string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.projectOf)), func(name string) bool { return m.projectOf[name] != project })
}

// round sends one to three operations at once, and returns how many.
func (m *team) round() (int, error) {
	project := pick(m.random, m.projects...)
	users := []string{"ann", "bob", "eve", "ci", "cd"}
	m.random.Shuffle(len(users), func(i, j int) { users[i], users[j] = users[j], users[i] })

	var operations []operation
	if m.random.IntN(4) == 0 {
		operations = append(operations, m.glowpodSequence(project, users[0]))
	} else {
		// These commute, so the model does not depend on which wins a race.
		before := m.namespacesOf(project)
		if m.random.IntN(3) > 0 {
			operations = append(operations, m.changeNamespace(project))
		}
		steady := slices.DeleteFunc(before, func(name string) bool { return m.projectOf[name] != project })
		for _, name := range users[:1+m.random.IntN(2)] {
			operations = append(operations, m.changeAccess(holder{project, name}, steady))
		}
	}
	var group errgroup.Group
	operations = slices.DeleteFunc(operations, func(o operation) bool { return o == nil })
	for _, o := range operations {
		group.Go(o)
	}
	m.story = append(m.story, "|")
	return len(operations), group.Wait()
}

func (m *team) tell(words ...any) { m.story = append(m.story, fmt.Sprintln(words...)) }

func (m *team) changeNamespace(project string) operation {
	inside, outside := m.namespacesOf(project), m.namespacesOf("")
	switch choice := m.random.IntN(7); {
	case len(inside) < 2 || choice < 2 && len(inside) < 5:
		name := unique("n")
		m.projectOf[name] = project
		m.tell("create", name, "in", project)
		return persist(func() error { return client.IgnoreAlreadyExists(m.Create(m.ctx, namespace(name, project))) })
	case choice < 4 && len(outside) > 0:
		name := pick(m.random, outside...)
		m.projectOf[name] = project
		m.tell("join", name, "to", project)
		return persist(func() error { return m.label(name, project) })
	case choice < 6:
		name, to := pick(m.random, inside...), pick(m.random, "", m.projects[1-slices.Index(m.projects, project)])
		m.tell("move", name, "to", to)
		return then(persist(func() error { return m.label(name, to) }), m.depart(name, to))
	default:
		name, stuck := pick(m.random, inside...), m.random.IntN(4) == 0
		m.tell("delete", name, "stuck:", stuck)
		m.depart(name, "")
		delete(m.projectOf, name)
		return persist(func() error {
			if stuck {
				if err := m.merge(namespace(name, ""), `{"metadata":{"finalizers":["example.com/keep"]}}`); err != nil {
					return err
				}
			}
			return client.IgnoreNotFound(m.Delete(m.ctx, namespace(name, "")))
		})
	}
}

// depart updates the model, and returns the operation that tidies away the shared bindings left behind.
func (m *team) depart(name, to string) operation {
	var leftBehind []operation
	maps.DeleteFunc(m.access, func(who holder, has holding) bool {
		if has.home == name && has.way == bySharing {
			leftBehind = append(leftBehind, m.revoke(who, has, nil))
		}
		return has.home == name
	})
	m.projectOf[name] = to
	return then(leftBehind...)
}

func (m *team) changeAccess(who holder, namespaces []string) operation {
	had, exists := m.access[who]
	if had.way == byDashboard || len(namespaces) == 0 {
		return nil
	}
	var steps []operation
	if exists {
		m.tell("revoke", who, had)
		delete(m.access, who)
		steps = append(steps, m.revoke(who, had, namespaces))
	}
	if !exists || m.random.IntN(2) == 0 {
		home := pick(m.random, namespaces...)
		has := holding{pick(m.random, "view", "edit", "admin"), pick(m.random, byKubectl, byKubectl, byGit, bySharing), home}
		m.tell("grant", who, has)
		steps = append(steps, m.grant(grantFor(who, has)))
		if has.way == byKubectl {
			has.home = ""
		}
		m.access[who] = has
	}
	return then(steps...)
}

func grantFor(who holder, has holding) *rbacv1.RoleBinding {
	switch has.way {
	case bySharing:
		return sharedBinding(has.home, who.project+"-"+who.user, has.role, user(who.user))
	case byGit:
		return annotated(member(who.project, has.home, who.user, has.role), argoMark, "app")
	default:
		return member(who.project, has.home, who.user, has.role)
	}
}

func (m *team) grant(grant *rbacv1.RoleBinding) operation {
	return persist(func() error {
		err := m.Create(m.ctx, grant.DeepCopy())
		// Either an earlier try went through, or a revoked member's copy has yet to go.
		if stored := grant.DeepCopy(); apierrors.IsAlreadyExists(err) && m.Get(m.ctx, client.ObjectKeyFromObject(grant), stored) == nil && stored.Labels[copyLabel] == "" {
			return nil
		}
		return err
	})
}

// revoke looks for a kubectl member's grant as a person would, since it may have been handed over.
func (m *team) revoke(who holder, has holding, namespaces []string) operation {
	grant := grantFor(who, has)
	return persist(func() error {
		for _, name := range namespaces {
			stored := binding(name, grant.Name, "")
			if grant.Namespace == "" && m.Get(m.ctx, client.ObjectKeyFromObject(stored), stored) == nil && stored.Labels[copyLabel] == "" {
				grant = stored
			}
		}
		if grant.Namespace == "" {
			return fmt.Errorf("%v has no grant", who)
		}
		return client.IgnoreNotFound(m.Delete(m.ctx, grant))
	})
}

func (m *team) glowpodSequence(project, name string) operation {
	g, who := glowpod{person: m.person, project: project}, holder{project, name}
	inside, outside := m.namespacesOf(project), m.namespacesOf("")
	// It shows, and so rewrites, every member; but the team leaves alone what Git keeps.
	var members []string
	roles := map[string]string{}
	for other, has := range m.access {
		if other.project == project && has.way != bySharing {
			members = append(members, other.user)
		}
		if other.project == project && has.home == "" {
			roles[other.user] = has.role
		}
	}
	adopt := func() {
		for name, role := range roles {
			m.access[holder{project, name}] = holding{role: role, way: byDashboard}
		}
	}

	switch choice := m.random.IntN(6); {
	case len(inside) == 0:
		return nil
	case choice == 0 && len(outside) > 0:
		m.tell("Glowpod adds", outside[0], "to", project)
		adopt()
		m.projectOf[outside[0]] = project
		return persist(func() error { return g.add(outside[0], roles) })
	case choice == 1 && len(inside) > 1:
		m.tell("Glowpod takes out", inside[0])
		adopt()
		// A member whose only grant is there would go with it, a documented limit, so it first makes each its own.
		var steps []operation
		for name, role := range roles {
			steps = append(steps, persist(func() error { return g.remove(name, inside...) }), persist(func() error { return g.set(name, role, inside...) }))
		}
		return then(append(steps, persist(func() error { return g.takeOut(inside[0], members...) }), m.depart(inside[0], ""))...)
	case m.access[who].home != "":
		return nil
	case choice < 4:
		role := pick(m.random, "view", "edit", "admin")
		m.tell("Glowpod sets", who, role)
		m.access[who] = holding{role: role, way: byDashboard}
		return persist(func() error { return g.set(name, role, inside...) })
	default:
		m.tell("Glowpod removes", who)
		delete(m.access, who)
		return persist(func() error { return g.remove(name, inside...) })
	}
}

// mismatch compares every binding and policy of the team's namespaces with the model.
func (m *team) mismatch() error {
	for name, project := range m.projectOf {
		var want, got []string
		for who, has := range m.access {
			if who.project == project {
				want = append(want, who.user+" "+has.role)
			}
		}
		var bindings rbacv1.RoleBindingList
		if err := m.List(m.ctx, &bindings, client.InNamespace(name)); err != nil {
			return err
		}
		for _, b := range bindings.Items {
			for _, subject := range b.Subjects {
				got = append(got, subject.Name+" "+b.RoleRef.Name)
			}
		}
		stored, admits := policy(name, isolation), ""
		if err := m.Get(m.ctx, client.ObjectKeyFromObject(stored), stored); err == nil {
			admits = admittedProject(stored)
		}
		if slices.Sort(want); !slices.Equal(want, slices.Sorted(slices.Values(got))) || admits != project {
			return fmt.Errorf("namespace %s of project %q admits %q and gives %q; the model says %q", name, project, admits, got, want)
		}
	}
	return nil
}

func persist(try operation) operation {
	return func() error {
		var last error
		err := wait.PollUntilContextTimeout(context.Background(), 5*tick, 3*patience, true, func(context.Context) (bool, error) {
			last = try()
			return last == nil, nil
		})
		return errors.Join(err, last)
	}
}

func then(steps ...operation) operation {
	return func() error {
		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	}
}

// play runs rounds until done, comparing the cluster with the model after every few, and twice at the end.
func (m *team) play(done func(operations int) bool) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w\nafter %s", err, m.story[max(0, len(m.story)-80):])
		}
	}()
	for rounds, count := 1, 0; !done(count); rounds++ {
		if count, err = m.round(); err == nil && rounds%5 == 0 {
			err = persist(m.mismatch)()
		}
		if err != nil {
			return err
		}
	}
	if err := persist(m.mismatch)(); err != nil {
		return err
	}
	// By now every doubt has ended and every copy has settled, so nothing more may come or go.
	for end := time.Now().Add(12 * time.Second); err == nil && time.Now().Before(end); <-time.After(50 * tick) {
		err = m.mismatch()
	}
	return err
}
