package admin

import (
	"fmt"
	"net/http"

	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
)

func (a api) startReplay(r *http.Request) (any, error) {
	var request monitor.ReplayRequest
	if err := readBody(r, &request); err != nil {
		return nil, err
	}
	run, err := a.Monitor.StartReplay(r.Context(), actorOf(r), r.PathValue("name"), request)
	return reply(func(w http.ResponseWriter) {
		w.Header().Set("Location", apiRoot+"replays/"+run.ID)
		writeJSON(w, http.StatusAccepted, run)
	}), err
}

// ReplayList is the replays that are kept, newest first and without their results.
type ReplayList struct {
	Replays []monitor.Replay `json:"replays"`
	// Candidates are those that the config names, by target.
	Candidates map[string][]string `json:"candidates"`
}

func (a api) replays(*http.Request) (any, error) {
	list := ReplayList{Replays: a.Monitor.Replays(), Candidates: map[string][]string{}}
	for i := range list.Replays {
		list.Replays[i].Result, list.Replays[i].Surface = nil, nil
	}
	for name, target := range a.Monitor.Config().Targets {
		if len(target.Active.Candidates) > 0 {
			list.Candidates[name] = target.Active.Candidates
		}
	}
	return list, nil
}

func foundReplay(run monitor.Replay, err error) (monitor.Replay, error) {
	if err != nil {
		return run, &Error{http.StatusNotFound, err.Error()}
	}
	return run, nil
}

func (a api) replay(r *http.Request) (any, error) {
	return foundReplay(a.Monitor.Replay(r.PathValue("id")))
}

func (a api) cancelReplay(r *http.Request) (any, error) {
	return foundReplay(a.Monitor.CancelReplay(r.Context(), actorOf(r), r.PathValue("id")))
}

func (a api) replayReport(r *http.Request) (any, error) {
	run, err := foundReplay(a.Monitor.Replay(r.PathValue("id")))
	if err != nil {
		return nil, err
	}
	if run.Result == nil {
		return nil, &Error{http.StatusConflict, fmt.Sprintf("the replay has no result: its status is %s", run.Status)}
	}
	return render(r, run.Result)
}
