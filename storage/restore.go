package storage

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
)

// restored is what a restore replaces.
var restored = [...]string{baselinesFolder, enforcementFolder, keyFile, settingsFile, trafficFile, stateFile}

var errNoBackup = errors.New("it is not a mcpvigil backup")

// Restore puts a backup into a data folder that no process has open. Nothing
// changes unless the whole backup is sound, and what it replaces is moved into
// a new folder there, whose path it returns.
func Restore(dir string, backup io.Reader) (former string, err error) {
	lock, err := lockFolder(dir, 0)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	scratch, err := os.MkdirTemp(dir, scratchPrefix)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := extract(backup, scratch); errors.Is(err, io.ErrUnexpectedEOF) {
		return "", errors.New("reading the backup: it is cut short")
	} else if err != nil {
		return "", fmt.Errorf("reading the backup: %w", err)
	}
	if err := verify(scratch); err != nil {
		return "", fmt.Errorf("checking the backup: %w", err)
	}
	before, err := os.MkdirTemp(dir, "before-restore-"+time.Now().UTC().Format("20060102T150405-"))
	if err != nil {
		return "", err
	}
	if err := move(dir, before); err != nil {
		return "", errors.Join(err, move(before, dir))
	}
	if err := move(scratch, dir); err != nil {
		return "", fmt.Errorf("%w; the former files are in %s", err, before)
	}
	if os.Remove(before) == nil {
		return "", nil // there was nothing to replace
	}
	return before, nil
}

func extract(backup io.Reader, dir string) error {
	unzipped, err := gzip.NewReader(backup)
	if err != nil {
		return errNoBackup
	}
	archive := tar.NewReader(unzipped)
	if err := readManifest(archive); err != nil {
		return err
	}
	for _, folder := range backedUpFolders {
		if err := os.Mkdir(filepath.Join(dir, folder), 0o700); err != nil {
			return err
		}
	}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum comes after the last file.
			_, err = io.Copy(io.Discard, unzipped)
			return err
		} else if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg || !belongsInBackup(header.Name) {
			return fmt.Errorf("%q does not belong in a backup", header.Name)
		}
		err = writeFile(filepath.Join(dir, header.Name), func(file *os.File) error {
			_, err := io.Copy(file, archive)
			return errors.Join(err, file.Sync())
		})
		if err != nil {
			return err
		}
	}
}

func readManifest(archive *tar.Reader) error {
	var m manifest
	header, err := archive.Next()
	if err != nil || header.Name != manifestFile || json.NewDecoder(io.LimitReader(archive, 1<<20)).Decode(&m) != nil {
		return errNoBackup
	}
	if m.Format > backupVersion {
		return fmt.Errorf("%w: format %d, and this one reads up to %d", ErrNewerFormat, m.Format, backupVersion)
	}
	return nil
}

func verify(dir string) error {
	path := filepath.Join(dir, stateFile)
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("it has no %s", stateFile)
	}
	if err := traffic.Format.Verify(filepath.Join(dir, trafficFile)); err != nil {
		return fmt.Errorf("%s: %w", trafficFile, err)
	}
	file, err := state.Open(path, 0, slog.Default())
	if err != nil {
		return fmt.Errorf("%s: %w", stateFile, err)
	}
	return file.Close()
}

func move(from, to string) error {
	for _, name := range restored {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	boltfile.SyncFolder(to)
	return nil
}
