package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

const refusedByBlock = "an operator has blocked it"

func TestABlockHoldsOnEveryTargetUntilItIsLiftedOrExpires(t *testing.T) {
	folder, plain, enforced := product.NewFolder(t), product.NewStub(t), product.NewStub(t)
	config := folder.WriteFile("config.yaml", fmt.Sprintf("targets: {plain: {url: %q}, enforced: {url: %q, enforce: true}}", plain.Endpoint, enforced.Endpoint))
	daemon := folder.Serve("--config", config)
	for _, target := range []string{"plain", "enforced"} {
		product.Send(t, daemon.URL(target), "tools/list")
		product.Echo(t, daemon.URL(target), "hello")
	}
	product.Eventually(t, "the calls are stored", func() bool { return len(folder.Traffic("--tool=echo")) == 2 })
	mustContain(t, folder.Run("block", "ecko", "--reason=r").Stderr, `did you mean "echo"?`)
	mustContain(t, folder.Must("block", "echo", "--dry-run"), "would have refused 2 calls", "Nothing was blocked")
	mustContain(t, folder.Must("block"), "No tool is blocked")
	mustContain(t, folder.Must("block", "echo", "--reason=incident"), "would have refused 2 calls", "blocked on every target")
	_, refusal := daemon.API("POST", "blocks", `{"tool":"echo","reason":"mine"}`)
	mustContain(t, refusal, "already blocked", "incident")

	daemon.Stop()
	daemon = folder.Serve("--config", config)
	for _, target := range []string{"plain", "enforced"} {
		mustContain(t, product.Echo(t, daemon.URL(target), "hello"), refusedByBlock)
		mustContain(t, product.Send(t, daemon.URL(target), "tools/list"), `"tools":[]`)
	}
	mustEqual(t, "calls that reached a server", plain.Calls.Load()+enforced.Calls.Load(), 2)
	mustEqual(t, "drift", len(folder.Findings("--rule=drift/*")), 0)
	mustContain(t, folder.Run("unblock", "echo", "--target=plain").Stderr, "on every target")
	folder.Must("unblock", "echo")
	mustContain(t, product.Echo(t, daemon.URL("enforced"), "again"), "again")
	mustContain(t, folder.Run("unblock", "echo").Stderr, "already unblocked by")

	folder.Must("block", "echo", "--target=plain", "--reason=a while", "--expires=1h")
	mustContain(t, product.Echo(t, daemon.URL("plain"), "hello"), refusedByBlock)
	mustContain(t, product.Echo(t, daemon.URL("enforced"), "other"), "other")
	product.Eventually(t, "a short block is taken", func() bool {
		return folder.Run("block", "echo", "--target=plain", "--reason=briefly", "--expires=1s").Status == 0
	})
	product.Eventually(t, "the block expires", func() bool { return strings.Contains(product.Echo(t, daemon.URL("plain"), "back"), "back") })
	mustContain(t, folder.Must("audit"), "tool blocked", "incident", "tool unblocked")
}

func TestABlockReachesARunningWrapperWithoutADaemon(t *testing.T) {
	folder := product.NewFolder(t)
	cmd := folder.Command(append([]string{"wrap", "--name=memory", "--"}, memoryServer(t)...)...)
	cmd.Env = append(cmd.Env, "MEMORY_FILE_PATH="+folder.WriteFile("memory.json", ""))
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	product.Start(t, cmd)
	replies, id := bufio.NewReader(out), 0
	ask := func(method, params string) string {
		id++
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		reply, _ := replies.ReadString('\n')
		return reply
	}
	read := func() string { return ask("tools/call", `{"name":"read_graph","arguments":{}}`) }
	ask("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	mustContain(t, ask("tools/list", "{}"), `"read_graph"`)

	folder.Must("block", "read_graph", "--reason=incident")
	product.Eventually(t, "the call is refused", func() bool { return strings.Contains(read(), refusedByBlock) })
	listing := ask("tools/list", "{}")
	mustLack(t, listing, `"read_graph"`)
	mustContain(t, listing, `"search_nodes"`)
	mustContain(t, ask("tools/call", `{"name":"search_nodes","arguments":{"query":"a"}}`), "entities")
	folder.Must("unblock", "read_graph")
	product.Eventually(t, "the call passes", func() bool { return strings.Contains(read(), "entities") })
}

func TestABlockReachesEveryReplica(t *testing.T) {
	broker := product.NewBroker(t)
	collector, early := newCollector(t, broker.URL).start(), newReplica(t, broker.URL, "pod-1").start().awaitHealthy()
	await := func(replica *member, reply string) {
		replica.Await("the reply is "+reply, func() bool { return strings.Contains(product.Echo(t, replica.URL("default"), "served"), reply) })
	}
	collector.folder.Must("block", "echo", "--reason=incident")
	await(early, refusedByBlock)
	late := newReplica(t, broker.URL, "pod-2").start()
	await(late, refusedByBlock)

	// One that missed the unblock must not bring the block back.
	late.Stop()
	collector.folder.Must("unblock", "echo")
	await(early, "served")
	await(late.start(), "served")
	mustContain(t, collector.folder.Must("block"), "No tool is blocked")
}

func TestADenyEntryThatMatchesNothingIsNamed(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	config := folder.WriteFile("config.yaml", fmt.Sprintf("targets: {shop: {url: %q, tools: {deny: [e-cho, ECH*]}}}", stub.Endpoint))
	daemon := folder.Serve("--config", config)
	product.Send(t, daemon.URL("shop"), "tools/list")
	daemon.Await("the log warns", func() bool { return strings.Contains(daemon.Output(), `e-cho\" matches nothing`) })
	mustLack(t, daemon.Output(), "ECH*")
	product.Eventually(t, "config check warns", func() bool {
		return strings.Contains(folder.Run("config", "check", config).Stderr, `"e-cho" matches nothing that the server lists; did you mean "echo"?`)
	})
}

func TestAnOperatorWaivesOneLeakAndBlocksTheToolInABrowser(t *testing.T) {
	node, chromium := mcptest.Program(t, "node"), mcptest.Program(t, "chromium")
	mcptest.NodeModule(t, "puppeteer-core")
	folder, secrets := product.NewFolder(t), mcptest.NewSecrets(3)
	tell := newTeller(t, folder)
	tell.returns("ann", secrets.GitHub())
	tell.returns("bob", secrets.GitHub())
	id := awaitSeen(t, folder, "leak/secret", 2, 2).ID
	browser := product.Start(t, exec.Command(node, "testdata/contain.mjs", chromium, tell.Admin, tell.Token, id, os.Getenv("MCPVIGIL_TEST_SCREENSHOTS")))
	mustEqual(t, "the browser's status", browser.Wait(), 0)
	found := awaitSeen(t, folder, "leak/secret", 2, 2)
	if list := found.Instances.All(); found.Waiver != nil || list[0].Waiver == nil || list[1].Waiver != nil {
		t.Errorf("got %+v", list)
	}
	mustContain(t, product.Echo(t, tell.URL("shop"), "hello"), refusedByBlock)
}
