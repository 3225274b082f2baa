package report

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpvigil/mcpvigil/record"
)

// suffixes tell a format from a file's name. The first match wins.
var suffixes = [][2]string{
	{".sarif", "sarif"}, {".sarif.json", "sarif"}, {".json", "json"}, {".md", "markdown"}, {".markdown", "markdown"},
	{".html", "html"}, {".htm", "html"}, {"junit.xml", "junit"}, {".xml", "xml"},
}

// Choose returns the named format, else the one that path suggests, else text.
func Choose(name, path string) Format {
	for _, suffix := range suffixes {
		if name == "" && strings.HasSuffix(strings.ToLower(path), suffix[0]) {
			name = suffix[1]
		}
	}
	if format, found := Named(name); found {
		return format
	}
	return Formats()[0]
}

// IsFolder reports whether path is a folder or ends in a separator.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return (err == nil && info.IsDir()) || (path != "" && os.IsPathSeparator(path[len(path)-1]))
}

// Save writes a result to a file, or to a folder in every format.
func Save(path, formatName string, result *record.Result, options Options) error {
	if !IsFolder(path) {
		return Choose(formatName, path).save(path, result, options)
	}
	if err := os.MkdirAll(path, 0o750); err != nil {
		return err
	}
	for _, format := range Formats() {
		if err := format.save(filepath.Join(path, format.FileName), result, options); err != nil {
			return err
		}
	}
	return nil
}

func (f Format) save(path string, result *record.Result, options Options) error {
	var content bytes.Buffer
	if err := f.Write(&content, result, options); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}
