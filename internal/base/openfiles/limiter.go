package openfiles

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// minIdle gives a new connection time to send its request.
	minIdle = 250 * time.Millisecond
	// maxWait is how long a new connection waits for room before it is closed.
	maxWait  = 2 * time.Second
	waitStep = 5 * time.Millisecond
)

// Limiter bounds the connections of HTTP servers. At the bound, a new one
// takes the place of the one that has been idle longest.
type Limiter struct {
	// Room returns the bound.
	Room func() int
	// Full is called for each connection that is closed for lack of room.
	Full func()

	closed atomic.Int64
	mu     sync.Mutex
	open   map[net.Conn]*list.Element // nil while it serves a request
	idle   list.List                  // of idleConn, oldest first
}

type idleConn struct {
	conn  net.Conn
	since time.Time
}

// ConnState is the hook of http.Server. For a new connection it may wait,
// which leaves later ones in the kernel's backlog, where they take no file.
func (l *Limiter) ConnState(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		l.admit(conn)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	listed, known := l.open[conn]
	if listed != nil {
		l.idle.Remove(listed)
	}
	switch {
	case !known:
	case state == http.StateActive:
		l.open[conn] = nil
	case state == http.StateIdle:
		l.open[conn] = l.idle.PushBack(idleConn{conn, time.Now()})
	default:
		delete(l.open, conn)
	}
}

func (l *Limiter) admit(conn net.Conn) {
	for start := time.Now(); time.Since(start) < maxWait; time.Sleep(waitStep) {
		if admitted, evicted := l.tryAdmit(conn); admitted {
			if evicted != nil {
				l.close(evicted)
			}
			return
		}
	}
	l.close(conn)
}

func (l *Limiter) tryAdmit(conn net.Conn) (admitted bool, evicted net.Conn) {
	room := l.Room()
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) >= room {
		first := l.idle.Front()
		if first == nil {
			return false, nil
		}
		oldest, _ := first.Value.(idleConn)
		if time.Since(oldest.since) < minIdle {
			return false, nil
		}
		l.idle.Remove(first)
		delete(l.open, oldest.conn)
		evicted = oldest.conn
	}
	if l.open == nil {
		l.open = map[net.Conn]*list.Element{}
	}
	l.open[conn] = l.idle.PushBack(idleConn{conn, time.Now()})
	return true, evicted
}

func (l *Limiter) close(conn net.Conn) {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn() // closing TLS writes, which may block
	}
	conn.Close()
	l.closed.Add(1)
	l.Full()
}

// Closed counts the connections that were closed for lack of room.
func (l *Limiter) Closed() int64 { return l.closed.Load() }
