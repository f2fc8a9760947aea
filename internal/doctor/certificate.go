package doctor

import (
	"context"
	"crypto/x509"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/cert"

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

	secrets, err := e.clients.CoreV1().Secrets(e.namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=" + string(corev1.SecretTypeTLS)})
	if err != nil {
		return err
	}
	for _, secret := range secrets.Items {
		chain, err := cert.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
		if err != nil || chain[0].VerifyHostname(chart.Name+"."+e.namespace+".svc") != nil {
			continue
		}
		what := "The serving certificate in Secret " + secret.Name
		if !noteExpiry(n, what, chain[0]) {
			continue
		}
		for _, pool := range roots {
			if _, err := chain[0].Verify(x509.VerifyOptions{Roots: pool, Intermediates: poolOf(chain[1:])}); err != nil {
				n.add(Problem, "%s does not fit the webhooks' caBundle: %v. Issue it again from that CA, or correct the bundle.", what, err)
			}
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
