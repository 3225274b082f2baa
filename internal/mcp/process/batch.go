package process

import (
	"errors"
	"path/filepath"
	"strings"
)

// isBatch reports whether Windows runs a program through cmd.exe.
func isBatch(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".cmd" || extension == ".bat"
}

// batchCommandLine is the command line on which cmd.exe runs a batch file so
// that each argument arrives in one piece and none is read as a command. The
// usual Windows quoting does neither, since cmd.exe knows no backslash escape.
func batchCommandLine(script string, args []string) (string, error) {
	words := []string{quoteForBatch(script)}
	for _, arg := range args {
		if strings.ContainsAny(arg, "\r\n\x00") {
			return "", errors.New("a batch file cannot take an argument with a line break")
		}
		words = append(words, quoteForBatch(arg))
	}
	return `cmd.exe /e:on /v:off /d /s /c "` + strings.Join(words, " ") + `"`, nil
}

func quoteForBatch(arg string) string {
	if arg != "" && !strings.ContainsAny(arg, " \t\"&|<>^()[]{}%!'`,;=+~") {
		return arg
	}
	var quoted strings.Builder
	quoted.WriteByte('"')
	backslashes := 0
	for _, c := range []byte(arg) {
		switch c {
		case '"':
			quoted.WriteString(strings.Repeat(`\`, backslashes) + `""`)
		case '%':
			// Quotes do not stop %NAME% from expanding, but an empty
			// substring of another variable, put in between, does.
			quoted.WriteString("%%cd:~,%")
		default:
			quoted.WriteByte(c)
		}
		if backslashes++; c != '\\' {
			backslashes = 0
		}
	}
	return quoted.String() + strings.Repeat(`\`, backslashes) + `"`
}
