package clientconfig

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

var envEntry = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([^\s=:#]+)[ \t]*[=:][ \t]*` +
	`(?:"((?:\\"|[^"])*)"|'([^']*)'|` + "`([^`]*)`" + `|([^#\n]*))[ \t]*(?:#.*)?$`)

// readEnvFile reads NAME=value lines as VS Code and Node's dotenv do, and Go's
// libraries do not: a $ is plain text, and any other line is passed over.
func readEnvFile(path string) (map[string]string, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	lineEnds, escapes := strings.NewReplacer("\r\n", "\n", "\r", "\n"), strings.NewReplacer(`\n`, "\n", `\r`, "\r")
	env := map[string]string{}
	for _, match := range envEntry.FindAllStringSubmatch(lineEnds.Replace(string(text)), -1) {
		env[match[1]] = escapes.Replace(match[2]) + match[3] + match[4] + strings.TrimSpace(match[5])
	}
	return env, nil
}

// geminiEnv returns the first env file that Gemini CLI finds from a folder upwards, else at home.
func geminiEnv(folder string) map[string]string {
	folders := []string{folder}
	for ; filepath.Dir(folder) != folder; folder = filepath.Dir(folder) {
		folders = append(folders, filepath.Dir(folder))
	}
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, home)
	}
	for _, folder := range folders {
		for _, path := range []string{filepath.Join(folder, ".gemini", ".env"), filepath.Join(folder, ".env")} {
			if env, err := readEnvFile(path); err == nil {
				return env
			}
		}
	}
	return nil
}
