package realtext

import (
	"encoding/binary"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const maxKind, maxFile = 8 << 20, 600_000

// folder names a place to look in. What is missing or unreadable is left out, and shows as too little text.
type folder func() string

var goRoot = sync.OnceValue(func() string {
	root, _ := exec.Command("go", "env", "GOROOT").Output()
	return strings.TrimSpace(string(root))
})

func inGo(path string) folder { return func() string { return filepath.Join(goRoot(), path) } }
func at(path string) folder   { return func() string { return path } }
func inNPM() string           { return os.Getenv("MCPVIGIL_TEST_NODE_MODULES") }

func files(suffixes string, folders ...folder) func() string {
	return func() string { return gather(suffixes, folders, func(content []byte) []byte { return content }) }
}

func messages(language string) func() string {
	return func() string {
		return gather(".mo", []folder{at("/usr/share/locale/" + language)}, translations)
	}
}

// gather joins the files with one of the suffixes, in a shuffled order that is the same each time.
func gather(suffixes string, folders []folder, textOf func([]byte) []byte) string {
	var paths []string
	wanted := strings.Fields(suffixes)
	for _, root := range folders {
		_ = filepath.WalkDir(root(), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && slices.ContainsFunc(wanted, func(s string) bool { return strings.HasSuffix(path, s) }) {
				paths = append(paths, path)
			}
			return nil
		})
	}
	rand.New(rand.NewPCG(1, 6)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	var all strings.Builder
	for i := 0; i < len(paths) && all.Len() < maxKind; i++ {
		content, _ := os.ReadFile(paths[i])
		text := textOf(content)
		all.Write(text[:min(len(text), maxFile)])
	}
	return all.String()
}

// translations returns the translated messages of a little-endian gettext catalogue, one a line.
func translations(catalogue []byte) (text []byte) {
	word := func(offset int) int {
		if offset+4 > len(catalogue) {
			return 0
		}
		return int(binary.LittleEndian.Uint32(catalogue[offset:]))
	}
	if uint32(word(0)) != 0x950412de {
		return nil
	}
	for i, table := 1, word(16); i < word(8); i++ { // the first is the header
		length, start := word(table+8*i), word(table+8*i+4)
		if start+length > len(catalogue) {
			break
		}
		if message, _, _ := strings.Cut(string(catalogue[start:start+length]), "\x00"); utf8.ValidString(message) {
			text = append(append(text, message...), '\n')
		}
	}
	return text
}
