package monitor

import (
	"log/slog"
	"testing"
)

func TestAPanicInASurveyDoesNotEndTheProcess(t *testing.T) {
	withoutStore := &Monitor{logger: slog.New(slog.DiscardHandler)}
	if _, err := withoutStore.survey("billing", true); err == nil {
		t.Error("the survey did not fail")
	}
}
