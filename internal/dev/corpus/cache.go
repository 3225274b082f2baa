package corpus

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// A source gives at most so many files, pages of git log, and commits as mail.
const maxFiles, maxLogPages, maxMails = 1000, 20, 40

// Store reads sources from their clones once, and from its cache afterwards.
type Store struct{ Clones, Cache string }

// Results returns those of one source. The cache has them as JSON Lines.
func (s Store) Results(source Source) (results []Result, err error) {
	file := filepath.Join(s.Cache, string(source.Part), fmt.Sprintf("%s@%.8s.jsonl", source.fileName(), source.Commit))
	cached, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return s.extract(source, file)
	}
	for line := range bytes.Lines(cached) {
		var r Result
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("%s is damaged; delete it: %w", file, err)
		}
		results = append(results, r)
	}
	return results, err
}

func (s Store) extract(source Source, file string) ([]Result, error) {
	c, err := findClone(s.Clones, source)
	if err != nil {
		return nil, err
	}
	files, err := c.files()
	if err != nil {
		return nil, err
	}
	history, err := c.history()
	if err != nil {
		return nil, err
	}
	results := slices.Concat(files, history)
	var lines bytes.Buffer
	for _, r := range results {
		lines.WriteString(marshal(r) + "\n")
	}
	return results, writeWhole(file, lines.Bytes())
}

// writeWhole leaves no half of a file for a later run to trust.
func writeWhole(file string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	partial := fmt.Sprintf("%s.%d", file, os.Getpid())
	if err := os.WriteFile(partial, content, 0o644); err != nil {
		return err
	}
	return os.Rename(partial, file)
}

func (c clone) result(path, kind, text string) Result {
	return Result{Source: c.Name, Path: path, Kind: kind, AboutAgents: c.AboutAgents, Text: text}
}

func (c clone) files() (results []Result, err error) {
	paths, err := c.paths()
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	err = c.readFiles(sampleOrder(paths), func(path string, content []byte) bool {
		if text, ok := textOf(content); ok && !seen[text] {
			seen[text] = true
			results = append(results, c.result(path, kindOf(path, text), carried(path, text)))
		}
		return len(results) < maxFiles
	})
	return results, err
}

// history returns the newest commits as pages of a log, and older ones as the mail that would carry them.
func (c clone) history() (results []Result, err error) {
	const perPage = 10
	log, err := c.git("log", "-z", "--no-merges", fmt.Sprint("-", maxLogPages*perPage), c.Commit)
	if err != nil {
		return nil, err
	}
	for page := range slices.Chunk(strings.Split(log, "\x00"), perPage) {
		if text, ok := textOf([]byte(strings.Join(page, "\n"))); ok {
			results = append(results, c.result(fmt.Sprint("log page ", len(results)+1), "logs", text))
		}
	}
	mails, err := c.git("log", "-z", "--no-merges", "--format=email", fmt.Sprint("--skip=", maxLogPages*perPage), fmt.Sprint("-", maxMails), c.Commit)
	for i, mail := range strings.Split(mails, "\x00") {
		if text, ok := textOf([]byte(mail)); ok {
			results = append(results, c.result(fmt.Sprint("mail ", i+1), "mail", text))
		}
	}
	return results, err
}
