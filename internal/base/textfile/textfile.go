// Package textfile reads files as people save them and writes them safely.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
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

// Encoding recognises UTF-8 and UTF-16, with or without a byte order mark.
// Its encoder writes text back in the way that it was saved.
func Encoding(saved []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(saved, []byte{0xEF, 0xBB, 0xBF}):
		return unicode.UTF8BOM
	case bytes.HasPrefix(saved, []byte{0xFF, 0xFE}):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(saved, []byte{0xFE, 0xFF}):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case len(saved) >= 2 && saved[0] != 0 && saved[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case len(saved) >= 2 && saved[0] == 0 && saved[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

// Decode is Read for bytes. Its errors begin with a line number.
func Decode(saved []byte) ([]byte, error) {
	text := bytes.TrimPrefix(saved, []byte{0xEF, 0xBB, 0xBF})
	if found := Encoding(saved); found != encoding.Nop && found != unicode.UTF8BOM {
		var err error
		if text, err = found.NewDecoder().Bytes(saved); err != nil {
			return nil, fmt.Errorf("1: broken UTF-16: %w", err)
		}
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
