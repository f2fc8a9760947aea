package cabundle

import (
	"crypto/x509"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"glowpod.dev/guard/test/pki"
)

func TestParseTakesOnlyCAs(t *testing.T) {
	ca := pki.NewCA(t, "one")
	good := string(ca.CertPEM)
	for text, want := range map[string]string{
		"":                       "holds no PEM certificate",
		good + string(ca.KeyPEM): `holds a "EC PRIVATE KEY" block`,
		good + string(ca.Issue(t, "leaf\x1b[2J").CertPEM):                       `holds "CN=leaf\x1b[2J", which is no CA`,
		good + good[:len(good)/2]:                                               "holds a broken PEM block",
		"-----BEGIN CERTIFICATE-----\n!\n" + good:                               "holds a broken PEM block",
		good + "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n": "holds a broken certificate",
	} {
		_, err := Parse([]byte(text))
		require.ErrorContains(t, err, want)
	}
}

func TestParseReadsFilesAsPeopleSaveThem(t *testing.T) {
	one, two := string(pki.NewCA(t, "one").CertPEM), string(pki.NewCA(t, "two").CertPEM)
	bundle, err := Parse([]byte(strings.ReplaceAll("\ufeff"+one+"\n# the new one\n"+two+"\n", "\n", "\r\n")))
	require.NoError(t, err)
	require.Equal(t, one+two, string(bundle.PEM()))
}

func TestVerify(t *testing.T) {
	ca := pki.NewCA(t, "ca")
	bundle, err := Parse(ca.CertPEM)
	require.NoError(t, err)
	chain := []*x509.Certificate{ca.Issue(t, "server").Leaf}
	stranger := pki.NewCA(t, "ca")

	require.NoError(t, bundle.Verify(chain))
	require.Error(t, bundle.Verify(nil))
	require.Error(t, Bundle{}.Verify(chain))
	require.Error(t, bundle.Verify([]*x509.Certificate{stranger.Issue(t, "server").Leaf, stranger.Leaf, ca.Leaf}))
}
