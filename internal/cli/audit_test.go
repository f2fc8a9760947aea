package cli

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/text/encoding/unicode"
	admissionv1 "k8s.io/api/admission/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"glowpod.dev/guard/internal/audit"
	"glowpod.dev/guard/internal/project"
)

// auditSample is written by the guard's own logger.
func auditSample() string {
	var text bytes.Buffer
	encoding := zap.NewProductionEncoderConfig()
	at := time.Date(2020, 1, 2, 3, 4, 0, 0, time.UTC)
	encoding.EncodeTime = func(_ time.Time, out zapcore.PrimitiveArrayEncoder) { zapcore.RFC3339NanoTimeEncoder(at, out) }
	log := audit.Log{Logger: zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.AddSync(&text), zap.InfoLevel))}
	bob := project.BindingName("shop", project.Subject{Kind: "User", Name: "cn=bob"})
	decide := func(user string, outcome audit.Outcome, reason string, dryRun bool) {
		request := &admissionv1.AdmissionRequest{Operation: admissionv1.Create, Namespace: "a", DryRun: &dryRun}
		request.Kind.Kind, request.UserInfo.Username = "RoleBinding", user
		request.Object.Raw, _ = json.Marshal(project.NewBinding("shop", "a", project.Subject{Kind: "User", Name: "cn=bob"}, project.Owner)) // plain fields
		log.Admission(request, audit.Decision{Name: bob, Project: "shop", Outcome: outcome, Reason: reason})
	}
	write := func(home, namespace, name string, change project.Change, subjects ...rbacv1.Subject) {
		log.Write(project.Write{Ref: project.BindingRef(namespace, name), Change: change, Project: home, By: "ann", Role: "member", Subjects: subjects})
	}

	log.Logger.Info("Starting workers", zap.Any("name", map[string]string{"a": "b"}))
	decide("eve\x1b[2J", audit.Denied, "[grant] No.", false)
	decide("ann", audit.Allowed, "", true)
	at = at.Add(time.Minute)
	decide("ann", audit.Patched, "[grant] Stamped.", false)
	decide("ann", audit.Allowed, "", false)
	for _, namespace := range []string{"b", "a"} {
		write("shop", namespace, bob, project.Added, rbacv1.Subject{Kind: "User", Name: "cn=bob"})
	}
	write("shop", "b", bob, project.Settled, rbacv1.Subject{Kind: "User", Name: "cn=bob"})
	at = at.Add(time.Minute)
	write("blog", "c", "glowpod-shared-1", project.Removed, rbacv1.Subject{Kind: "User", Name: "cn=bob,ou=x"}, rbacv1.Subject{Kind: "ServiceAccount", Namespace: "c", Name: "ci"})
	return text.String()
}

func runAudit(t *testing.T, log, flags string) (out, errOut string, code int) {
	streams, in, stdout, stderr := genericiooptions.NewTestIOStreams()
	in.WriteString(log)
	code = Run(t.Context(), streams, strings.Fields("audit -f - -o csv "+flags))
	return strings.TrimPrefix(stdout.String(), "time,by,project,what\n"), stderr.String(), code
}

const (
	auditDenied  = `2020-01-02T03:04:00Z,eve\x1b[2J,shop,denied: asked to add User:cn=bob as owner in a: [grant] No.` + "\n"
	auditAdded   = `2020-01-02T03:05:00Z,ann,shop,"added User:cn=bob as member in a, b"` + "\n"
	auditRemoved = `2020-01-02T03:06:00Z,ann,blog,"removed User:cn=bob,ou=x,ServiceAccount:c/ci as member in c"` + "\n"
)

func TestAuditFilters(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                  auditDenied + auditAdded + auditRemoved,
		"--project shop":                    auditDenied + auditAdded,
		"--by ann":                          auditAdded + auditRemoved,
		"--user cn=bob":                     auditDenied + auditAdded,
		"--user cn=bob,ou=x":                auditRemoved,
		"--user system:serviceaccount:c:ci": auditRemoved,
		"--group cn=bob":                    "",
		"--since 1h":                        "",
		"--since 2d12h":                     "",
		"--since 1.5h":                      "",
		"--since 5000w":                     auditDenied + auditAdded + auditRemoved,
	} {
		out, errOut, code := runAudit(t, auditSample(), flags)
		require.Equal(t, want, out+errOut, flags)
		require.Zero(t, code)
	}
	out, _, _ := runAudit(t, auditSample(), "--all")
	require.Equal(t, 8, strings.Count(out, "\n"))
	for _, age := range []string{"yesterday", "1.5d", "-1h", "2", "1y2d", "999999d", "9999999h", "2d1.5h", "1..5h", "1.2.3h", "20000w", ""} {
		_, errOut, _ := runAudit(t, auditSample(), "--since="+age)
		require.Contains(t, errOut, "give an age such as 30m, 12h or 2d", age)
	}
}

func TestAuditTellsWhatAuditModeLetThrough(t *testing.T) {
	const line = `{"ts":"2020-01-02T03:04:00Z","msg":"admission","mode":"audit","user":"ann","operation":"UPDATE","asks":"do it","reason":"No.","decision":`
	out, _, _ := runAudit(t, line+`"patched"}`+"\n"+line+`"denied"}`, "")
	require.Equal(t, "2020-01-02T03:04:00Z,ann,,asked to do it\n2020-01-02T03:04:00Z,ann,,(audit mode: not done) denied: asked to do it: No.\n", out)
}

func TestAuditReadsLogsAsPeopleSaveThem(t *testing.T) {
	log := auditSample()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log)
	require.NoError(t, err)
	for name, saved := range map[string]string{
		"BOM, CRLF, blank lines, comments": "\ufeff# a note\r\n" + strings.ReplaceAll(log, "\n", "\r\n\r\n"),
		"UTF-16":                           wide,
		"prefixes":                         "[pod/guard] " + strings.ReplaceAll(strings.TrimSpace(log), "\n", "\n[pod/guard] 2020-01-02T03:04:00Z "),
		"twice":                            log + log,
	} {
		out, errOut, _ := runAudit(t, saved, "")
		require.Equal(t, auditDenied+auditAdded+auditRemoved, out+errOut, name)
	}

	out, errOut, code := runAudit(t, log[:len(log)-20], "")
	require.Equal(t, auditDenied+auditAdded, out)
	require.Equal(t, "Warning: standard input: skipped what is not the guard's JSON, in 1 of its lines, from line 9\n", errOut)
	require.Zero(t, code)
	for text, want := range map[string]string{
		"kind: Pod\n":               "standard input is not the guard's log",
		strings.Repeat("x", 65<<20): "line 1 is longer than 64 MiB",
	} {
		_, errOut, code = runAudit(t, text, "")
		require.Contains(t, errOut, want)
		require.Equal(t, 1, code)
	}
}
