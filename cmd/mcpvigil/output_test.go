package main

import (
	"bufio"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/mcpvigil/mcpvigil/active"
)

func TestListingsIssueNoWorkflowCommands(t *testing.T) {
	// The padding puts the last command across two writes.
	hostile := "a\n::error::b\n  ::stop-commands::c " + strings.Repeat("x", 4055) + strings.Repeat("##[error]", 9)
	quoted, _ := json.Marshal(hostile)
	surface := &active.Surface{Tools: []json.RawMessage{[]byte(`{"name":` + string(quoted) + "}")}}
	printed := func(produce func(io.Writer) error) string {
		var stdout strings.Builder
		if err := new(outputFlags).write(&app{stdout: &stdout}, func(out *bufio.Writer) error { return produce(out) }); err != nil {
			t.Fatal(err)
		}
		if command := regexp.MustCompile(`(?m)^\s*::|##\[`).FindString(stdout.String()); command != "" {
			t.Errorf("%q is in %.60q", command, stdout.String())
		}
		return stdout.String()
	}
	asText := printed(func(out io.Writer) (err error) {
		for _, c := range []byte(hostile) {
			err = out.(*bufio.Writer).WriteByte(c)
		}
		return err
	})
	if !strings.HasSuffix(asText, "error]") {
		t.Errorf("the last line was lost: %.60q", asText)
	}
	var read struct{ Tools []struct{ Name string } }
	err := yaml.Unmarshal([]byte(printed(func(out io.Writer) error { return printYAML(out, surface) })), &read)
	if err != nil || len(read.Tools) != 1 || read.Tools[0].Name != hostile {
		t.Errorf("the YAML reads back as %.80v, %v", read, err)
	}
}
