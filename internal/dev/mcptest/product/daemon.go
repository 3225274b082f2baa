package product

import (
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
)

// Daemon is a running serve or demo.
type Daemon struct {
	*Process
	// Admin is the admin listener's URL, and Token the data folder's token for it.
	Admin, Token string
}

// Serve starts the serve command on free ports.
func (f *Folder) Serve(args ...string) *Daemon {
	f.t.Helper()
	return f.StartDaemon(append([]string{"serve", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"}, args...)...)
}

// StartDaemon runs a command that serves the folder, and waits until it does.
func (f *Folder) StartDaemon(args ...string) *Daemon {
	f.t.Helper()
	d := &Daemon{Process: Start(f.t, f.Command(args...))}
	d.Await("the daemon announces itself", func() bool {
		announced, _ := datadir.FindDaemon(f.Dir)
		d.Admin = announced.URL
		return d.Admin != ""
	})
	var err error
	if d.Token, err = datadir.Token(f.Dir); err != nil {
		f.t.Fatal(err)
	}
	return d
}

// URL returns where the daemon's log says that a target is served.
func (d *Daemon) URL(target string) (url string) {
	d.t.Helper()
	logged := regexp.MustCompile(`msg=relaying target=` + regexp.QuoteMeta(target) + ` url=(\S+)\n`)
	d.Await("the address of "+target+" is logged", func() bool {
		if match := logged.FindStringSubmatch(d.Output()); match != nil {
			url = match[1]
		}
		return url != ""
	})
	return url
}

// Request sends a request to the admin listener. Headers are names and values in turn.
func (d *Daemon) Request(method, path, body string, headers ...string) (status int, answer string) {
	d.t.Helper()
	request, err := http.NewRequest(method, d.Admin+path, strings.NewReader(body))
	if err != nil {
		d.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		d.t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		d.t.Fatal(err)
	}
	return response.StatusCode, string(content)
}

// API calls a route under /api/v1 with the token.
func (d *Daemon) API(method, route, body string) (status int, answer string) {
	d.t.Helper()
	return d.Request(method, "/api/v1/"+route, body, "Authorization", "Bearer "+d.Token)
}

// Series returns the lines of /metrics that have this name and hold each of the labels, such as `target="a"`.
func (d *Daemon) Series(name string, labels ...string) (lines []string) {
	d.t.Helper()
	_, exposition := d.Request(http.MethodGet, "/metrics", "")
	for line := range strings.Lines(exposition) {
		matches := strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")
		for _, label := range labels {
			matches = matches && strings.Contains(line, label)
		}
		if matches {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// Metric sums the values of Series.
func (d *Daemon) Metric(name string, labels ...string) (sum float64) {
	d.t.Helper()
	for _, line := range d.Series(name, labels...) {
		value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
		if err != nil {
			d.t.Fatal(err)
		}
		sum += value
	}
	return sum
}
