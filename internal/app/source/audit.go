package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	auditTimeout = 2 * time.Minute
	// maxAuditBytes bounds a lock file, and a tool's report.
	maxAuditBytes = 64 << 20
)

// auditor is an ecosystem's audit tool.
type auditor struct {
	// locks are the files that it goes by. The first that exists counts.
	locks   []string
	command []string
	// stage returns the files of an empty folder to run it in. A project's own
	// settings and plug-ins could make the tool run the project's code.
	stage func(t *tree, lock *file) (map[string]string, error)
	parse func(output []byte) ([]advisory, error)
}

var auditors = []auditor{
	{[]string{"npm-shrinkwrap.json", "package-lock.json"}, strings.Fields("npm audit --json --omit=dev --package-lock-only --ignore-scripts"), stageNode, parseNodeAudit},
	{[]string{"pnpm-lock.yaml"}, strings.Fields("pnpm audit --json --prod"), stageNode, parseNodeAudit},
	{[]string{"yarn.lock"}, strings.Fields("yarn audit --json --groups dependencies"), stageNode, parseNodeAudit},
	{
		[]string{"uv.lock", "poetry.lock", "requirements.txt"},
		strings.Fields("pip-audit --format json --no-deps --disable-pip --progress-spinner off --requirement requirements.txt"), stagePython, parsePipAudit,
	},
	{[]string{"go.mod"}, strings.Fields("govulncheck -json ./..."), nil, parseGovulncheck},
}

// advisory is one known flaw in one library.
type advisory struct {
	library, id, title string
	severity           record.Severity
}

func checkDependencies(p *pass) {
	p.notApplicable("the folder has no lock file, requirements.txt or go.mod")
	var failures []string
	for _, a := range auditors {
		at := slices.IndexFunc(a.locks, p.exists)
		if at < 0 {
			continue
		}
		if !p.options.Audit {
			p.notReached("an audit uses the network; --audit-dependencies allows it")
			return
		}
		p.status, p.reason = record.StatusPassed, ""
		if err := p.audit(a, a.locks[at]); err != nil {
			failures = append(failures, a.locks[at]+" was not audited: "+text.Clip(redact.Mask(err.Error()), 300))
		}
	}
	if p.partial = strings.Join(failures, "; "); p.partial != "" {
		p.notReached(p.partial)
	}
}

func (p *pass) audit(a auditor, lockName string) error {
	text, err := p.read(lockName, maxAuditBytes)
	if err != nil {
		return err
	}
	lock, dir := newFile(lockName, text), p.options.Dir
	if a.stage != nil {
		files, err := a.stage(p.tree, lock)
		if err != nil {
			return err
		}
		if dir, err = os.MkdirTemp("", "mcpvigil-audit-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		for name, content := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				return err
			}
		}
	}
	advisories, err := a.run(p.ctx, dir)
	for _, found := range advisories {
		p.report(problem{
			file: lock, at: placeOf(found.library, text), key: found.library + " " + found.id, severity: found.severity,
			message: found.library + " has a known flaw: " + cmp.Or(found.title, found.id), evidence: a.command[0] + " reports " + found.id,
		})
	}
	return err
}

func placeOf(library, lock string) int {
	for _, form := range []string{`"node_modules/%s"`, `"%s"`, "%s@", "%s==", "%s ", "%s"} {
		if at := strings.Index(lock, fmt.Sprintf(form, library)); at >= 0 {
			return at
		}
	}
	return 0
}

func (a auditor) run(ctx context.Context, dir string) ([]advisory, error) {
	// Unlike a client's, this search never finds a program in the current folder.
	program, err := exec.LookPath(a.command[0])
	if err != nil {
		return nil, fmt.Errorf("%s is not on PATH; install it", a.command[0])
	}
	tool, err := process.Start(process.Options{
		Command: append([]string{program}, a.command[1:]...), Dir: dir,
		Env: map[string]string{"GOTOOLCHAIN": "local", "CGO_ENABLED": "0", "GOFLAGS": "-buildvcs=false"},
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, auditTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { tool.Stop(process.Grace / 4) })()
	tool.Stdin.Close()
	output, _ := io.ReadAll(io.LimitReader(tool.Stdout, maxAuditBytes))
	tool.Stdout.Close()
	exit := tool.Wait()
	// Most exit with a failure when they find something, so their report decides.
	advisories, err := a.parse(output)
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s did not finish: %w", a.command[0], ctx.Err())
	case err != nil || exit.Status != 0 && a.stage == nil:
		stderr := tool.StderrTail()
		return nil, fmt.Errorf("%s gave no report (%s): %s", a.command[0], exit, cmp.Or(stderr, string(output[:min(len(output), 2000)])))
	}
	return advisories, nil
}

// stageNode leaves out scripts, and the package manager that a project asks to have downloaded.
func stageNode(t *tree, lock *file) (map[string]string, error) {
	text, err := t.read("package.json", maxFileBytes)
	var members map[string]json.RawMessage
	if err := cmp.Or(err, json.Unmarshal([]byte(text), &members)); err != nil {
		return nil, fmt.Errorf("package.json: %w", err)
	}
	if lock.path == "yarn.lock" && strings.Contains(lock.text, "\n__metadata:") {
		return nil, errors.New("Yarn 2 and later audit only with the project's own copy of Yarn; run yarn npm audit yourself") //nolint:staticcheck // It is a name.
	}
	maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool {
		return !strings.HasSuffix(strings.ToLower(name), "dependencies") && !slices.Contains([]string{"name", "version", "overrides", "resolutions", "workspaces"}, name)
	})
	staged, err := json.Marshal(members)
	return map[string]string{"package.json": string(staged), lock.path: lock.text}, err
}

var pinned = regexp.MustCompile(`(?m)^([A-Za-z0-9][\w.-]*)(?:\[[^\]]*\])?\s*==\s*([\w.!+]+)(?:[\s;]|$)|^name = "([A-Za-z0-9][\w.-]*)"\nversion = "([\w.!+]+)"`)

// stagePython lists exact versions alone: to resolve any other, pip would build packages.
func stagePython(_ *tree, lock *file) (map[string]string, error) {
	var pins strings.Builder
	seen := map[string]bool{}
	for _, pin := range pinned.FindAllStringSubmatch(lock.text, -1) {
		// pip-audit refuses two versions of one package.
		if name := pin[1] + pin[3]; !seen[name] {
			seen[name] = true
			pins.WriteString(name + "==" + pin[2] + pin[4] + "\n")
		}
	}
	if loose := len(requirement.FindAllString(lock.text, -1)) - len(pinned.FindAllString(lock.text, -1)); lock.path == "requirements.txt" && loose > 0 {
		return nil, fmt.Errorf("it has %s without an exact version; pin them, as pip freeze does", text.Count(loose, "requirement"))
	}
	return map[string]string{"requirements.txt": pins.String()}, nil
}
