package main

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/storage"
)

func (a *app) storeCommand() *cobra.Command {
	cmd := group(&cobra.Command{Use: "store", Short: "Back up, restore and compact the data folder"})
	cmd.AddCommand(&cobra.Command{
		Use:   "backup FILE",
		Short: "Write the recording, findings and baselines to a .tar.gz file, or with - to stdout",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return a.backUp(cmd.Context(), args[0]) },
	}, &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup into a data folder whose daemon is stopped; - reads stdin",
		Args:  cobra.ExactArgs(1),
		RunE:  func(_ *cobra.Command, args []string) error { return a.restore(args[0]) },
	}, &cobra.Command{
		Use:   "compact",
		Short: "Give the free space of a stopped store back to the disk",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.compact() },
	})
	return cmd
}

func (a *app) backUp(ctx context.Context, path string) error {
	dir, err := a.dataDir("")
	if err != nil {
		return err
	}
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("there is nothing to back up: %w; pass --data-dir", err)
	}
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	client := admin.Client{DataDir: dir, Actor: userName(), Logger: a.logger}
	if path == "-" {
		if out, isFile := a.stdout.(*os.File); isFile && term.IsTerminal(int(out.Fd())) {
			return errors.New("a backup is binary; name a file, or redirect stdout")
		}
		return downloadBackup(ctx, client, a.stdout)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is no plain file; name one, or pass - for stdout", path)
	}
	// An earlier backup of that name stays until this one is whole.
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if failure, failed := errors.AsType[*fs.PathError](err); failed {
		return fmt.Errorf("cannot write %s: %w", path, failure.Err)
	} else if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(downloadBackup(ctx, client, draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "Backed up %s to %s.\n", dir, path)
	return nil
}

// downloadBackup checks the archive's checksum as it passes.
func downloadBackup(ctx context.Context, client admin.Client, out io.Writer) error {
	passing, tap := io.Pipe()
	verdict := make(chan error, 1)
	go func() {
		unzipped, err := gzip.NewReader(passing)
		if err == nil {
			_, err = io.Copy(io.Discard, unzipped)
		}
		passing.CloseWithError(err)
		verdict <- err
	}()
	err := client.Stream(ctx, http.MethodGet, "backup", nil, io.MultiWriter(out, tap))
	_ = tap.Close() // it cannot fail
	if broken := <-verdict; broken != nil && err == nil {
		return fmt.Errorf("the backup was cut short (%w); the daemon's log says why", broken)
	}
	return err
}

func (a *app) restore(path string) error {
	dir, err := a.dataDir("")
	if err != nil {
		return err
	}
	backup := a.stdin
	if path == "-" {
		path = "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		backup = file
	}
	former, err := storage.Restore(dir, backup)
	if err != nil {
		return fmt.Errorf("cannot restore %s: %w", path, explainLock(err))
	}
	fmt.Fprintf(a.stderr, "Restored %s into %s.\n", path, dir)
	if former != "" {
		fmt.Fprintf(a.stderr, "What it replaced is in %s.\n", former)
	}
	return nil
}

func (a *app) compact() error {
	dir, err := a.dataDir("")
	if err != nil {
		return err
	}
	before, after, err := storage.Compact(dir)
	if err != nil {
		return explainLock(err)
	}
	fmt.Fprintf(a.stderr, "Compacted %s from %s to %s.\n", dir, humanize.IBytes(uint64(before)), humanize.IBytes(uint64(after)))
	return nil
}

func explainLock(err error) error {
	if errors.Is(err, storage.ErrLocked) {
		return fmt.Errorf("%w; stop it first", err)
	}
	return err
}
