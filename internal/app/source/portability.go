package source

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var (
	homePath   = regexp.MustCompile(`^(?:/Users/|/home/|[A-Za-z]:[\\/]+Users[\\/]+)([\pL\pN._-]+)[\\/]`)
	systemPath = regexp.MustCompile(`^(?:/(?:usr|opt|var|tmp|etc|srv|mnt|root|Applications|Library|Volumes)/[\w.]|[A-Za-z]:\\+\w)`)
	// Accounts that every machine of a kind has, and those that stand for anybody's.
	commonAccount = regexp.MustCompile(`(?i)^(user\w*|you|your\w*|me|my\w*|name|someone|example|foo|test|shared|public|default|` +
		`linuxbrew|node|app\w*|ubuntu|runner|ec2-user|vscode|jovyan|nonroot|mcp|\.+)$`)
	// A web route may begin with /home/ too.
	route        = regexp.MustCompile(`(?i)(\.(get|post|put|patch|delete|use|all|route|handle(func)?)\(|\b(fetch|redirect|navigate)\(|(href|url|route|endpoint)\w*\W{1,4})\s*\W?$`)
	illustration = regexp.MustCompile(`(?i)example|placeholder|sample|descri|\be\.g\b|hint`)
)

func checkMachinePaths(p *pass) {
	for _, f := range p.code {
		matches := 0
		for at, text := range f.strings() {
			found := problem{file: f, at: at}
			switch home := homePath.FindStringSubmatch(text); {
			case strings.Contains(text, "${BUNDLE_ROOT}") && f.text[at-1] != '`':
				found.key, found.severity, found.message = "root", record.SeverityLow, "no client fills in ${BUNDLE_ROOT}; the variable is ${__dirname}"
			case home != nil && !commonAccount.MatchString(home[1]) && !route.MatchString(f.before(at)):
				found.key, found.message = "home", "a path in one person's home folder is written into the code"
			case systemPath.MatchString(text):
				found.key, found.severity, found.message = "system", record.SeverityInfo, "an absolute path ties the code to one kind of system"
			default:
				continue
			}
			if matches++; matches > maxMatches {
				f.truncated = true
				break
			}
			if headers := f.headers(at); !illustration.MatchString(f.before(at) + strings.Join(headers[:min(3, len(headers))], " ")) {
				p.report(found)
			}
		}
	}
}

const unixCommands = `rm -[rf]+|chmod|chown|ln -s|sed|grep|awk|tar|curl|wget|which|(?:/bin/)?(?:ba)?sh|osascript|pkill|killall`

var (
	unixCall = newPattern("exec spawn subprocess system popen", `\b(?:exec(?:File)?(?:Sync|Async)?|execa|spawn(?:Sync)?|subprocess\.\w+|os\.(?:system|popen)|`+
		`create_subprocess_\w+|exec\.Command(?:Context)?)\((?:ctx, )?[\[f]*["'`+"`](?:"+`(`+unixCommands+`)[\s"']|(rm|ln)["'])`)
	unixScript   = regexp.MustCompile(`(?:^|[;&|]\s*)(` + unixCommands + `)\s`)
	platformTest = newPattern("platform goos os.name", `\b(?:process\.platform|os\.platform\(\)|sys\.platform|platform\.system\(\)|os\.name|runtime\.GOOS)\s*(?:[!=]==?|\.startswith\()\s*["'](\w+)`)
	systemNames  = map[string]string{"win32": "Windows", "win": "Windows", "windows": "Windows", "nt": "Windows", "darwin": "macOS", "linux": "Linux"}
)

func checkUnixCommands(p *pass) {
	testsPlatform := map[*file]bool{}
	for f := range p.find(platformTest) {
		testsPlatform[f] = true
	}
	for f, m := range p.find(unixCall) {
		found := problem{file: f, at: m.start, key: m.first(), message: "the code runs " + m.first() + ", which Windows lacks or spells differently"}
		if testsPlatform[f] {
			found.severity = record.SeverityInfo // It may well have another way there.
		}
		p.report(found)
	}
	manifest := p.file("package.json")
	if manifest == nil {
		return
	}
	root, _ := wire.Parse([]byte(manifest.text))
	// Only these scripts run on a user's machine.
	for _, name := range []string{"preinstall", "install", "postinstall", "start"} {
		script := root.Get("scripts").Get(name)
		if command := unixScript.FindStringSubmatch(script.Text()); command != nil {
			p.report(problem{file: manifest, at: script.Offset(), key: name, message: "the " + name + " script runs " + command[1] + ", which Windows lacks"})
		}
	}
}

func checkPlatformTests(p *pass) {
	var first problem
	systems := map[string]bool{}
	for f, m := range p.find(platformTest) {
		if name := systemNames[strings.ToLower(m.first())]; name != "" {
			if systems[name] = true; first.file == nil {
				first = problem{file: f, at: m.start}
			}
		}
	}
	if first.file != nil {
		first.message = "the code has cases of its own for " + strings.Join(slices.Sorted(maps.Keys(systems)), ", ")
		p.report(first)
	}
}
