package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/mcpvigil/mcpvigil/record"
)

var lastID atomic.Int64

// agent is one connection. It writes requests by hand, so that little of the machine goes to the driver.
type agent struct {
	conn     net.Conn
	reader   *bufio.Reader
	path     string
	revision record.Revision
	session  string
	body     bytes.Buffer
	bytes    int64 // of the messages sent and received
	// With TLS, these take the place of conn.
	transport *http.Transport
	url       string
}

func dial(h *hop, revision record.Revision, path string) (*agent, error) {
	if h.identity != "" {
		transport, err := newTransport(h.identity)
		return &agent{transport: transport, url: "https://" + h.address + path, revision: revision}, err
	}
	conn, err := net.Dial("tcp", h.address)
	if err != nil {
		return nil, err
	}
	return &agent{conn: conn, reader: bufio.NewReader(conn), path: path, revision: revision}, nil
}

func (a *agent) post(m message, id int64) (*http.Response, error) {
	body := m.encode(id, a.revision)
	a.bytes += int64(len(body))
	if a.transport != nil {
		return a.postSecurely(m, body)
	}
	request := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"+
		"MCP-Protocol-Version: %s\r\nContent-Length: %d\r\n", a.path, a.conn.RemoteAddr(), a.revision, len(body))
	if a.revision.Stateless() {
		request = fmt.Appendf(request, "Mcp-Method: %s\r\n", m.method)
		if m.name != "" {
			request = fmt.Appendf(request, "Mcp-Name: %s\r\n", m.name)
		}
	} else if a.session != "" {
		request = fmt.Appendf(request, "Mcp-Session-Id: %s\r\n", a.session)
	}
	if err := a.conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return nil, err
	}
	if _, err := a.conn.Write(append(append(request, "\r\n"...), body...)); err != nil {
		return nil, err
	}
	return http.ReadResponse(a.reader, nil)
}

// roundTrip sends a message and checks that the reply is a result with its id.
func (a *agent) roundTrip(m message) error {
	id := lastID.Add(1)
	response, err := a.post(m, id)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	a.body.Reset()
	if _, err := a.body.ReadFrom(response.Body); err != nil {
		return err
	}
	a.bytes += int64(a.body.Len())
	if session := response.Header.Get("Mcp-Session-Id"); session != "" {
		a.session = session
	}
	answered := bytes.Contains(a.body.Bytes(), []byte(`"result"`)) && bytes.Contains(a.body.Bytes(), fmt.Appendf(nil, `"id":%d`, id))
	if !answered && response.StatusCode != http.StatusAccepted {
		return fmt.Errorf("%s was answered with status %d: %.300s", m.method, response.StatusCode, a.body.Bytes())
	}
	return nil
}

// clientPool is the connections to one hop.
type clientPool struct {
	*hop
	agents []*agent
}

// connect opens connections and lists the tools, as agents do before they call.
func connect(h *hop, connections int, revision record.Revision, path string) (*clientPool, error) {
	c := &clientPool{hop: h}
	for i := range connections {
		a, err := dial(h, revision, path)
		if err != nil {
			return nil, err
		}
		if c.agents = append(c.agents, a); i > 0 {
			a.session = c.agents[0].session
			continue
		}
		opening := []message{initialize, {method: "notifications/initialized"}, listTools}
		if revision.Stateless() {
			opening = []message{{method: "server/discover"}, listTools}
		}
		for _, m := range opening {
			if err := a.roundTrip(m); err != nil {
				return nil, fmt.Errorf("%s: %w", h.name, err)
			}
		}
	}
	return c, nil
}

func (c *clientPool) close() {
	for _, a := range c.agents {
		a.conn.Close()
	}
}

// burst sends messages as fast as they are answered, and returns the hop's CPU
// time for each, which includes the work that it does afterwards.
func (c *clientPool) burst(count int, next func(i int64) message) (time.Duration, error) {
	before, err := c.settledCPU()
	if err != nil {
		return 0, err
	}
	var left atomic.Int64
	left.Store(int64(count))
	var agents sync.WaitGroup
	failures := make([]error, len(c.agents))
	for i, a := range c.agents {
		agents.Go(func() {
			for failures[i] == nil && left.Add(-1) >= 0 {
				failures[i] = a.roundTrip(next(lastID.Add(1)))
			}
		})
	}
	agents.Wait()
	after, err := c.settledCPU()
	if err := errors.Join(append(failures, err)...); err != nil {
		return 0, fmt.Errorf("%s: %w", c.name, err)
	}
	return (after - before) / time.Duration(count), nil
}

func calls(size int) func(int64) message { return func(i int64) message { return call(i, size) } }

func (h *hop) settledCPU() (time.Duration, error) {
	for h.admin != "" {
		totals, err := h.metrics()
		if err != nil {
			return 0, err
		}
		if totals["mcpvigil_queue_bytes"] == 0 {
			break
		}
		time.Sleep(100 * time.Millisecond) // each scrape is paid from the CPU time that is measured
	}
	return cpuTime(h.cmd.Process.Pid)
}

// metrics sums each of mcpvigil's counters and gauges over its labels.
func (h *hop) metrics() (map[string]float64, error) {
	response, err := http.Get("http://" + h.admin + "/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	totals := map[string]float64{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			totals[name] += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return totals, err
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
