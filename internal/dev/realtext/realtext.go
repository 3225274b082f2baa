// Package realtext cuts texts like those that tools return from what the
// machine has: the Go toolchain, npm packages, manuals and translated messages.
package realtext

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
)

// Kind is a kind of text.
type Kind struct {
	Name string
	// Share is its part of the mix, in percent.
	Share int
	// Text returns all of it, as valid UTF-8.
	Text func() (string, error)
}

// Kinds begins with English prose. A tenth of the mix is in other languages.
var Kinds = []Kind{
	kind("english", 10, files("Opticks.txt", inGo("src/testdata"))),
	kind("markdown", 20, files(".md", inNPM)),
	kind("go", 15, files(".go", inGo("src"))),
	kind("javascript", 15, files(".js .ts", inNPM)),
	kind("json", 18, files(".json", inNPM)),
	kind("html", 12, files(".html", inGo("doc"), at("/usr/share/doc"))),
	kind("german", 2, messages("de")),
	kind("chinese", 2, messages("zh_CN")),
	kind("french", 2, messages("fr")),
	kind("russian", 2, messages("ru")),
	kind("japanese", 2, messages("ja")),
}

// longestPiece is the most that a passage takes from one place.
const longestPiece = 100_000

func kind(name string, share int, read func() string) Kind {
	return Kind{name, share, sync.OnceValues(func() (string, error) {
		text := strings.ToValidUTF8(read(), "")
		if len(text) < 2*longestPiece {
			return "", fmt.Errorf("this machine has too little %s text; source .ci/setup on Debian, with its translations installed", name)
		}
		return text, nil
	})}
}

// Passage returns about size bytes from places that number picks. No two numbers give the same text.
func (k Kind) Passage(number int64, size int) (string, error) {
	text, err := k.Text()
	if err != nil {
		return "", err
	}
	random := rand.New(rand.NewPCG(uint64(number), 4))
	var passage strings.Builder
	fmt.Fprintf(&passage, "Page %d\n\n", number)
	for ; size > 0; size -= longestPiece {
		length := min(size, longestPiece)
		start := lineStart(text, random.IntN(len(text)-length-3*longestLine))
		passage.WriteString(text[start:lineStart(text, start+length-40)]) // about half a line is added
	}
	return strings.ToValidUTF8(passage.String(), ""), nil
}

const longestLine = 400

// lineStart is where the line after offset begins, or offset itself within a very long line.
func lineStart(text string, offset int) int {
	offset = max(offset, 0)
	return offset + strings.IndexByte(text[offset:offset+longestLine], '\n') + 1
}

// Mixed returns one result of the mix, which has 1 to 50 KB and 8 KB on average.
func Mixed(number int64) (string, error) {
	random := rand.New(rand.NewPCG(uint64(number), 5))
	size := int(1000 * math.Pow(50, math.Pow(random.Float64(), 1.9)))
	i := 0
	for lot := random.IntN(100); lot >= Kinds[i].Share; i++ {
		lot -= Kinds[i].Share
	}
	return Kinds[i].Passage(number, size)
}
