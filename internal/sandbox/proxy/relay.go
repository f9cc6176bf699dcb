package proxy

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
)

// plain answers a request for an http:// URL. Each request gets a connection of
// its own, so that none travels to an address that was checked for another.
func (p *Proxy) plain(w http.ResponseWriter, request *http.Request) {
	r, refusal := p.admit("http", request.URL)
	if refusal != nil {
		fail(w, refusal)
		return
	}
	transport := &http.Transport{
		Proxy: http.ProxyURL(r.upstream),
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if r.upstream != nil {
				return p.config.Dial(ctx, network, address)
			}
			return p.dial(ctx, r)
		},
		TLSClientConfig:    &tls.Config{RootCAs: p.config.Roots},
		DisableKeepAlives:  true,
		DisableCompression: true,
	}
	relay(w, request, "http", r, transport)
}

// intercept takes the server's place in a tunnel, to add the route's credentials.
// Server is the connection already made, which carries the first request.
func (p *Proxy) intercept(client, server net.Conn, r *route) {
	certificate, err := p.authority.certificate()
	if err != nil {
		return
	}
	unused := make(chan net.Conn, 1)
	unused <- server
	transport := &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			select {
			case conn := <-unused:
				return conn, nil
			default:
				return p.open(r)
			}
		},
		TLSClientConfig:     &tls.Config{RootCAs: p.config.Roots},
		TLSHandshakeTimeout: patience,
		DisableCompression:  true,
	}
	defer transport.CloseIdleConnections()

	front := newServer(func(w http.ResponseWriter, request *http.Request) {
		// One server may hold many sites, and picks among them by this header.
		if host, _, _ := endpoint("https", &url.URL{Host: request.Host}); host != r.Host {
			refusal := &failure{http.StatusMisdirectedRequest, "this tunnel leads to " + r.Host + ", and the request names another host. Connect to that host itself."}
			_ = p.config.Record(Connection{Host: r.Host, Port: r.Port, Why: refusal.text}) // Refused either way.
			fail(w, refusal)
			return
		}
		relay(w, request, "https", r, transport)
	})
	_ = front.Serve(listenOnce(client, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"http/1.1"}}))
}

// relay passes one request on and streams the answer back. It follows no redirect.
func relay(w http.ResponseWriter, request *http.Request, scheme string, r *route, transport http.RoundTripper) {
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1 always can.
	(&httputil.ReverseProxy{
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL.Scheme, pr.Out.URL.Host, pr.Out.URL.Opaque = scheme, r.target(), ""
			pr.Out.URL.RawQuery = pr.In.URL.RawQuery // ReverseProxy drops what it cannot parse.
			pr.Out.Host = r.hostHeader(scheme)
			if pr.In.Method != http.MethodTrace { // TRACE asks for the request back.
				inject(r.secrets, pr.Out.Header)
			}
		},
		ModifyResponse: func(response *http.Response) error {
			rewrite(response.Header, func(value string) string { return conceal(r.secrets, value) })
			return nil
		},
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, unreachable(r, err)) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      quiet(),
	}).ServeHTTP(w, request)
}
