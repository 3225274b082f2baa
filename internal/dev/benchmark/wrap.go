package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// stdioProcess is a stdio server, with or without a wrapper.
type stdioProcess struct {
	cmd     *exec.Cmd
	in      io.WriteCloser
	replies *bufio.Reader
}

// startStdio returns once the tools have been listed.
func (b *bench) startStdio(command []string) (*stdioProcess, error) {
	cmd := exec.CommandContext(b.ctx, command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	p := &stdioProcess{cmd, in, bufio.NewReaderSize(out, 1<<20)}
	return p, p.roundTrip(listTools)
}

func (p *stdioProcess) roundTrip(m message) error {
	if _, err := p.in.Write(append(m.encode(lastID.Add(1), record.Revision20260728), '\n')); err != nil {
		return err
	}
	_, err := p.replies.ReadSlice('\n')
	return err
}

func (p *stdioProcess) stop() error { return errors.Join(p.in.Close(), p.cmd.Wait()) }

func (b *bench) wrap() error {
	names := []string{"the server alone", "mcpvigil wrap"}
	commands := [][]string{
		b.stdioServer(),
		append([]string{b.binary, "wrap", "--name=library", "--data-dir", filepath.Join(b.folder, "wrapped"), "--"}, b.stdioServer()...),
	}
	var startUps []row
	var senders []func(message) error
	var last *stdioProcess
	for i, command := range commands {
		took, err := b.startUpTime(command)
		if err != nil {
			return err
		}
		startUps = append(startUps, row{names[i], microseconds(took) / 1000})
		p, err := b.startStdio(command)
		if err != nil {
			return err
		}
		defer func() { _ = p.stop() }()
		last, senders = p, append(senders, p.roundTrip)
	}
	show("Time from the start to the first listing, on stdio", "ms", startUps...)
	idle, idleErr := memory(last.cmd.Process.Pid)
	rows, err := b.compareLatency(names, senders)
	if err != nil {
		return err
	}
	show("Median latency on stdio", "µs", rows...)
	busy, err := memory(last.cmd.Process.Pid)
	note("the wrapper holds %.0f MB of memory at first, and %.0f MB after these calls", idle/1e6, busy/1e6)
	return errors.Join(idleErr, err)
}

func (b *bench) startUpTime(command []string) (time.Duration, error) {
	var times []time.Duration
	for range 2*b.rounds + 1 {
		started := time.Now()
		p, err := b.startStdio(command)
		if err != nil {
			return 0, err
		}
		times = append(times, time.Since(started))
		if err := p.stop(); err != nil {
			return 0, err
		}
	}
	return median(times), nil
}
