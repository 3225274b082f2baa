package openfiles

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
)

type fakeConn struct {
	net.Conn
	closed bool
}

func (c *fakeConn) Close() error { c.closed = true; return nil }

func TestOnlyTheLongestIdleConnectionMakesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := Limiter{Room: func() int { return 3 }, Full: func() {}}
		var conns [6]fakeConn
		set := func(state http.ConnState, numbers ...int) {
			for _, number := range numbers {
				limiter.ConnState(&conns[number], state)
			}
		}
		set(http.StateNew, 0, 1, 2)
		set(http.StateActive, 0)
		set(http.StateNew, 3) // 1 makes way
		set(http.StateClosed, 1)
		set(http.StateActive, 2, 3)
		set(http.StateNew, 4) // all are busy
		set(http.StateClosed, 4, 0)
		set(http.StateNew, 5)
		for number, conn := range conns {
			if conn.closed != (number == 1 || number == 4) {
				t.Errorf("connection %d: closed = %v", number, conn.closed)
			}
		}
		if limiter.Closed() != 2 {
			t.Errorf("counted %d", limiter.Closed())
		}
	})
}

func TestSharesFitTheLimit(t *testing.T) {
	for _, limit := range []int{64, 256, 1024, 65536, 1 << 20} {
		if s := Divide(limit); 2*s.Agents+s.Admin > limit-16 || s.Requests >= s.Agents || s.Requests < limit/5 {
			t.Errorf("Divide(%d) = %+v", limit, s)
		}
	}
}

func TestOurExhaustionIsToldFromAPeersFault(t *testing.T) {
	for err, want := range map[error]bool{
		&net.OpError{Op: "dial", Err: os.NewSyscallError("socket", syscall.EMFILE)}:        true,
		&net.DNSError{Err: fmt.Sprint("dial udp: socket: ", syscall.EMFILE)}:               true,
		&net.OpError{Op: "dial", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}: false,
	} {
		if Exhausted(err) != want {
			t.Errorf("Exhausted(%v) = %v", err, !want)
		}
	}
}
