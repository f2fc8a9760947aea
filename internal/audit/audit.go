// Package audit writes the audit lines: one per decision, and one per change of access.
package audit

import (
	"strings"

	"go.uber.org/zap"
	admissionv1 "k8s.io/api/admission/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"glowpod.dev/guard/internal/project"
)

// Outcome is what became of a request.
type Outcome string

// Failed means that no decision could be made, so the API server applies the failure policy.
const (
	Allowed Outcome = "allowed"
	Patched Outcome = "patched"
	Denied  Outcome = "denied"
	Failed  Outcome = "failed"
)

// Decision is what is recorded of one admission.
type Decision struct {
	Name    string
	Project string
	Outcome Outcome
	Rule    string
	Reason  string
	// Application and SyncedBy say for whom an Argo CD controller wrote.
	Application, SyncedBy string
}

// Annotations returns the decision as it goes into the API server's own audit log.
func (d Decision) Annotations() map[string]string {
	annotations := map[string]string{"decision": string(d.Outcome)}
	for key, value := range map[string]string{"project": d.Project, "rule": d.Rule, "reason": d.Reason, "application": d.Application, "synced-by": d.SyncedBy} {
		if value != "" {
			annotations[key] = value
		}
	}
	return annotations
}

// Log writes to a logger that must not sample.
type Log struct{ Logger *zap.Logger }

// Admission records a decision.
func (l Log) Admission(request *admissionv1.AdmissionRequest, d Decision) {
	l.Logger.Info("admission",
		zap.String("uid", string(request.UID)),
		zap.String("user", request.UserInfo.Username),
		zap.Strings("groups", request.UserInfo.Groups),
		zap.String("operation", string(request.Operation)),
		zap.String("kind", request.Kind.Kind),
		zap.String("namespace", request.Namespace),
		zap.String("name", d.Name),
		zap.String("asks", asks(request)),
		zap.String("project", d.Project),
		zap.String("decision", string(d.Outcome)),
		zap.String("rule", d.Rule),
		zap.String("reason", d.Reason),
		zap.Bool("dryRun", request.DryRun != nil && *request.DryRun),
		ifSet("application", d.Application),
		ifSet("syncedBy", d.SyncedBy),
	)
}

func ifSet(key, value string) zap.Field {
	if value == "" {
		return zap.Skip() //nolint:forbidigo // no test is skipped
	}
	return zap.String(key, value)
}

// Write records a change that has been made.
func (l Log) Write(w project.Write) { l.write("changed ", w) }

// Withheld records a change that audit mode did not make.
func (l Log) Withheld(w project.Write) { l.write("would change ", w) }

func (l Log) write(verb string, w project.Write) {
	by, name, namespace := zap.String("by", w.By), zap.String("project", w.Project), zap.String("namespace", w.Ref.Namespace)
	change := zap.String("change", string(w.Change))
	switch {
	case w.Ref.Kind == project.KindBinding:
		l.Logger.Info(verb+"access", by, name, namespace, zap.String("name", w.Ref.Name),
			zap.String("subject", describe(w.Subjects)), zap.String("role", string(w.Role)), change)
	case w.Ref.IsPolicy():
		l.Logger.Info(verb+"policy", by, name, namespace, zap.String("name", w.Ref.Name), change)
	case w.Change != project.Unmarked:
		l.Logger.Info(verb+"namespace", by, name, namespace, change)
	}
}

func describe(subjects []rbacv1.Subject) string {
	described := make([]string, len(subjects))
	for i, subject := range subjects {
		if described[i] = subject.Kind + ":" + subject.Name; subject.Namespace != "" {
			described[i] = subject.Kind + ":" + subject.Namespace + "/" + subject.Name
		}
	}
	return strings.Join(described, ",")
}

// Grant records a grant that a person's own request made or revoked.
func (l Log) Grant(request project.Request, grant *project.Binding, change project.Change) {
	l.Write(project.Write{
		Ref: grant.Ref(), Change: change, Project: grant.Project, Subjects: grant.Subjects, Role: grant.Role, By: request.User,
	})
}
