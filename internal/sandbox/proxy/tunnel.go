package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// tunnel answers CONNECT.
func (p *Proxy) tunnel(w http.ResponseWriter, request *http.Request) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	client := newStream(conn, early)

	r, refusal := p.admit("https", request.URL)
	if refusal != nil {
		failTunnel(client, refusal)
		return
	}
	server, err := p.open(r)
	if err != nil {
		failTunnel(client, unreachable(r, err))
		return
	}
	defer server.Close()
	fmt.Fprint(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	// A credential's host may serve SSH too, as a git host does.
	if len(r.secrets) > 0 && (r.Port == 443 || client.startsTLS()) {
		p.intercept(client, server, r)
		return
	}
	splice(client, server)
}

// open connects to a route's server, through the user's own proxy if there is one.
func (p *Proxy) open(r *route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	via := r.upstream
	if via == nil {
		return p.dial(ctx, r)
	}
	if via.Scheme != "http" && via.Scheme != "https" {
		return nil, fmt.Errorf("the proxy set outside the sandbox is a %s proxy, and Verge needs an HTTP one", via.Scheme)
	}
	_, port, _ := endpoint(via.Scheme, via)
	conn, err := p.config.Dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: via.Hostname(), RootCAs: p.config.Roots})
	}
	_ = conn.SetDeadline(time.Now().Add(patience))
	server, err := connect(conn, r.target(), via.User)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the proxy %s: %w", via.Host, err)
	}
	return server, conn.SetDeadline(time.Time{})
}

// connect asks the proxy at the other end of conn for a tunnel.
func connect(conn net.Conn, target string, user *url.Userinfo) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(io.LimitReader(conn, http.DefaultMaxHeaderBytes))
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(printable(response.Status))
	}
	early, _ := reader.Peek(reader.Buffered())
	return newStream(conn, early), nil
}
