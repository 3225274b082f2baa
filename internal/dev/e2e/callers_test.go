package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/app/investigate"
	"github.com/mcpvigil/mcpvigil/internal/app/usage"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/record"
)

const someTrace = "4bf92f3577b34da6a3ce929d0e0e4736"

func echoWith(t *testing.T, url, text string, headers ...string) {
	t.Helper()
	request := product.NewRequest(t, url, "tools/call", "echo", `{"text":`+product.Quote(text)+`}`)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
}

func bearerFor(subject, nonce string) string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	return "Bearer " + encode(`{"alg":"none"}`) + "." + encode(`{"iss":"https://id.example","sub":"`+subject+`"}`) + "." + nonce
}

func TestCallersAreFoundByNameAndShownOnlyWhereAsked(t *testing.T) {
	folder, stub, secrets := product.NewFolder(t), product.NewStub(t), mcptest.NewSecrets(16)
	daemon := folder.Serve("--config", folder.WriteFile("config.yaml", fmt.Sprintf(`recording: {capture: metadata}
targets:
  shop: {url: %[1]s, identity_header: X-User, identities: clear, capture: full}
  mail: {url: %[1]s, identity_header: X-User}
`, stub.Endpoint)))
	shop, mail, leaked, credential := daemon.URL("shop"), daemon.URL("mail"), secrets.GitHub(), secrets.Key(32)
	product.Send(t, shop, "tools/list")
	echoWith(t, shop, "use "+leaked, "X-User", "ann@example.com")
	echoWith(t, mail, "hello", "X-User", "ann@example.com", "Traceparent", "00-"+someTrace+"-00f067aa0ba902b7-01")
	echoWith(t, mail, "hello", "X-User", "carol@example.com")
	echoWith(t, shop, "first token", "Authorization", bearerFor("bob", "a"))
	echoWith(t, mail, "second token", "Authorization", bearerFor("bob", "b"))
	echoWith(t, shop, "by key", "Authorization", "Bearer "+credential)
	callAs(t, "ann@example.com", shop, "echo", `{"text":7}`)

	ann := folder.Traffic("--user=ann@example.com")
	for flags, want := range map[string]int{
		"--user=ann@example.com": 3, "--user=" + ann[0].Identity: 3, "--user=bob": 2, "--user=" + credential: 1, "--user=@anonymous": 1, "--user=nobody": 0,
		"--trace=" + someTrace: 1, "--request-id=" + ann[1].RequestID: 1, "--client=TEST --client-version=1 --target=mail": 3, "--client-version=2": 0,
		"--failed": 1, "--search=" + leaked: 1,
	} {
		mustEqual(t, flags, len(folder.Traffic(strings.Fields(flags)...)), want)
	}
	for _, ex := range folder.Traffic("--tool=echo") {
		mustEqual(t, ex.Target+" keeps bodies", len(ex.Request.Raw) > 0, ex.Target == "shop")
	}
	export := folder.Must("traffic", "--format=json")
	mustContain(t, export, `"user":"ann@example.com"`, `"user":"bob"`)
	for _, hidden := range []string{"carol", leaked, credential} {
		mustLack(t, export+daemon.Output(), hidden)
	}

	leak := folder.Findings("--rule=leak/secret")[0]
	timeline := product.Decode[investigate.Timeline](t, folder.Must("traffic", "timeline", "--finding", leak.ID, "--format=json"))
	at := slices.IndexFunc(timeline.Calls, func(call investigate.Call) bool { return call.ID == timeline.Anchor })
	if len(timeline.Calls) != 3 || at < 0 || timeline.User != "ann@example.com" || timeline.Calls[at].Findings[0].ID != leak.ID {
		t.Errorf("the finding's timeline is %+v", timeline)
	}
	mustContain(t, folder.Must("traffic", "show", fmt.Sprint(timeline.Anchor)), "ann@example.com", "test 1", "leak/secret", "use [REDACTED:")
	_, answer := daemon.API(http.MethodGet, "traffic?target=shop&limit=2&around="+fmt.Sprint(folder.Traffic("--search=first token")[0].ID), "")
	if around := product.Decode[investigate.RowList](t, answer); len(around.Rows) != 3 || around.Rows[1].ID != around.Anchor || !around.More || !around.Newer {
		t.Errorf("among its neighbours: %s", answer)
	}

	mustContain(t, folder.Run("traffic", "--since=10 min", "--limit=3").Stderr, "left out 5 older exchanges")
	mustEqual(t, "the note on a whole list", folder.Run("traffic", "--limit=8").Stderr, "")
	for flag, example := range map[string]string{"--since=lunch": "16:45", "--user=": "alice@", "--user= ": "alice@", "--trace=xyz": someTrace} { //nolint:gocritic // the blank value is the case
		refused := folder.Run("traffic", flag)
		mustEqual(t, flag, refused.Status, 2)
		mustContain(t, refused.Stderr, example)
	}
	// The first zone is a day ahead of the second.
	local := ann[0].Time.UTC().Format("2006-01-02+15:04")
	for zone, want := range map[string]int{"Pacific/Kiritimati": 8, "-10:00": 0} {
		_, answer := daemon.API(http.MethodGet, "traffic?since="+local+"&tz="+zone, "")
		mustEqual(t, zone, len(product.Decode[investigate.RowList](t, answer).Rows), want)
	}

	tool := product.Decode[usage.Usage](t, folder.Must("usage", "shop", "--format=json")).Tools[0]
	if tool.Calls != 4 || tool.Errors != 1 || tool.Users != 3 || float64(tool.ResultBytes) != daemon.Metric("mcpvigil_result_bytes_total", `target="shop"`) {
		t.Errorf("usage is %+v, and the metric %v", tool, daemon.Series("mcpvigil_result_bytes_total"))
	}
}

// The fixture is two legacy sessions with the everything server, as the last release recorded them.
func TestARecordingOfFormat1AnswersWhoDidWhat(t *testing.T) {
	folder := product.NewFolder(t)
	if err := os.CopyFS(folder.Dir, os.DirFS("testdata/callers-format1")); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{"key": "the key of a test recording", "last-served.yaml": "recording: {max_age: 876000h}"} {
		if err := os.WriteFile(folder.Dir+"/"+name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for flags, want := range map[string]int{
		"--user=ann@example.com": 11, "--user=https://id.example bob": 9, "--client=editor|--failed": 2, "--client=terminal|--client-version=3|--tool=get-sum": 6,
		"--trace=" + someTrace: 1, "--request-id=3": 2,
	} {
		mustEqual(t, flags, len(folder.Traffic(strings.Split(flags, "|")...)), want)
	}
	timeline := product.Decode[investigate.Timeline](t, folder.Must("traffic", "timeline", "4", "--format=json"))
	slow := timeline.Calls[3]
	if len(timeline.Calls) != 8 || len(slow.Steps) != 3 || slow.Steps[2].Result != "3/3" || timeline.Calls[0].Findings[0].Rule != "protocol/invalid-arguments" {
		t.Errorf("the timeline is %+v", timeline)
	}
	mustContain(t, folder.Must("traffic", "show", fmt.Sprint(slow.ID)), "editor 1.2", "2/3")
	measure := func() usage.Usage {
		return product.Decode[usage.Usage](t, folder.Must("usage", "--since=2026-12-01", "--until=2027-01-31", "--format=json"))
	}
	if u := measure(); u.Calls != 11 || u.Users != 2 || u.Tools[0].Failures[record.OutcomeToolError] != 1 || u.Targets[0].UnusedTools != 12 ||
		len(u.Arguments) != 3 || len(u.Loops) != 1 || u.Loops[0].Count != 6 {
		t.Errorf("usage is %+v", u)
	}

	// The server's own faults stay on record, although this user's listing showed them.
	before := folder.Findings("--rule=policy/*")
	folder.Must("store", "erase", "--user=https://id.example bob", "--reason=asked", "--yes")
	mustEqual(t, "the evidence about a definition", folder.Findings("--rule=policy/*")[0].Evidence, before[0].Evidence)
	if u := measure(); u.Calls != 5 || u.Users != 1 || len(u.Loops) != 0 {
		t.Errorf("after the erasure, usage is %+v", u)
	}
}
