package dedup

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestRunsAgreeWithASet(t *testing.T) {
	random, set := rand.New(rand.NewPCG(1, 1)), map[uint64]bool{}
	var all runs
	for range 300 {
		first := 1 + random.Uint64N(500)
		added := run{first, first + random.Uint64N(4)}
		all = all.with(added)
		for sequence := range uint64(510) {
			set[sequence] = set[sequence] || (added.first <= sequence && sequence <= added.last)
			if all.has(sequence) != set[sequence] {
				t.Fatalf("%v is wrong about %d", all, sequence)
			}
		}
	}
	if all = all.with(run{1, 600}); len(all) != 1 {
		t.Errorf("an unbroken range is %v", all)
	}
	for i := range uint64(2 * maxRuns) {
		all = all.with(run{1000 + 2*i, 1000 + 2*i})
	}
	if len(all) != maxRuns || !all.has(1000) {
		t.Errorf("there are %d runs", len(all))
	}
}

func TestIdleWritersAreForgottenAndABusyOneIsNot(t *testing.T) {
	db, err := bolt.Open(filepath.Join(t.TempDir(), "db"), 0o600, &bolt.Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	err = db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucket(Bucket)
		for i := uint64(1); i <= 200 && err == nil; i++ {
			err = Entries{"busy": {{i, i}}, fmt.Sprint(i): {{1, 1}}}.Save(tx, 64)
		}
		if fresh, _ := (Entries{}).Admit(tx, &record.Batch{Writer: "busy", Sequence: 1}); fresh || bucket.Sequence() > 64 {
			t.Errorf("%d writers are kept; the busy one is forgotten: %v", bucket.Sequence(), fresh)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
