package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/proxy/internal/screen"
)

// blockedUploadError is the gate's reason to break off a request that streams through.
type blockedUploadError struct{ error }

// onlyBlocksTools reports whether the gate is one that lets pass what it cannot read.
func (f *inflight) onlyBlocksTools() bool {
	_, only := f.gate.(screen.ToolGate)
	return only
}

// watchUpload lets a request that is too large to hold stream through, as far as a blocked tool's name.
func (f *inflight) watchUpload(gate screen.ToolGate) bool {
	finder := &screen.CallFinder{Gate: gate}
	err := finder.Headers(f.r.Header)
	if err == nil {
		err = finder.Scan(f.upload.start)
	}
	if err != nil {
		f.fail(blockedUploadError{err})
		return false
	}
	f.upload.finder, f.gate = finder, nil
	return true
}

// hideTools delivers a listing without its blocked tools. If there are none,
// or it cannot be held, it returns false and leaves the reply whole.
func (f *inflight) hideTools(response *http.Response) (delivered bool) {
	var held []byte
	var err error
	buffer := takeBuffer()
	defer buffers.Put(buffer)
	for fits := true; fits && err == nil; {
		var n int
		n, err = response.Body.Read(buffer[:])
		held = append(held, buffer[:n]...)
		fits = f.hold(n) && len(held) <= int(f.route.limits.Request)
	}
	if errors.Is(err, io.EOF) {
		frame := pairing.Whole(held)
		if text, changed := screen.Server(f.gate, &frame, f.exchange.Load()); changed {
			f.deliverScreened(response, capped(frame, int(f.route.limits.Analysis)), text, true)
			return true
		}
	}
	var rest io.Reader = response.Body
	if err != nil {
		rest = readerFunc(func([]byte) (int, error) { return 0, err })
	}
	response.Body, f.gate = io.NopCloser(io.MultiReader(bytes.NewReader(held), rest)), nil
	return false
}

// capped returns what is recorded of a frame that was held beyond the analysis cap.
func capped(frame pairing.Frame, limit int) pairing.Frame {
	if len(frame.Raw) <= limit {
		return frame
	}
	seen := pairing.Collector{Limit: limit}
	_, _ = seen.Write(frame.Raw)
	outline := seen.Take()
	outline.Blocked, outline.IsLine = frame.Blocked, frame.IsLine
	return outline
}

// feedHiding is feed for a gate that only blocks tools. Events keep their
// bytes unless a tool is cut out, and one that cannot be held streams through.
func (s *eventScreen) feedHiding(chunk []byte) (out []byte) {
	for len(chunk) > 0 {
		used, event, complete := s.splitter.Feed(chunk)
		s.raw, chunk = append(s.raw, chunk[:used]...), chunk[used:]
		if complete {
			s.raw = s.hide(event)
		}
		between := complete || s.splitter.Between()
		_, whole := s.data.Held()
		if between || s.passing || !whole || len(s.raw) > s.data.Len()+maxVerbatim {
			out, s.raw, s.passing = append(out, s.raw...), nil, !between
		}
	}
	return out
}

// hide records an event, and returns what the agent has yet to get of it.
func (s *eventScreen) hide(event wire.Event) []byte {
	f, frame, out := s.request, s.data.Take(), s.raw
	if !s.passing && frame.Omitted == "" && event.IsMessage() {
		if data, changed := screen.Server(f.gate, &frame, s.exchange); changed {
			out = formatEvent(event, data)
		}
	}
	if address := s.record(event, frame); address != "" && !f.forward {
		return f.mapEndpoint(out, strings.TrimSpace(address))
	}
	return out
}

// tighten puts a stream that only had tools hidden under the enforcement that a reload has switched on.
func (s *eventScreen) tighten() {
	f := s.request
	if !f.onlyBlocksTools() || !s.splitter.Between() {
		return
	}
	gate := f.gateOf(f.route.name)
	if _, only := gate.(screen.ToolGate); gate != nil && !only {
		f.gate = gate
	}
}
