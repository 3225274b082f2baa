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
}
