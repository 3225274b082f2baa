// Package textfile reads files as people save them and writes them safely.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file's text as UTF-8 without a byte order mark.
func Read(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := Decode(saved)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return text, nil
}

// ReadInput returns the bytes of a file, or of standard input for "-", and
// the name by which errors should call it.
func ReadInput(path string) (name string, saved []byte, err error) {
	if path == "-" {
		saved, err = io.ReadAll(os.Stdin)
		return "stdin", saved, err
	}
	saved, err = os.ReadFile(path)
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		err = fmt.Errorf("%s: %w", path, failed.Err)
	}
	return path, saved, err
}

// Encoding returns what writes text back with the byte order mark, and in the
// encoding, that it was saved with.
func Encoding(saved []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(saved, []byte{0xEF, 0xBB, 0xBF}):
		return unicode.UTF8BOM
	case bytes.HasPrefix(saved, []byte{0xFF, 0xFE}):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(saved, []byte{0xFE, 0xFF}):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

// ErrNoBOM is the error for a file with a zero byte in its first character.
var ErrNoBOM = errors.New("this is binary data, or UTF-16 without a byte order mark; save the file as UTF-8")

// Decode is Read for bytes. Its errors begin with a line number.
func Decode(saved []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return nil, fmt.Errorf("1: broken UTF-16: %w", err)
	}
	if bytes.IndexByte(saved[:min(len(saved), 2)], 0) >= 0 {
		return nil, fmt.Errorf("1: %w", ErrNoBOM)
	}
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		if r == 0 || (r == utf8.RuneError && size == 1) {
			line, _ := Position(text, offset)
			return nil, fmt.Errorf("%d: byte 0x%02X is not UTF-8 text; save the file as UTF-8", line, text[offset])
		}
		offset += size
	}
	return text, nil
}

// Position turns a byte offset into a line and a column, both counted from 1.
func Position(text []byte, offset int) (line, column int) {
	before := text[:min(offset, len(text))]
	lineStart := bytes.LastIndexByte(before, '\n') + 1
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[lineStart:]) + 1
}

// Blank overwrites text with spaces, and keeps every offset and line as it is.
func Blank(text []byte) {
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
}

// ReadIfExists returns a file's bytes as they are, and nil if it is missing.
func ReadIfExists(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// Replace writes a file so that a reader or a crash sees the old content or
// the new, never a part.
func Replace(path string, content []byte, mode os.FileMode) error {
	return publish(path, content, mode, os.Rename)
}

// Create is Replace for a file that must not exist yet. Of several processes
// one wins, and the others get an error that is fs.ErrExist.
func Create(path string, content []byte, mode os.FileMode) error {
	return publish(path, content, mode, os.Link)
}

func publish(path string, content []byte, mode os.FileMode, place func(from, to string) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err = errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return place(temp.Name(), path)
}
