package bridge

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// fakeMode makes the test binary a stdio server of one of these kinds.
const (
	fakeMode = "MCPVIGIL_TEST_FAKE_SERVER"

	dualEra   = "dual"
	legacy    = "legacy"  // it refuses server/discover
	silent    = "silent"  // it ignores it
	brittle   = "brittle" // it dies of it
	stillborn = "stillborn"
	greeting  = "greeting" // dualEra, after a banner without a newline
)

func TestMain(m *testing.M) {
	if mode := os.Getenv(fakeMode); mode != "" {
		(&fake{mode: mode}).serve()
		return
	}
	goleak.VerifyTestMain(m)
}

type fake struct {
	mode      string
	held      []func()
	cancelled []string
	asker     string // the call that waits for the client's answer
	listeners []string
}

func say(format string, args ...any) { fmt.Printf(`{"jsonrpc":"2.0",`+format+"}\n", args...) }

func (f *fake) serve() {
	if f.mode == stillborn {
		fmt.Fprintln(os.Stderr, "cannot read settings.toml")
		os.Exit(3)
	}
	if f.mode == greeting {
		fmt.Print("Server v1 ready")
		f.mode = dualEra
	}
	lines := bufio.NewScanner(os.Stdin)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		root, _ := wire.Parse([]byte(lines.Text()))
		message := wire.Open(root)
		f.handle(&message, string(message.ID.Raw()))
	}
}

func (f *fake) handle(message *wire.Envelope, id string) {
	switch method := message.Method.Text(); {
	case method == "":
		say(`"id":%s,"result":%s`, f.asker, message.Result.Raw())
	case method == methodCancelled:
		f.cancelled = append(f.cancelled, string(message.Params.Get("requestId").Raw()))
	case id == "", method == methodDiscover && f.mode == silent:
	case method == methodDiscover && f.mode == brittle:
		os.Exit(1)
	case method == methodDiscover && f.mode == dualEra:
		say(`"id":%s,"result":{"resultType":"complete","supportedVersions":["2026-07-28"]}`, id)
	case method == methodInitialize:
		say(`"id":%s,"result":{"protocolVersion":%s,"pid":%d}`, id, message.Params.Get("protocolVersion").Raw(), os.Getpid())
	case method == methodListen:
		f.listeners = append(f.listeners, id)
		say(`"method":"notifications/subscriptions/acknowledged","params":{"_meta":{%q:%s}}`, wire.MetaSubscriptionID, id)
	case method == "tools/list":
		say(`"id":%s,"result":{"tools":[{"name":"echo","inputSchema":{"properties":{"zone":{"x-mcp-header":"Zone"}}}}]}`, id)
	case method == "tools/call":
		f.call(message, id)
	default:
		say(`"id":%s,"error":{"code":-32601,"message":"Method not found"}`, id)
	}
}

func (f *fake) call(message *wire.Envelope, id string) {
	arguments := message.Params.Get("arguments").Raw()
	echo := func() { say(`"id":%s,"result":%s`, id, arguments) }
	if token := message.Meta("progressToken"); token.Exists() {
		say(`"method":%q,"params":{"progressToken":%s,"seen":%s}`, methodProgress, token.Raw(), arguments)
	}
	switch message.Name() {
	case "hold":
		f.held = append(f.held, echo)
		return
	case "release":
		for i := range f.held {
			f.held[len(f.held)-1-i]()
		}
		f.held = nil
	case "ask":
		f.asker = id
		say(`"id":"question","method":"elicitation/create"`)
		return
	case "state":
		arguments = fmt.Appendf(nil, `{"pid":%d,"held":%d,"cancelled":[%s],"token":%q}`,
			os.Getpid(), len(f.held), strings.Join(f.cancelled, ","), os.Getenv("MCPVIGIL_ADMIN_TOKEN"))
	case "die":
		os.Exit(7)
	case "noise":
		fmt.Println("Server v1 ready\n" + `{"level":"info","id":` + id + `,"msg":"working"}`)
		fmt.Fprint(os.Stderr, strings.Repeat("log line\n", 30_000))
	case "print":
		// In its text, @ stands for a reply to this call, and # for its id.
		text := strings.ReplaceAll(message.Params.Get("arguments").Get("text").Text(), "#", id)
		fmt.Println(strings.ReplaceAll(text, "@", `{"jsonrpc":"2.0","id":`+id+`,"result":{"n":1}}`))
		if !message.Params.Get("arguments").Get("thenReply").True() {
			return
		}
	case "log":
		say(`"method":%q,"params":{"data":%s}`, methodLog, arguments)
	case "change":
		say(`"method":"notifications/tools/list_changed"`)
		for _, listener := range f.listeners {
			say(`"method":"notifications/tools/list_changed","params":{"_meta":{%q:%s}}`, wire.MetaSubscriptionID, listener)
		}
	}
	echo()
}
