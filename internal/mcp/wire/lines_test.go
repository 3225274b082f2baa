package wire

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReadLines(t *testing.T) {
	for _, test := range []struct {
		stream string
		want   []string
		err    error
	}{
		{"a\r\n \n\n b\rc\nlast", []string{"a", " b\rc", "last"}, nil},
		{"12345\n123456\nunread\n", []string{"12345"}, ErrTooLong},
	} {
		for _, stream := range []io.Reader{strings.NewReader(test.stream), iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(test.stream)))} {
			var got []string
			err := ReadLines(stream, 5, func(line []byte) { got = append(got, string(line)) })
			if !slices.Equal(got, test.want) || !errors.Is(err, test.err) {
				t.Errorf("%q gave %q, %v", test.stream, got, err)
			}
		}
	}
}
