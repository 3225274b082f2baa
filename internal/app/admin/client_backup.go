package admin

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
)

// Backup downloads a backup to out, and verifies the archive's checksum on the way.
func (c Client) Backup(ctx context.Context, out io.Writer) error {
	reader, writer := io.Pipe()
	verified := make(chan error, 1)
	go func() {
		unzipped, err := gzip.NewReader(reader)
		if err == nil {
			_, err = io.Copy(io.Discard, unzipped)
		}
		reader.CloseWithError(err)
		verified <- err
	}()
	err := c.Stream(ctx, http.MethodGet, "backup", nil, io.MultiWriter(out, writer))
	_ = writer.Close() // it cannot fail
	if broken := <-verified; broken != nil && err == nil {
		return fmt.Errorf("the backup was cut short (%w); the daemon's log says why", broken)
	}
	return err
}
