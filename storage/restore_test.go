package storage

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzExtract(f *testing.F) {
	f.Add(`{"format":1}`, "baselines/shop.json", byte(tar.TypeReg))
	f.Add(`{"format":1}`, "baselines/../../outside.json", byte(tar.TypeReg))
	f.Add(`{"format":1}`, "key", byte(tar.TypeSymlink))
	f.Fuzz(func(t *testing.T, manifest, name string, kind byte) {
		var backup bytes.Buffer
		zipped := gzip.NewWriter(&backup)
		archive := tar.NewWriter(zipped)
		check(t, archive.WriteHeader(&tar.Header{Name: manifestFile, Size: int64(len(manifest))}))
		must(archive.Write([]byte(manifest)))
		_ = archive.WriteHeader(&tar.Header{Name: name, Typeflag: kind, Linkname: ".."}) // what tar refuses is left out
		_, _ = archive.Close(), zipped.Close()

		around := t.TempDir()
		check(t, os.Mkdir(filepath.Join(around, "data"), 0o700))
		_ = extract(&backup, filepath.Join(around, "data"))
		check(t, fs.WalkDir(os.DirFS(around), ".", func(path string, entry fs.DirEntry, err error) error {
			inside, isInside := strings.CutPrefix(path, "data/")
			if err == nil && !entry.IsDir() && (!isInside || !entry.Type().IsRegular() || !belongsInBackup(inside)) {
				t.Errorf("%q was extracted as %s", name, path)
			}
			return err
		}))
	})
}
