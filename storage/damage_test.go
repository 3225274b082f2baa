package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

const page = boltfile.PageSize

// soundFolder holds a closed store with victim batches 1 to 6, in files without free pages.
func soundFolder(t *testing.T) string {
	store := openNew(t)
	for sequence := 1; sequence <= 6; sequence++ {
		must(store.Append(victimBatch(sequence)))
	}
	check(t, store.Close())
	check(t, compact(store.dir))
	return store.dir
}

func firstBranch(data []byte) (id int) {
	for binary.NativeEndian.Uint16(data[id*page+8:]) != 1 {
		id++
	}
	return id
}

// damages are those that must be noticed.
var damages = map[string]func(data []byte) []byte{
	"empty":     func([]byte) []byte { return nil },
	"text":      func([]byte) []byte { return []byte("not a database") },
	"cut short": func(data []byte) []byte { return data[:len(data)/2] },
	"no header": func(data []byte) []byte { clear(data[:2*page]); return data },
	"zeroed":    func(data []byte) []byte { clear(data[2*page:]); return data },
	"a loop": func(data []byte) []byte {
		id := firstBranch(data)
		binary.NativeEndian.PutUint64(data[id*page+24:], uint64(id))
		return data
	},
	"wild sizes": func(data []byte) []byte {
		for at := 2 * page; at < len(data); at += page {
			data[at+15] = 0xF0
		}
		return data
	},
	"a bit in each page": func(data []byte) []byte {
		for at := 2 * page; at < len(data); at += page {
			data[at+3000] ^= 1
		}
		return data
	},
}

// wantRecovery lets the store come upon any damage, and checks that it then works.
func wantRecovery(t *testing.T, store *Store) {
	t.Helper()
	all, err := everything(store, Query{})
	if err != nil && !errors.Is(err, ErrDamaged) {
		t.Fatal(err)
	}
	for _, ex := range all {
		if !bytes.Equal(ex.Response.Raw, call(int(ex.ID), victimNoise).Response.Raw) {
			t.Fatalf("exchange %d was misread", ex.ID)
		}
	}
	check(t, store.Maintain(time.Now().Add(30*24*time.Hour)))
	stored, err := store.Append(victimBatch(7))
	check(t, err)
	newest, err := store.Exchanges(Query{Limit: 1})
	check(t, err)
	if newest.Exchanges[0].ID != stored.Stored[0].Exchanges[victimCalls-1].ID || must(store.Findings(FindingQuery{AnyState: true}))[0].Count != 7 {
		t.Fatalf("the newest exchange is %d, with findings %+v", newest.Exchanges[0].ID, must(store.Findings(FindingQuery{AnyState: true})))
	}
}

func TestADamagedRecordingIsSetAsideAndFindingsSurvive(t *testing.T) {
	sound := soundFolder(t)
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			dir, damaged := t.TempDir(), damage(readFile(sound, trafficFile))
			putFile(t, dir, stateFile, readFile(sound, stateFile))
			putFile(t, dir, trafficFile, damaged)
			store := open(t, dir, configs.Recording{})
			wantRecovery(t, store)
			aside := glob(dir, trafficFile+".damaged-*")
			if len(aside) != 1 || store.db().Stats().SetAside != 1 || !bytes.Equal(readFile("", aside[0]), damaged) {
				t.Errorf("set aside: %v, %+v", aside, store.db().Stats())
			}
		})
	}
}

func TestDamageUnderARunningStoreIsNoCrash(t *testing.T) {
	sound := soundFolder(t)
	for _, name := range []string{"empty", "cut short", "no header", "zeroed", "a bit in each page"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.CopyFS(dir, os.DirFS(sound)))
			store := open(t, dir, configs.Recording{})
			if err := os.WriteFile(filepath.Join(dir, trafficFile), damages[name](readFile(dir, trafficFile)), 0o600); err != nil {
				t.Skip("this system protects a mapped file:", err)
			}
			if wantRecovery(t, store); store.db().Stats().SetAside != 1 {
				t.Errorf("%+v", store.db().Stats())
			}
		})
	}
}

func TestRandomDamageIsNeverACrashOrAMisreading(t *testing.T) {
	sound := soundFolder(t)
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, dir, data := rand.New(rand.NewPCG(seed, 9)), t.TempDir(), readFile(sound, trafficFile)
			// The structure is in the first bytes of a page.
			for range 1 + random.IntN(3) {
				data[random.IntN(len(data)/page)*page+random.IntN([]int{32, 128, page}[seed%3])] ^= 1 << random.IntN(8)
			}
			putFile(t, dir, stateFile, readFile(sound, stateFile))
			putFile(t, dir, trafficFile, data)
			wantRecovery(t, open(t, dir, configs.Recording{}))
		})
	}
}

func TestADeletedRecordingIsBegunAgain(t *testing.T) {
	store := openNew(t)
	must(store.Append(victimBatch(1)))
	if err := os.Remove(filepath.Join(store.dir, trafficFile)); err != nil {
		t.Skip("this system protects an open file:", err)
	}
	must(store.Append(victimBatch(2)))
	if _, last := wantRun(t, reopen(t, store), victimNoise); last != 2*victimCalls {
		t.Errorf("the last exchange is %d", last)
	}
}

func TestADamagedStateFileStopsTheStartAndStays(t *testing.T) {
	dir := soundFolder(t)
	damaged := bytes.ReplaceAll(readFile(dir, stateFile), []byte("billing"), []byte("bulling"))
	putFile(t, dir, stateFile, damaged)
	_, err := Open(Options{Dir: dir})
	if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "store restore") || !bytes.Equal(readFile(dir, stateFile), damaged) {
		t.Errorf("got %v", err)
	}
}

func TestANewerFormatIsRefusedAndUntouched(t *testing.T) {
	for _, name := range []string{stateFile, trafficFile} {
		dir := soundFolder(t)
		db := must(bolt.Open(filepath.Join(dir, name), 0o600, nil))
		check(t, db.Update(func(tx *bolt.Tx) error {
			return errors.Join(tx.DeleteBucket([]byte("writers")), tx.Bucket([]byte("format")).Put([]byte("version"), codec.Seal(boltfile.Key(99))))
		}))
		check(t, db.Close())
		before := slices.Concat(readFile(dir, stateFile), readFile(dir, trafficFile))

		_, err := Open(Options{Dir: dir})
		if !errors.Is(err, ErrNewerFormat) || !strings.Contains(err.Error(), name) || !errors.Is(compact(dir), ErrNewerFormat) {
			t.Errorf("%s gave %v", name, err)
		}
		if !bytes.Equal(before, slices.Concat(readFile(dir, stateFile), readFile(dir, trafficFile))) || len(glob(dir, "*.db*")) != 2 {
			t.Errorf("a newer %s led to a change", name)
		}
	}
}

func TestOneProcessOwnsTheFolder(t *testing.T) {
	store := openNew(t)
	_, err := Open(Options{Dir: store.dir, LockTimeout: 20 * time.Millisecond})
	for _, err := range []error{err, compact(store.dir), restore(store.dir, new(bytes.Buffer))} {
		if !errors.Is(err, ErrLocked) {
			t.Errorf("got %v", err)
		}
	}
	check(t, store.Close())
	if _, err := store.Append(record.Batch{}); err == nil || errors.Is(err, ErrDamaged) {
		t.Errorf("a closed store gave %v", err)
	}
}
