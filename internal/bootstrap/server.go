// Package bootstrap gains and keeps trust in a cluster from outside it. It imports nothing else of
// the guard's.
//
// It has two trust models. At first contact (discover.go) the peer is unknown, and what it sends is
// an opaque clusterinfo.Unverified. Once joined (verified.go) TLS vouches for the peer.
package bootstrap

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// Server is the HTTPS address of an API server.
type Server struct {
	url url.URL
	// proxy, if set, takes the place of HTTPS_PROXY.
	proxy *url.URL
}

// ParseServer takes a URL or, as kubeadm does, host:port. It never repeats its input, which may be
// a token in the wrong place.
func ParseServer(address string) (Server, error) {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(strings.TrimRight(address, "/"))
	switch {
	case err != nil || parsed.Hostname() == "":
		return Server{}, errors.New("the server must be https://HOST:PORT, or HOST:PORT")
	case parsed.Scheme != "https":
		return Server{}, errors.New("the server must use HTTPS: write https://HOST:PORT")
	case parsed.User != nil || strings.ContainsAny(address, "?#"):
		return Server{}, errors.New("the server's address must have no user, query or fragment: write https://HOST:PORT")
	}
	return Server{url: *parsed}, nil
}

func (s Server) String() string { return s.url.String() }

// route is nil without a proxy of the server's own, which lets client-go share its connections.
func (s Server) route() func(*http.Request) (*url.URL, error) {
	if s.proxy == nil {
		return nil
	}
	return http.ProxyURL(s.proxy)
}
