package configs

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// Bytes is a size, written as 512MiB, 2GB or a plain number.
type Bytes int64

// UnmarshalText reads a size with an optional unit.
func (b *Bytes) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > 1<<62 {
		return fmt.Errorf("%q is not a size; write one like 512MiB", text)
	}
	*b = Bytes(size)
	return nil
}

func (b Bytes) String() string { return humanize.IBytes(uint64(max(b, 0))) }
