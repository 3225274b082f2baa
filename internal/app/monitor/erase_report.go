package monitor

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
)

// maxSearchedFile bounds the files of the data folder that an erasure reads for its report.
const maxSearchedFile = 16 << 20

// unreached names the places that an erasure leaves alone.
func (m *Monitor) unreached(named *regexp.Regexp) []string {
	places := []string{
		"Backups, exports, reports and snapshots of the disk that were made before now.",
		"What has left this machine: logs, alerts and OTLP spans.",
	}
	if m.isCollector() {
		places = append(places, "The broker's stream and the replicas' spools. Run this again once `mcpvigil fleet status` shows no lag.")
	}
	folder := os.DirFS(m.dir)
	_ = fs.WalkDir(folder, ".", func(name string, file fs.DirEntry, err error) error {
		if err == nil && (!file.Type().IsRegular() || needsNoSearch(name)) {
			return nil
		}
		if content, readable := readText(folder, name); !readable {
			places = append(places, name+" in the data folder, which cannot be searched. Delete it if it is not needed.")
		} else if named.Match(content) {
			places = append(places, name+" in the data folder, which holds it but is no part of the recording.")
		}
		return nil
	})
	return places
}

// needsNoSearch is true for what an erasure cleans, and for secrets, of which a match would give away a piece.
func needsNoSearch(name string) bool {
	return slices.Contains([]string{database.TrafficFile, "state.db", flowsFile, "key", datadir.TokenFile, "daemon.json"}, name) ||
		strings.HasPrefix(name, "ca/") || path.Ext(name) == ".lock" || path.Dir(name) == "spool" && path.Ext(name) != ".damaged"
}

// readText refuses a binary file, such as a damaged recording, whose text may be compressed.
func readText(folder fs.FS, name string) (content []byte, readable bool) {
	info, err := fs.Stat(folder, name)
	if err == nil && info.Size() <= maxSearchedFile {
		content, err = fs.ReadFile(folder, name)
		readable = err == nil && utf8.Valid(content) && !slices.Contains(content, 0)
	}
	return content, readable || errors.Is(err, fs.ErrNotExist) // it was replaced meanwhile
}
