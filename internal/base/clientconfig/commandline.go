package clientconfig

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"unicode"
)

// SplitCommand returns the words of a command that holds its arguments too, as
// Cursor allows. A program's path with a space in it stays one word. Relative
// paths start at dir.
func SplitCommand(line, dir string) []string {
	return splitCommand(line, func(path string) bool {
		_, err := exec.LookPath(path)
		return err == nil || isFile(absolute(dir, path))
	})
}

func splitCommand(line string, exists func(path string) bool) []string {
	words := splitWords(line)
	switch {
	case len(words) == 0 || words[0] == line || exists(line):
		return []string{line}
	case !strings.HasPrefix(line, words[0]+" "), // it is quoted or escaped
		!strings.ContainsAny(words[0], `/\$`), exists(words[0]),
		len(words) > 1 && len(words[1]) > 1 && strings.ContainsRune(`-/$`, rune(words[1][0])):
		return words
	}
	return []string{line}
}

// splitWords follows quotes, and returns nil if one is left open. Unlike in a
// shell, a backslash escapes only a quote or a space, so Windows paths survive.
func splitWords(line string) (words []string) {
	var word []rune
	var quote rune
	begun, letters := false, []rune(line)
	for i := 0; i < len(letters); i++ {
		switch c := letters[i]; {
		case c == '\\' && i+1 < len(letters) && isEscapable(letters[i+1], quote):
			i++
			word, begun = append(word, letters[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, begun = c, true
		case quote != 0 || !unicode.IsSpace(c):
			word, begun = append(word, c), true
		case begun:
			words, word, begun = append(words, string(word)), nil, false
		}
	}
	if quote != 0 {
		return nil
	}
	if begun {
		words = append(words, string(word))
	}
	return words
}

func isEscapable(c, quote rune) bool {
	return runtime.GOOS != "windows" && (c == '"' && quote != '\'' || quote == 0 && (c == ' ' || c == '\''))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
