package traffic

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

var writeFixture = flag.String("write-fixture", "", "write a recording with evicted exchanges into this new `folder`")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeThinned stores 30 exchanges, of which every tenth is a quiet target's, and evicts the others.
func writeThinned(t *testing.T, path string) {
	f := must(Open(path, configs.Default().Recording, slog.Default()))
	var batch record.Batch
	for id := 1; id <= 30; id++ {
		ex := &record.Exchange{Time: time.Now(), Target: "busy", Name: fmt.Sprint(id), Request: &record.Message{Raw: make([]byte, 1000)}}
		if id%10 == 5 {
			ex.Target, ex.Request = "quiet", nil
		}
		batch.Exchanges = append(batch.Exchanges, ex)
	}
	must(f.Append([]record.Batch{batch}))
	must(f.evict(1, &commit{}))
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestAFormat2RecordingKeepsItsIDs(t *testing.T) {
	if *writeFixture != "" {
		writeThinned(t, filepath.Join(*writeFixture, "traffic.db"))
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format2")); err != nil {
		t.Fatal(err)
	}
	f := must(Open(filepath.Join(dir, "traffic.db"), configs.Default().Recording, slog.Default()))
	defer f.Close()
	var got []string
	for _, ex := range must(f.Search(Query{Limit: 100})).Exchanges {
		got = append(got, fmt.Sprint(ex.ID, "=", ex.Name))
	}
	stats := must(f.Stats())
	if !slices.Equal(got, []string{"25=25", "15=15", "5=5"}) || stats.Exchanges != 3 || must(f.Losses(stats.Newest))["busy"].Exchanges != 27 {
		t.Errorf("got %v, with %+v", got, stats)
	}
}
