package corpus

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// clone is a local copy of a source, bare or not.
type clone struct {
	Source
	folder string
}

// findClone looks where people and mirroring tools put a repository.
func findClone(clones string, source Source) (clone, error) {
	for _, name := range []string{source.Name, source.fileName(), filepath.Base(source.Name)} {
		for _, suffix := range []string{"", ".git", "/repo"} {
			c := clone{source, filepath.Join(clones, name+suffix)}
			if _, err := os.Stat(c.folder); err != nil {
				continue
			}
			if _, err := c.git("cat-file", "-e", source.Commit+"^{commit}"); err == nil {
				return c, nil
			}
		}
	}
	return clone{}, fmt.Errorf("no clone in %q has commit %s of %s; run: git clone --bare https://github.com/%[3]s %[4]s",
		clones, source.Commit, source.Name, filepath.Join(clones, source.Name))
}

func (c clone) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-C", c.folder}, args...)...)
	// The user's settings would change what git log prints.
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_NO_LAZY_FETCH=1")
	return cmd
}

func (c clone) git(args ...string) (string, error) {
	output, err := c.command(args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("git %s in %s: %s", args[0], c.folder, bytes.TrimSpace(exit.Stderr))
	}
	return string(output), err
}

// paths lists the files of the source.
func (c clone) paths() ([]string, error) {
	listed, err := c.git("ls-tree", "-r", "-z", "--name-only", c.Commit, "./"+c.Folder)
	return strings.FieldsFunc(listed, func(r rune) bool { return r == 0 }), err
}

// readFiles visits each file until visit returns false. It passes over those
// that the clone lacks, such as submodules.
func (c clone) readFiles(paths []string, visit func(path string, content []byte) bool) error {
	var names strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&names, "%s:%s\n", c.Commit, path)
	}
	cmd := c.command("cat-file", "--batch=%(objectsize)")
	cmd.Stdin = strings.NewReader(names.String())
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() { _, _ = pipe.Close(), cmd.Wait() }() // git fails if it is not read to the end
	output := bufio.NewReader(pipe)
	for _, path := range paths {
		head, err := output.ReadString('\n')
		if err != nil {
			return fmt.Errorf("reading %s of %s: %w", path, c.Name, err)
		}
		var size int
		if _, err := fmt.Sscanf(head, "%d\n", &size); err != nil {
			continue
		}
		content := make([]byte, size+len("\n"))
		if _, err := io.ReadFull(output, content); err != nil {
			return fmt.Errorf("reading %s of %s: %w", path, c.Name, err)
		}
		if !visit(path, content[:size]) {
			break
		}
	}
	return nil
}
