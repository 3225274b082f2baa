package process

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

var ntResumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// tree is a server and its descendants: a Job Object that kills its members
// when its handle closes, as it does however we end.
type tree struct {
	pid    int
	leader *os.Process

	mu  sync.Mutex
	job windows.Handle // zero once closed
}

func startTree(path string, command []string, attributes *os.ProcAttr) (*tree, error) {
	// Suspended, it cannot start a process before it is in the job.
	attributes.Sys = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED, HideWindow: true}
	if isBatch(path) {
		system, err := windows.GetSystemDirectory()
		if err != nil {
			return nil, err
		}
		if attributes.Sys.CmdLine, err = batchCommandLine(path, command[1:]); err != nil {
			return nil, err
		}
		path = filepath.Join(system, "cmd.exe")
	}
	job, err := newJob()
	if err != nil {
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	leader, err := os.StartProcess(path, command, attributes)
	if err != nil {
		_ = windows.CloseHandle(job)
		return nil, err
	}
	if err := resumeIn(job, leader.Pid); err != nil {
		_ = leader.Kill()
		_, _ = leader.Wait()
		_ = windows.CloseHandle(job)
		return nil, fmt.Errorf("join a job object: %w", err)
	}
	return &tree{pid: leader.Pid, leader: leader, job: job}, nil
}

func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		_ = windows.CloseHandle(job)
		return 0, err
	}
	return job, nil
}

func resumeIn(job windows.Handle, pid int) error {
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME
	process, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return err
	}
	if status, _, _ := ntResumeProcess.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (t *tree) wait() Exit {
	state, err := t.leader.Wait()
	if err != nil {
		return Exit{Status: 1}
	}
	return Exit{Status: state.ExitCode()}
}

func (t *tree) signal(signal syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 && signal != syscall.SIGINT {
		_ = windows.TerminateJobObject(t.job, 1)
	}
}

// killOrphans ends what the leader left behind.
func (t *tree) killOrphans() {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = windows.CloseHandle(t.job)
	t.job = 0
}

// readBuffered has nothing to add here: pipes take no deadline, and reach EOF
// because closing the job ends their writers.
func readBuffered(*os.File, []byte) (int, error) { return 0, io.EOF }
