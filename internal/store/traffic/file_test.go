package traffic

import (
	"log/slog"
	"path/filepath"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestAStalledCommitHoldsNoReaderUp(t *testing.T) {
	f, err := Open(filepath.Join(t.TempDir(), "traffic.db"), configs.Default().Recording, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if _, err := f.Append([]record.Batch{{Exchanges: []*record.Exchange{{Target: "billing"}}}}); err != nil {
		t.Fatal(err)
	}
	// The commit cannot end before these reads do.
	err = f.write(func() error {
		return f.db.Update(func(*bolt.Tx) error {
			page, searchErr := f.Search(Query{Limit: 1})
			stats, statsErr := f.Stats()
			if len(page.Exchanges) != 1 || stats.Exchanges != 1 {
				t.Errorf("got %+v (%v) and %+v (%v)", page, searchErr, stats, statsErr)
			}
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
}

func FuzzStoredRows(f *testing.F) {
	var counts Counts
	counts.count(&record.Exchange{Duration: 1e6})
	row := counts.encode()
	f.Add(row[:len(row)-4])
	f.Add([]byte{summaryLast << 3, 7, summaryCallTerms<<3 | 2, 3, 'a', 'b', 'c'})
	f.Fuzz(func(t *testing.T, data []byte) {
		sealed := codec.Seal(slices.Clone(data))
		var counts Counts
		if counts.add(sealed) == nil && counts.Quantile(0.5) > counts.Quantile(1) {
			t.Errorf("the median is %v, past the maximum", counts.Quantile(0.5))
		}
		if s, err := decodeSummary(boltfile.Key(7), sealed); err == nil {
			query := newFilter(nil, Filter{Query: Query{Name: "search"}})
			if merge([]*summary{s}).last != 7 || (query.mayMatch(s) && len(s.terms[callTerms]) == 0) {
				t.Errorf("misread %+v", s)
			}
		}
	})
}
