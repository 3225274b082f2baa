package configs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/envrefs"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

// maxSecretFile stops a wrong path, such as a log's or a device's, from being read without end.
const maxSecretFile = 1 << 20

var reference = regexp.MustCompile(`\$(\$?)\{(?:file:([^-}][^}]*|)|([A-Za-z_]\w*)(:-[^}]*)?)\}`)

// references fills in the values of one config file.
type references struct {
	folder string
}

// expand replaces ${NAME}, ${NAME:-default} and ${file:PATH}. A doubled $ keeps the text.
func (r *references) expand(key, text string) (expanded string, err error) {
	expanded = reference.ReplaceAllStringFunc(text, func(written string) string {
		match := reference.FindStringSubmatch(written)
		escaped, path, name, fallback := match[1] != "", match[2], match[3], match[4]
		if escaped {
			return written[1:]
		}
		if name == "" {
			content, failed := r.readFile(strings.TrimSpace(path))
			err = cmp.Or(err, failed)
			return content
		}
		envrefs.Note(key, name)
		value, isSet := os.LookupEnv(name)
		if value == "" && fallback != "" {
			return fallback[len(":-"):]
		}
		if !isSet {
			err = fmt.Errorf("the variable %s is not set; set it, write ${%[1]s:-default}, or write $${%[1]s} to keep the text", name)
		}
		return value
	})
	return expanded, err
}

func (r *references) readFile(path string) (string, error) {
	if path == "" || strings.Contains(path, "${") {
		return "", errors.New("${file:PATH} needs a plain path, such as ${file:/run/secrets/token}")
	}
	path = absolute(r.folder, path)
	saved, err := readAtMost(path, maxSecretFile+1)
	if failed, isPath := errors.AsType[*os.PathError](err); isPath {
		err = failed.Err
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the file %s: %w", path, err)
	}
	if len(saved) > maxSecretFile {
		return "", fmt.Errorf("the file %s is larger than 1 MiB", path)
	}
	text, err := textfile.Decode(saved)
	if err != nil {
		return "", fmt.Errorf("%s:%w", path, err)
	}
	content := strings.TrimSpace(string(text))
	if content == "" {
		return "", fmt.Errorf("the file %s is empty", path)
	}
	return content, nil
}

func readAtMost(path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, size))
}
