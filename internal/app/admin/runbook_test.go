package admin

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEachAlertLinksToAnEntryOfTheServedRunbook(t *testing.T) {
	alerts, err := os.ReadFile("../../../configs/alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	mux, page := http.NewServeMux(), httptest.NewRecorder()
	servePages(mux)
	mux.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/runbook", nil))
	links := regexp.MustCompile(`runbook_url: .*#(\w+)`).FindAllStringSubmatch(string(alerts), -1)
	if len(links) != strings.Count(string(alerts), "- alert: ") {
		t.Errorf("only %d alerts have a link", len(links))
	}
	for _, link := range links {
		if !strings.Contains(page.Body.String(), `<h2 id="`+link[1]+`">`) {
			t.Errorf("the page has no entry %s", link[1])
		}
	}
	got := runbookHTML("Run `a <b>`, see [`c`](#c) and [d](../architecture.md).\n\n|---|---|\n| e | f |\n")
	if want := `<p>Run <code>a &lt;b&gt;</code>, see <a href="#c"><code>c</code></a> and d <small>(docs/architecture.md)</small>.</p>` + "\n<p>e · f</p>\n"; got != want {
		t.Errorf("got %s", got)
	}
}
