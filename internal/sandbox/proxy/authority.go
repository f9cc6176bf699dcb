package proxy

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// authority is the certificate authority of one run. Its key never leaves this
// process's memory, and it can vouch only for the credentials' hosts.
type authority struct {
	issuer tls.Certificate
	pem    []byte
	// certificate is for all those hosts, and is made on first use.
	certificate func() (tls.Certificate, error)
}

func newAuthority(secrets []secret) (*authority, error) {
	leaf := leafFor(secrets)
	root := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Verge sandbox " + rand.Text()[:8]},
		NotBefore: leaf.NotBefore, NotAfter: leaf.NotAfter,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		KeyUsage:                    x509.KeyUsageCertSign,
		PermittedDNSDomainsCritical: true,
	}
	for _, ip := range leaf.IPAddresses {
		root.PermittedIPRanges = append(root.PermittedIPRanges, &net.IPNet{IP: ip, Mask: net.CIDRMask(8*len(ip), 8*len(ip))})
	}
	// A kind of name that has no constraint is not limited at all.
	if root.PermittedDNSDomains = leaf.DNSNames; leaf.DNSNames == nil {
		root.PermittedDNSDomains = []string{"invalid"}
	}
	if leaf.IPAddresses == nil {
		root.ExcludedIPRanges = []*net.IPNet{{IP: make(net.IP, 4), Mask: make(net.IPMask, 4)}, {IP: make(net.IP, 16), Mask: make(net.IPMask, 16)}}
	}
	issuer, err := issue(root, nil)
	if err != nil {
		return nil, err
	}
	return &authority{
		issuer:      issuer,
		pem:         pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Leaf.Raw}),
		certificate: sync.OnceValues(func() (tls.Certificate, error) { return issue(leaf, &issuer) }),
	}, nil
}

func leafFor(secrets []secret) *x509.Certificate {
	leaf := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Verge sandbox proxy"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, s := range secrets {
		if a, err := netip.ParseAddr(s.Host); err == nil {
			leaf.IPAddresses = append(leaf.IPAddresses, a.AsSlice())
		} else {
			leaf.DNSNames = append(leaf.DNSNames, s.Host)
		}
	}
	return leaf
}

// issue makes a key and its certificate, which signs itself if there is no issuer.
func issue(template *x509.Certificate, issuer *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	issuer = cmp.Or(issuer, &tls.Certificate{Leaf: template, PrivateKey: key})
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	parsed, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: parsed}, err
}

// writeBundles returns the variables that make clients trust the authority as
// well as what they trusted before: the file that the user had set, or else the
// system's roots.
func writeBundles(folder string, authority []byte) ([]string, error) {
	if folder == "" {
		return nil, errors.New("no folder was given for them")
	}
	var env []string
	system, bundles := systemRoots(), map[string]string{}
	names := []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "CARGO_HTTP_CAINFO"}
	// These outrank the ones above, so they need the authority only where they are set.
	for _, name := range []string{"npm_config_cafile", "NPM_CONFIG_CAFILE", "PIP_CERT", "AWS_CA_BUNDLE"} {
		if os.Getenv(name) != "" {
			names = append(names, name)
		}
	}
	for _, name := range names {
		source := firstFile(os.Getenv(name), system)
		if bundles[source] == "" {
			roots, err := os.ReadFile(source)
			if err != nil && source != "" {
				return nil, err
			}
			bundles[source] = filepath.Join(folder, fmt.Sprintf("roots-%d.pem", len(bundles)))
			if err := os.WriteFile(bundles[source], slices.Concat(authority, roots), 0o644); err != nil {
				return nil, err
			}
		}
		env = append(env, name+"="+bundles[source])
	}
	return env, nil
}

// systemRoots finds the system's bundle, which crypto/x509 reads but does not give out.
func systemRoots() string {
	return firstFile(os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem")
}

func firstFile(paths ...string) string {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}
