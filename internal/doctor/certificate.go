package doctor

import (
	"context"
	"crypto/x509"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/chart"
)

const renewalMargin = 30 * 24 * time.Hour

func (e *exam) checkCertificate(ctx context.Context, n *notes) error {
	bundles := sets.New[string]()
	for _, hook := range slices.Concat(e.hooks[mutating], e.hooks[validating]) {
		// One with a URL and no bundle relies on the API server's own roots.
		if hook.Service != nil || len(hook.CABundle) > 0 {
			bundles.Insert(string(hook.CABundle))
		}
	}
	var roots []*x509.CertPool
	for _, bundle := range sets.List(bundles) {
		authorities, err := cert.ParseCertsPEM([]byte(bundle))
		if err != nil {
			n.add(Problem, "A webhook's caBundle holds no certificate. Check that cert-manager's cainjector runs, or set the chart's tls.caBundle.")
			return nil //nolint:nilerr // that is the finding
		}
		// During a rotation the old CA is there too.
		noteExpiry(n, "The webhooks' CA", slices.MaxFunc(authorities, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }))
		roots = append(roots, poolOf(authorities))
	}
	return e.checkServingCertificate(ctx, n, roots)
}

// checkServingCertificate reads only what the guard's pods mount. A guard outside the cluster has none.
func (e *exam) checkServingCertificate(ctx context.Context, n *notes, roots []*x509.CertPool) error {
	deployment, err := e.clients.AppsV1().Deployments(e.namespace).Get(ctx, chart.Name, one)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	volumes := deployment.Spec.Template.Spec.Volumes
	i := slices.IndexFunc(volumes, func(volume corev1.Volume) bool { return volume.Secret != nil })
	if i < 0 {
		return nil
	}
	name := volumes[i].Secret.SecretName
	secret, err := e.clients.CoreV1().Secrets(e.namespace).Get(ctx, name, one)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	chain, _ := cert.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
	if len(chain) == 0 {
		n.add(Problem, "Secret %s/%s is missing or holds no certificate, so the guard's pods cannot start. Check that cert-manager runs, or create it.", e.namespace, name)
		return nil
	}
	what := "The serving certificate in Secret " + name
	if !noteExpiry(n, what, chain[0]) {
		return nil
	}
	for _, pool := range roots {
		if _, err := chain[0].Verify(x509.VerifyOptions{DNSName: chart.Name + "." + e.namespace + ".svc", Roots: pool, Intermediates: poolOf(chain[1:])}); err != nil {
			n.add(Problem, "%s does not fit the webhooks: %v. Issue it again, or correct their caBundle.", what, err)
		}
	}
	return nil
}

// noteExpiry reports whether the certificate is valid. cert-manager renews with a third of its life left, so less means that renewal has failed.
func noteExpiry(n *notes, what string, certificate *x509.Certificate) bool {
	left, date := time.Until(certificate.NotAfter), certificate.NotAfter.UTC().Format(time.RFC3339)
	switch {
	case left <= 0:
		n.add(Problem, "%s expired at %s. Renew it.", what, date)
	case left < min(renewalMargin, certificate.NotAfter.Sub(certificate.NotBefore)/4):
		n.add(Warning, "%s expires at %s, and has not been renewed. Renew it.", what, date)
	default:
		n.add(OK, "%s is valid until %s.", what, date)
	}
	return left > 0
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}
