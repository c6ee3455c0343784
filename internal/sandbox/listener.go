package sandbox

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
)

// handshakeRecord is the first byte that a TLS client sends.
const handshakeRecord = 0x16

// AlsoTLS has a listener take TLS connections beside plain ones, since Azure's SDK sends a token over no other.
func (s *Sandbox) AlsoTLS(plain net.Listener) net.Listener {
	l := &twoWayListener{
		Listener: plain, config: &tls.Config{Certificates: []tls.Certificate{s.secure.served}, MinVersion: tls.VersionTLS12},
		sorted: make(chan accepted),
	}
	l.open, l.close = context.WithCancel(context.Background())
	go l.acceptAll()
	return l
}

type twoWayListener struct {
	net.Listener
	config *tls.Config
	sorted chan accepted
	open   context.Context
	close  context.CancelFunc
}

type accepted struct {
	conn net.Conn
	err  error
}

func (l *twoWayListener) acceptAll() {
	for l.open.Err() == nil {
		if conn, err := l.Listener.Accept(); err != nil {
			l.offer(accepted{err: err})
		} else {
			go l.sort(conn)
		}
	}
}

// sort waits for the first byte, which a client may take its time over.
func (l *twoWayListener) sort(raw net.Conn) {
	stop := context.AfterFunc(l.open, func() { _ = raw.Close() })
	peeked := &peekedConn{Conn: raw, reader: bufio.NewReader(raw)}
	first, err := peeked.reader.Peek(1)
	var conn net.Conn = peeked
	if err == nil && first[0] == handshakeRecord {
		// net/http would log each client that leaves in mid-handshake.
		secured := tls.Server(peeked, l.config)
		conn, err = secured, secured.HandshakeContext(l.open)
	}
	if !stop() || err != nil || !l.offer(accepted{conn: conn}) {
		_ = raw.Close()
	}
}

func (l *twoWayListener) offer(next accepted) bool {
	select {
	case l.sorted <- next:
		return true
	case <-l.open.Done():
		return false
	}
}

func (l *twoWayListener) Accept() (net.Conn, error) {
	select {
	case next := <-l.sorted:
		return next.conn, next.err
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *twoWayListener) Close() error {
	l.close()
	return l.Listener.Close()
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *peekedConn) Read(into []byte) (int, error) { return c.reader.Read(into) }

// CloseWrite lets net/http end a connection without losing its last reply.
func (c *peekedConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}
