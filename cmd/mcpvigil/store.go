package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/storage"
)

func (a *app) storeCommand() *cobra.Command {
	cmd := group(&cobra.Command{Use: "store", Short: "Back up, restore and compact the data folder, or erase from it"})
	cmd.AddCommand(a.eraseCommand())
	cmd.AddCommand(&cobra.Command{
		Use:   "backup FILE",
		Short: "Write the recording, findings and baselines to a .tar.gz file, or with - to stdout",
		Args:  cobra.ExactArgs(1),
		RunE:  a.backUp,
	}, &cobra.Command{
		Use:   "restore FILE",
		Short: "Restore a backup into a data folder whose daemon is stopped; - reads stdin",
		Args:  cobra.ExactArgs(1),
		RunE:  a.withDataDir(a.restore),
	}, &cobra.Command{
		Use:   "compact",
		Short: "Shrink the store to free disk space; the daemon must be stopped",
		Args:  cobra.NoArgs,
		RunE:  a.withDataDir(a.compact),
	})
	return cmd
}

func (a *app) backUp(cmd *cobra.Command, args []string) error {
	client, err := a.clientFor("")
	if err != nil {
		return err
	}
	path, source := args[0], client.DataDir
	if client.Remote != nil {
		source = client.Remote.String()
	} else if _, err := os.Stat(source); err != nil {
		return fmt.Errorf("there is nothing to back up: %w; pass --data-dir", err)
	}
	ctx, stop := untilInterrupted(cmd.Context())
	defer stop()
	if path == "-" {
		if isTerminal(a.stdout) {
			return errors.New("a backup is binary; name a file, or redirect stdout")
		}
		return client.Backup(ctx, a.stdout)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is no plain file; name one, or pass - for stdout", path)
	}
	// An earlier backup of that name stays until this one is complete.
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if failure, failed := errors.AsType[*fs.PathError](err); failed {
		return fmt.Errorf("cannot write %s: %w", path, failure.Err)
	} else if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err := errors.Join(client.Backup(ctx, temp), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "Backed up %s to %s.\n", source, path)
	return nil
}

func (a *app) restore(_ context.Context, dir string, args []string) error {
	path, backup := args[0], a.stdin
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
	replaced, err := storage.Restore(dir, backup)
	if err != nil {
		return fmt.Errorf("cannot restore %s: %w", path, explainLock(err))
	}
	fmt.Fprintf(a.stderr, "Restored %s into %s.\n", path, dir)
	if replaced != "" {
		fmt.Fprintf(a.stderr, "What it replaced is in %s.\n", replaced)
	}
	return nil
}

func (a *app) compact(_ context.Context, dir string, _ []string) error {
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
