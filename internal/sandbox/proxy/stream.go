package proxy

import (
	"crypto/tls"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// stream is a connection with some bytes that were read ahead put back.
type stream struct {
	net.Conn
	early []byte
}

func newStream(conn net.Conn, early []byte) *stream { return &stream{conn, slices.Clone(early)} }

func (s *stream) Read(into []byte) (int, error) {
	if len(s.early) == 0 {
		return s.Conn.Read(into)
	}
	n := copy(into, s.early)
	s.early = s.early[n:]
	return n, nil
}

func (s *stream) CloseWrite() error { return closeWrite(s.Conn) }

// startsTLS looks at the client's first byte. A client that sends none is
// waiting for the server to speak first, which TLS never does.
func (s *stream) startsTLS() bool {
	const handshakeRecord = 0x16
	if len(s.early) == 0 {
		_ = s.SetReadDeadline(time.Now().Add(3 * time.Second))
		first := make([]byte, 1)
		n, _ := s.Conn.Read(first)
		s.early = first[:n]
		_ = s.SetReadDeadline(time.Time{})
	}
	return len(s.early) > 0 && s.early[0] == handshakeRecord
}

// splice copies both ways until both have ended. An end of input is passed on
// by itself, since the answer may still be to come.
func splice(a, b net.Conn) {
	done := make(chan struct{})
	go func() {
		pour(a, b)
		close(done)
	}()
	pour(b, a)
	<-done
}

func pour(to net.Conn, from io.Reader) {
	if _, err := io.Copy(to, from); err != nil {
		to.Close()
		return
	}
	_ = closeWrite(to)
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// onceListener lets an http.Server serve one connection: it yields that
// connection, and ends when the server has closed it.
type onceListener struct {
	net.Conn
	next chan net.Conn
	end  func()
}

func listenOnce(conn net.Conn, config *tls.Config) net.Listener {
	l := &onceListener{Conn: conn, next: make(chan net.Conn, 1)}
	l.end = sync.OnceFunc(func() { close(l.next) })
	l.next <- tls.Server(l, config)
	return l
}

func (l *onceListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.next; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *onceListener) Addr() net.Addr { return l.LocalAddr() }

func (l *onceListener) Close() error {
	l.end()
	return l.Conn.Close()
}
