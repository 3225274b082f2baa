package admin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

const maxBody = 64 << 20

func invalid(format string, args ...any) error {
	return &Error{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// readBody decodes a JSON body strictly. An empty one leaves into as it is.
func readBody(r *http.Request, into any) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	if len(body) > maxBody {
		return &Error{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d MiB", maxBody>>20)}
	}
	if err == nil {
		body, err = textfile.Decode(body)
	}
	if err == nil && len(bytes.TrimSpace(body)) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		if err = decoder.Decode(into); err == nil && decoder.More() {
			err = errors.New("more follows the JSON value")
		}
	}
	if err != nil {
		return invalid("the body: %v", err)
	}
	return nil
}

// params reads a query string. A misspelt filter must not silently widen a
// search, so check refuses every parameter that was not asked for.
type params struct {
	values url.Values
	asked  []string
	err    error
}

func paramsOf(r *http.Request) *params { return &params{values: r.URL.Query()} }

func (p *params) text(name string) string {
	p.asked = append(p.asked, name)
	return p.values.Get(name)
}

func parsed[T any](p *params, name string, fallback T, parse func(string) (T, error)) T {
	text := p.text(name)
	if text == "" {
		return fallback
	}
	value, err := parse(text)
	if err != nil && p.err == nil {
		p.err = invalid("%s: %v", name, err)
	}
	return value
}

func oneOf[S ~string](p *params, name string, fallback S, choices ...S) S {
	return parsed(p, name, fallback, func(given string) (S, error) {
		if !slices.Contains(choices, S(given)) {
			return fallback, fmt.Errorf("%q is not known; %s", given, text.Hint(given, choices))
		}
		return S(given), nil
	})
}

func (p *params) number(name string, fallback uint64) uint64 {
	return parsed(p, name, fallback, func(text string) (uint64, error) {
		value, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number", text)
		}
		return value, nil
	})
}

// limit is a page's size. Zero asks for the largest.
func (p *params) limit(fallback, most uint64) int {
	return int(min(cmp.Or(p.number("limit", fallback), most), most))
}

func (p *params) moment(name string, fallback time.Time) time.Time {
	return parsed(p, name, fallback, func(text string) (time.Time, error) { return span.Moment(text, time.Now(), -1) })
}

func (p *params) span(name string, fallback time.Duration) time.Duration {
	return parsed(p, name, fallback, span.Parse)
}

func (p *params) check() error {
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		if !slices.Contains(p.asked, name) {
			return invalid("the parameter %q is not known; %s", name, strings.TrimSpace(text.Hint(name, p.asked)))
		}
	}
	return p.err
}
