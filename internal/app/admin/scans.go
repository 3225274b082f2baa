package admin

import (
	"context"
	"fmt"
	"net/http"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
)

func (a api) startScan(r *http.Request) (any, error) {
	var settings active.Settings
	if err := readBody(r, &settings); err != nil {
		return nil, err
	}
	scan, err := a.Monitor.StartScan(r.Context(), actorOf(r), r.PathValue("name"), settings)
	return reply(func(w http.ResponseWriter) {
		w.Header().Set("Location", apiRoot+"scans/"+scan.ID)
		writeJSON(w, http.StatusAccepted, scan)
	}), err
}

// ScanList is the scans that are kept, newest first and without their results.
type ScanList struct {
	Scans []state.Scan `json:"scans"`
}

func (a api) scans(r *http.Request) (any, error) {
	p := paramsOf(r)
	target := p.text("target")
	if err := p.check(); err != nil {
		return nil, err
	}
	scans, err := a.Monitor.Store().Scans(target)
	return ScanList{orEmpty(scans)}, err
}

func (a api) scan(r *http.Request) (any, error) { return a.Monitor.Scan(r.PathValue("id")) }

func (a api) cancelScan(r *http.Request) (any, error) {
	return a.Monitor.CancelScan(r.Context(), actorOf(r), r.PathValue("id"))
}

func (a api) scanReport(r *http.Request) (any, error) {
	scan, err := a.Monitor.Scan(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if scan.Result == nil {
		return nil, &Error{http.StatusConflict, fmt.Sprintf("the scan has no result: its status is %s", scan.Status)}
	}
	return render(r, scan.Result)
}

func (a api) discover(r *http.Request) (any, error) { return probe(a, r, active.Discover) }

func (a api) health(r *http.Request) (any, error) { return probe(a, r, active.CheckHealth) }

func probe[T any](a api, r *http.Request, ask func(context.Context, active.Options) (T, error)) (any, error) {
	options, err := a.Monitor.ProbeOptions(r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	answer, err := ask(r.Context(), options)
	if err != nil {
		return nil, &Error{http.StatusBadGateway, err.Error()}
	}
	return answer, nil
}
