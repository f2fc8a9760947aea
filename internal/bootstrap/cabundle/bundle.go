// Package cabundle reads sets of CA certificates. It knows nothing of where they came from.
package cabundle

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/util/cert"
)

// Bundle holds CA certificates and nothing else. The zero value trusts nobody.
type Bundle struct{ certificates []*x509.Certificate }

// Parse refuses a key, a leaf or a broken block, where the standard library would pass over it.
func Parse(text []byte) (Bundle, error) {
	text = bytes.ReplaceAll(text, []byte("\ufeff"), nil)
	var bundle Bundle
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != cert.CertificateBlockType {
			return Bundle{}, fmt.Errorf("the CA bundle holds a %.40q block, and may hold only CA certificates", block.Type)
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return Bundle{}, fmt.Errorf("the CA bundle holds a broken certificate: %.200q", err.Error())
		}
		if !certificate.IsCA {
			return Bundle{}, fmt.Errorf("the CA bundle holds %.100q, which is no CA, and may hold only CA certificates", certificate.Subject)
		}
		bundle.certificates = append(bundle.certificates, certificate)
	}
	if len(bundle.certificates) != bytes.Count(text, []byte("-----BEGIN")) {
		return Bundle{}, errors.New("the CA bundle holds a broken PEM block")
	}
	if len(bundle.certificates) == 0 {
		return Bundle{}, errors.New("the CA bundle holds no PEM certificate")
	}
	return bundle, nil
}

// PEM returns the certificates, without any text that stood around them.
func (b Bundle) PEM() []byte {
	var text []byte
	for _, certificate := range b.certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: certificate.Raw})...)
	}
	return text
}

// Equal reports whether both hold the same certificates in the same order.
func (b Bundle) Equal(other Bundle) bool {
	return slices.EqualFunc(b.certificates, other.certificates, (*x509.Certificate).Equal)
}

// Hashes returns kubeadm's hash of each certificate, which is that of its public key.
func (b Bundle) Hashes() []string {
	var hashes []string
	for _, certificate := range b.certificates {
		hashes = append(hashes, hash(certificate))
	}
	return hashes
}

func hash(certificate *x509.Certificate) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(certificate.RawSubjectPublicKeyInfo))
}

// Beyond describes each CA whose key is not in known.
func (b Bundle) Beyond(known []*x509.Certificate) []string {
	hashes := Bundle{known}.Hashes()
	var described []string
	for _, certificate := range b.certificates {
		if !slices.Contains(hashes, hash(certificate)) {
			described = append(described, fmt.Sprintf("%.100q (%s)", certificate.Subject, hash(certificate)))
		}
	}
	return described
}

// Pool is never nil, which would mean the system's roots.
func (b Bundle) Pool() *x509.CertPool { return pool(b.certificates) }

// Verify checks that a server's chain, leaf first, leads to the bundle. It checks no host name.
func (b Bundle) Verify(chain []*x509.Certificate) error {
	if len(chain) == 0 {
		return errors.New("the server showed no certificate")
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: b.Pool(), Intermediates: pool(chain[1:])})
	return err
}

func pool(certificates []*x509.Certificate) *x509.CertPool {
	all := x509.NewCertPool()
	for _, certificate := range certificates {
		all.AddCert(certificate)
	}
	return all
}
