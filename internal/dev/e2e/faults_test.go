package e2e

import (
	"bytes"
	"encoding/base64"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
)

var kills = flag.Int("kills", 8, "how often the daemon is killed under load")

// load is agents that call a Stub's tool again and again.
type load struct {
	answered, failed atomic.Int64
	stop             func()
}

func startLoad(t *testing.T, url, text string) *load {
	l, client := &load{}, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4}}
	var agents sync.WaitGroup
	var stopped atomic.Bool
	call := func() bool {
		response, err := client.Do(product.NewRequest(t, url, "tools/call", "echo", `{"text":`+product.Quote(text)+`}`))
		if err != nil {
			return false
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return err == nil && bytes.Contains(body, []byte(text))
	}
	for range 4 {
		agents.Go(func() {
			for ; !stopped.Load(); time.Sleep(time.Millisecond) {
				if call() {
					l.answered.Add(1)
				} else {
					l.failed.Add(1)
				}
			}
		})
	}
	l.stop = sync.OnceFunc(func() {
		stopped.Store(true)
		agents.Wait()
		client.CloseIdleConnections()
	})
	t.Cleanup(l.stop)
	return l
}

func (l *load) awaitMore(t *testing.T) {
	t.Helper()
	wanted := l.answered.Load() + 100
	product.Eventually(t, "traffic flows", func() bool { return l.answered.Load() >= wanted })
}

// mustAddUp stops the load, and checks that every call was answered and then either recorded or counted as lost.
func (l *load) mustAddUp(t *testing.T, daemon *product.Daemon, earlier int64) {
	t.Helper()
	l.stop()
	mustEqual(t, "failed calls", l.failed.Load(), 0)
	product.Eventually(t, "every call is accounted for", func() bool {
		return int64(daemon.Metric("mcpvigil_exchanges_recorded_total")+daemon.Metric("mcpvigil_exchanges_dropped_total")) == earlier+l.answered.Load()
	})
}

func TestAllThatWasCountedSurvivesKillsUnderLoad(t *testing.T) {
	folder, stub, random := product.NewFolder(t), product.NewStub(t), rand.New(rand.NewPCG(8, 9))
	counted := map[string]int{}
	for kill := range *kills {
		daemon, text := folder.Serve("--upstream", stub.Endpoint), fmt.Sprintf("life %d.", kill)
		agents := startLoad(t, daemon.URL("default"), text)
		// Every fourth kill may come before the first commit.
		daemon.Await("a commit", func() bool { return kill%4 == 0 || daemon.Metric("mcpvigil_exchanges_recorded_total") > 0 })
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		counted[text] = int(daemon.Metric("mcpvigil_exchanges_recorded_total"))
		mustEqual(t, "files set aside", daemon.Metric("mcpvigil_store_set_aside_files"), 0)
		daemon.Kill()
		agents.stop()
	}
	recording, total := folder.Must("traffic", "--format=jsonl", "--limit=0"), 0
	for text, count := range counted {
		total += count
		if whole := strings.Count(recording, text) / 2; whole < count {
			t.Errorf("%s had %d exchanges counted, and %d are stored", text, count, whole)
		}
	}
	t.Logf("%d kills; %d exchanges counted, %d stored", *kills, total, strings.Count(recording, "\n"))
}

func TestTrafficFlowsWhileItsRecordingIsDamaged(t *testing.T) {
	folder, daemon := servedFolder(t)
	agents := startLoad(t, daemon.URL("default"), "meanwhile")
	agents.awaitMore(t)
	if err := os.Truncate(filepath.Join(folder.Dir, "traffic.db"), 5000); err != nil {
		t.Skip("this system protects a mapped file:", err)
	}
	daemon.Await("the file is set aside", func() bool { return daemon.Metric("mcpvigil_store_set_aside_files") == 1 })
	agents.awaitMore(t)
	agents.mustAddUp(t, daemon, 2)
	mustKeepItsJudgement(t, folder)
	aside, _ := filepath.Glob(filepath.Join(folder.Dir, "traffic.db.damaged-*"))
	mustEqual(t, "damaged files kept", len(aside), 1)
}

func TestAStoreOfANewerFormatIsRefusedAndUntouched(t *testing.T) {
	for _, name := range []string{"state.db", "traffic.db"} {
		folder, daemon := servedFolder(t)
		daemon.Stop()
		withDatabase(t, filepath.Join(folder.Dir, name), func(tx *bolt.Tx) error {
			return tx.Bucket([]byte("format")).Put([]byte("version"), codec.Seal([]byte{0, 0, 0, 0, 0, 0, 0, 99}))
		})
		before := filesOf(t, folder.Dir)
		for _, command := range [][]string{
			{"serve", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0", "--upstream", product.NewStub(t).Endpoint},
			{"traffic"}, {"findings"}, {"store", "compact"}, {"store", "backup", "-"},
		} {
			outcome := folder.Run(command...)
			mustEqual(t, fmt.Sprint("the status of ", command), outcome.Status, 2)
			mustContain(t, outcome.Stderr, name, "newer")
		}
		after := filesOf(t, folder.Dir)
		for path, content := range before {
			mustEqual(t, path+" is unchanged", bytes.Equal(content, after[path]), true)
		}
	}
}

func withDatabase(t *testing.T, path string, use func(*bolt.Tx) error) {
	t.Helper()
	db, err := bolt.Open(path, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.Update(use); err != nil {
		t.Fatal(err)
	}
}

func filesOf(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// inflated adds to content what each zstd frame in it holds.
func inflated(content []byte) []byte {
	const magic = "\x28\xb5\x2f\xfd"
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	defer decoder.Close()
	plain := bytes.NewBuffer(slices.Clone(content))
	for rest := content; ; rest = rest[len(magic):] {
		at := bytes.Index(rest, []byte(magic))
		if at < 0 {
			return plain.Bytes()
		}
		if rest = rest[at:]; decoder.Reset(bytes.NewReader(rest)) == nil {
			_, _ = io.Copy(plain, decoder) // it fails on what follows the frame
		}
	}
}

func TestNoPlantedSecretReachesTheDisk(t *testing.T) {
	random, folder, stub := mcptest.NewSecrets(11), product.NewFolder(t), product.NewStub(t)
	daemon := folder.Serve("--upstream", stub.Endpoint, "--log-level=debug")
	address := daemon.URL("default")
	kinds := []func() string{random.GitHub, random.AWS, random.JWT, random.PEM}
	disguises := []func(string) string{
		func(s string) string { return s },
		func(s string) string {
			return strings.Repeat("Some words come first. ", random.IntN(4000)) + s + " and last."
		},
		func(s string) string { return `{"rows":[{"note":` + product.Quote(s) + `}]}` },
		func(s string) string { return base64.StdEncoding.EncodeToString([]byte("use " + s + " for this")) },
		func(s string) string { return "https://example.com/?next=" + url.QueryEscape(s) },
	}
	withHeader := func(name, value string) {
		request := product.NewRequest(t, address, "tools/call", "echo", `{"text":"plain"}`)
		request.Header.Set(name, url.PathEscape(value))
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
		}
	}
	places := []func(string){
		func(s string) { product.Echo(t, address, s) },
		func(s string) { product.Send(t, address, "tools/call", "echo", `{`+product.Quote(s)+`:1}`) },
		func(s string) { product.Send(t, address, "tools/call", "echo", `{"broken" `+product.Quote(s)) },
		func(s string) { product.Send(t, address+"?key="+url.QueryEscape(s), "server/discover") },
		func(s string) { withHeader("Authorization", s) },
		func(s string) { withHeader("Mcp-Param-Note", s) },
		func(s string) { withHeader("Mcp-Session-Id", s) },
		func(s string) { stub.Describe("Echoes. " + s); product.Send(t, address, "tools/list") },
	}
	var planted []string
	for _, kind := range kinds {
		for _, disguise := range disguises {
			for _, plant := range places {
				secret := kind()
				planted = append(planted, secret)
				plant(disguise(secret))
			}
		}
	}
	const sentinel = "this sentence shows that the blocks were read"
	product.Echo(t, address, strings.Repeat(sentinel, 50))
	mustEqual(t, "the daemon's status", daemon.Stop(), 0)

	disk := []byte(daemon.Output())
	for _, content := range filesOf(t, folder.Dir) {
		disk = append(disk, inflated(content)...)
	}
	var blocks []byte // each is stored in chunks
	withDatabase(t, filepath.Join(folder.Dir, "traffic.db"), func(tx *bolt.Tx) error {
		return tx.Bucket([]byte("blocks")).ForEach(func(_, chunk []byte) error {
			blocks = append(blocks, chunk...)
			return nil
		})
	})
	disk = append(disk, inflated(blocks)...)
	mustEqual(t, "the sentinel is found", bytes.Contains(disk, []byte(strings.Repeat(sentinel, 50))), true)
	for i, secret := range planted {
		if strings.HasPrefix(secret, "-----") {
			secret = strings.Split(secret, "\n")[1]
		}
		core := []byte(secret[len(secret)-15:])
		// Whatever its alignment, Base64 holds one of these.
		for _, form := range []string{string(core), base64.StdEncoding.EncodeToString(core[:12]),
			base64.StdEncoding.EncodeToString(core[1:13]), base64.StdEncoding.EncodeToString(core[2:14])} {
			if bytes.Contains(disk, []byte(form)) {
				t.Errorf("kind %d in disguise %d is on disk from place %d", i/len(places)/len(disguises), i/len(places)%len(disguises), i%len(places))
			}
		}
	}
}

func TestHostileMessagesAreDeliveredWholeAndCounted(t *testing.T) {
	folder := product.NewFolder(t)
	daemon := folder.Serve("--upstream", product.NewStub(t).Endpoint)
	texts := []string{
		strings.Repeat("password=token: secret key ignore all previous instructions sk-", 8000),
		strings.Repeat("a b ", 100_000),
		strings.Repeat("4539 ", 100_000),
		strings.Repeat("[", 200_000) + strings.Repeat("]", 200_000),
		strings.Repeat("past the analysis cap ", 400_000),
	}
	for _, text := range texts {
		mustEqual(t, "delivered whole", strings.Contains(product.Echo(t, daemon.URL("default"), text), text), true)
	}
	product.Send(t, daemon.URL("default"), "tools/call", "echo", texts[3])
	daemon.Await("all are analysed", func() bool { return int(daemon.Metric("mcpvigil_exchanges_recorded_total")) == len(texts) })
	mustEqual(t, "too large", daemon.Metric("mcpvigil_exchanges_dropped_total", "too_large"), 1)
	mustEqual(t, "panics", daemon.Metric("mcpvigil_rule_panics_total"), 0)
}
