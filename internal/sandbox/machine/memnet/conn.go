// Package memnet provides connections that behave like TCP but stay in memory.
// Unlike net.Pipe they are buffered, so both ends may write first.
package memnet

import (
	"bytes"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"
)

const window = 1 << 20

// stream is one direction of a connection.
type stream struct {
	mu                          sync.Mutex
	changed                     *sync.Cond
	buffer                      bytes.Buffer
	readerGone, writerGone      bool
	readDeadline, writeDeadline time.Time
}

func newStream() *stream {
	s := &stream{}
	s.changed = sync.NewCond(&s.mu)
	return s
}

func (s *stream) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

func passed(deadline time.Time) bool {
	return !deadline.IsZero() && !time.Now().Before(deadline)
}

func (s *stream) wait(deadline time.Time) {
	if !deadline.IsZero() {
		timer := time.AfterFunc(time.Until(deadline), func() { s.update(func() {}) })
		defer timer.Stop()
	}
	s.changed.Wait()
}

// Conn is one end of a connection.
type Conn struct {
	in, out       *stream
	local, remote netip.AddrPort
}

// Pipe returns the two ends of a connection.
func Pipe(from, to netip.AddrPort) (client, server *Conn) {
	up, down := newStream(), newStream()
	return &Conn{in: down, out: up, local: from, remote: to}, &Conn{in: up, out: down, local: to, remote: from}
}

// Read implements net.Conn.
func (c *Conn) Read(p []byte) (int, error) {
	s := c.in
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		switch {
		case s.readerGone:
			return 0, net.ErrClosed
		case passed(s.readDeadline):
			return 0, os.ErrDeadlineExceeded
		case s.buffer.Len() > 0:
			s.changed.Broadcast()
			return s.buffer.Read(p)
		case s.writerGone:
			return 0, io.EOF
		}
		s.wait(s.readDeadline)
	}
}

// Write implements net.Conn.
func (c *Conn) Write(p []byte) (int, error) {
	s := c.out
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		switch {
		case s.writerGone:
			return 0, net.ErrClosed
		case s.readerGone:
			return 0, syscall.EPIPE
		case passed(s.writeDeadline):
			return 0, os.ErrDeadlineExceeded
		case s.buffer.Len() < window:
			s.changed.Broadcast()
			return s.buffer.Write(p)
		}
		s.wait(s.writeDeadline)
	}
}

// CloseWrite gives the other end EOF and keeps reading.
func (c *Conn) CloseWrite() error {
	c.out.update(func() { c.out.writerGone = true })
	return nil
}

// Close implements net.Conn.
func (c *Conn) Close() error {
	c.in.update(func() { c.in.readerGone = true })
	return c.CloseWrite()
}

// LocalAddr implements net.Conn.
func (c *Conn) LocalAddr() net.Addr { return net.TCPAddrFromAddrPort(c.local) }

// RemoteAddr implements net.Conn.
func (c *Conn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.remote) }

// SetDeadline implements net.Conn.
func (c *Conn) SetDeadline(t time.Time) error {
	c.in.update(func() { c.in.readDeadline = t })
	return c.SetWriteDeadline(t)
}

// SetReadDeadline implements net.Conn.
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.in.update(func() { c.in.readDeadline = t })
	return nil
}

// SetWriteDeadline implements net.Conn.
func (c *Conn) SetWriteDeadline(t time.Time) error {
	c.out.update(func() { c.out.writeDeadline = t })
	return nil
}
