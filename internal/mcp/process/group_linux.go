package process

import "syscall"

// groupAttributes also has the kernel kill the server if we are killed, which
// is a signal that we cannot pass on.
func groupAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
