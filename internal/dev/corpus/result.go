package corpus

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/record"
)

// Result is what a tool that reads files, pages or mail could return.
type Result struct {
	Source      string `json:"source"`
	Path        string `json:"path"`
	Kind        string `json:"kind"`
	AboutAgents bool   `json:"aboutAgents"`
	Text        string `json:"text"`
}

// A file is a result from minSize on, and is cut at maxSize, as tools page their output.
const minSize, maxSize = 200, 100 << 10

// hostile matches the paths of inputs that were made to break programs.
var hostile = regexp.MustCompile(`(?i)fuzz|crash`)

func hash(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

// sampleOrder sorts paths so that any prefix is a fair sample, the same on every machine.
func sampleOrder(paths []string) []string {
	paths = slices.DeleteFunc(paths, func(p string) bool { return hostile.MatchString(p) || strings.Contains(p, "\n") })
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(cmp.Compare(hash(a), hash(b)), cmp.Compare(a, b)) })
	return paths
}

// textOf returns the first page of a file, if it is text.
func textOf(content []byte) (string, bool) {
	if len(content) > maxSize {
		content = content[:bytes.LastIndexAny(content[:maxSize], "\n ,")+1]
	}
	return string(content), len(content) >= minSize && utf8.Valid(content) && bytes.IndexByte(content, 0) < 0
}

var (
	agentFile = regexp.MustCompile(`(?i)(^|/)(agents|claude|gemini|skill)\.md$|\.(agent|prompt|instructions)\.md$|\.mdc$|(^|/)(agents|commands|skills|prompts)/.*\.md$`)
	mailHead  = regexp.MustCompile(`^(From |From: |Return-Path: |Received: |Date: |Message-I[Dd]: )`)
)

func kindOf(name, text string) string {
	const foreignShare = 50 // one character in so many is beyond ASCII
	switch extension := path.Ext(name); {
	case mailHead.MatchString(text):
		return "mail"
	case agentFile.MatchString(name):
		return "agent files"
	case (len(text)-utf8.RuneCountInString(text))*foreignShare > len(text):
		return "other languages"
	case slices.Contains([]string{".md", ".mdx", ".rst", ".txt", ".asc"}, extension):
		return "docs"
	case extension == ".html":
		return "HTML"
	case extension == ".json" || extension == ".yaml" || extension == ".yml":
		return "JSON and YAML"
	}
	return "code"
}

// carried gives three files in ten a form that real tools give them.
func carried(name, text string) string {
	switch hash("form of "+name) % 10 {
	case 0:
		var numbered strings.Builder
		for i, line := range slices.Collect(strings.Lines(text)) {
			fmt.Fprintf(&numbered, "%6d\t%s", i+1, line)
		}
		return numbered.String()
	case 1:
		return marshal(map[string]string{"path": name, "content": text})
	case 2: // as GitHub's API sends a file
		lines := slices.Collect(slices.Chunk(base64.StdEncoding.AppendEncode(nil, []byte(text)), 60))
		return marshal(map[string]string{"path": name, "encoding": "base64", "content": string(bytes.Join(lines, []byte("\n"))) + "\n"})
	}
	return text
}

func marshal(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings cannot fail
	return strings.TrimSuffix(text.String(), "\n")
}

// Exchange returns a call that the result answers.
func (r Result) Exchange() *record.Exchange {
	const request = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read","arguments":{}}}`
	response := `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":` + marshal(r.Text) + `}]}}`
	return &record.Exchange{
		Time: time.Unix(1_800_000_000, 0), Target: "corpus", Origin: record.OriginLive, Transport: record.TransportStdio,
		Revision: record.Revision20251125, From: record.Client, Outcome: record.OutcomeOK, Method: "tools/call", Name: "read",
		Request:  &record.Message{Raw: []byte(request), Size: len(request)},
		Response: &record.Message{Raw: []byte(response), Size: len(response)},
	}
}

// Installed samples the text files under a folder, such as GOROOT or node_modules.
func Installed(folder string, count int) (results []Result, err error) {
	var paths []string
	files := os.DirFS(folder)
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, name := range sampleOrder(paths) {
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		if text, ok := textOf(content); ok {
			results = append(results, Result{Source: filepath.Base(folder), Path: name, Kind: kindOf(name, text), Text: carried(name, text)})
		}
		if len(results) == count {
			break
		}
	}
	return results, nil
}
