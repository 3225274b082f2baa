package source

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// manifest is the manifest.json of an MCP bundle.
type manifest struct {
	*pass
	file *file
	root wire.Value
	err  error
}

var (
	// Web apps and browser extensions have a manifest.json too; the latter's version is a number.
	bundleMarker = regexp.MustCompile(`"(mcp_config|entry_point|dxt_version|server|user_config)"\s*:|"manifest_version"\s*:\s*"?0\.`)
	bundleName   = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)
	semver       = regexp.MustCompile(`^\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$`)
	rooted       = regexp.MustCompile(`^(/|[A-Za-z]:[\\/])`)
	userConfig   = regexp.MustCompile(`\$\{user_config\.([^}]+)\}`)
)

func withManifest(check func(manifest)) func(*pass) {
	return func(p *pass) {
		f := p.file("manifest.json")
		if f == nil || !bundleMarker.MatchString(f.text) {
			p.notApplicable("the folder has no manifest.json of an MCP bundle")
			return
		}
		m := manifest{pass: p, file: f}
		m.root, m.err = wire.Parse([]byte(f.text))
		if m.err != nil {
			p.notReached("manifest.json is not JSON")
		}
		check(m)
	}
}

func (m manifest) reportAt(at wire.Value, key, message string, severity record.Severity) {
	found := problem{file: m.file, at: at.Offset(), key: key, message: message, severity: severity, confidence: record.ConfidenceConfirmed}
	if !at.Exists() {
		found.evidence = message
	}
	m.report(found)
}

func checkManifestErrors(m manifest) {
	if broken, ok := errors.AsType[*wire.SyntaxError](m.err); ok {
		m.report(problem{file: m.file, at: broken.Offset, confidence: record.ConfidenceConfirmed, message: "manifest.json is not JSON: " + broken.Reason})
		return
	}
	for _, name := range []string{"manifest_version", "name", "version"} {
		if value := m.root.Get(name); value.Text() == "" && (name != "manifest_version" || m.root.Get("dxt_version").Text() == "") {
			m.reportAt(value, name, "the manifest needs "+name+", as a string", "")
		}
	}
	server := m.root.Get("server")
	launch := cmp.Or(server.Get("mcp_config"), m.root.Get("mcp_config"))
	switch command := launch.Get("command"); {
	case !launch.Given() && server.Get("type").Is("uv"): // The client knows how to start it.
	case command.Text() == "":
		m.reportAt(cmp.Or(launch, server), "command", "the manifest needs server.mcp_config with a command", "")
	case rooted.MatchString(command.Text()):
		m.reportAt(command, "absolute", "the command is an absolute path, which other machines need not have", record.SeverityMedium)
	}
	for value := range launch.Strings() {
		text := value.Text()
		if strings.Contains(text, "${BUNDLE_ROOT}") {
			m.reportAt(value, "root", "no client fills in ${BUNDLE_ROOT}; the variable is ${__dirname}", "")
		}
		if home := homePath.FindStringSubmatch(text); home != nil && value != launch.Get("command") {
			m.reportAt(value, "home", "the server is started with a path in one person's home folder", record.SeverityMedium)
		}
		for _, setting := range userConfig.FindAllStringSubmatch(text, -1) {
			if !m.root.Get("user_config").Get(setting[1]).Exists() {
				m.reportAt(value, setting[0], setting[0]+" is not defined under user_config", record.SeverityMedium)
			}
		}
	}
}

func checkManifestGaps(m manifest) {
	if m.err != nil {
		return
	}
	for _, name := range []string{"description", "author", "repository", "icon"} {
		if m.root.Get(name).Given() || name == "icon" && m.root.Get("icons").Given() {
			continue
		}
		severity := record.SeverityLow
		if name == "repository" || name == "icon" {
			severity = record.SeverityInfo
		}
		m.reportAt(wire.Value{}, name, "the manifest has no "+name, severity)
	}
	if format := cmp.Or(m.root.Get("manifest_version"), m.root.Get("dxt_version")); format.Text() != "" && format.Text() < "0.3" {
		m.reportAt(format, "format", "the manifest's format is older than 0.3", record.SeverityInfo)
	}
	if name := m.root.Get("name"); name.Text() != "" && !bundleName.MatchString(name.Text()) {
		m.reportAt(name, "name", "the name holds more than letters, digits, dots, dashes and underscores", record.SeverityInfo)
	}
	if version := m.root.Get("version"); version.Text() != "" && !semver.MatchString(version.Text()) {
		m.reportAt(version, "version", "the version is not a semantic version, such as 1.2.0", "")
	}
	if icon := m.root.Get("icon"); icon.Text() != "" && !strings.Contains(icon.Text(), "://") && !m.exists(path.Clean(icon.Text())) {
		m.reportAt(icon, "icon file", "the icon's file does not exist", "")
	}
	for policy := range m.root.Get("privacy_policies").Items() {
		if !strings.HasPrefix(policy.Text(), "https://") {
			m.reportAt(policy, "privacy", "a privacy policy is not an https:// URL", "")
		}
	}
}

func checkManifestAgainstServer(m manifest) {
	live := m.options.Live
	if m.err != nil {
		return
	}
	if live == nil || live.Server == nil || live.Surface == nil || !slices.Contains(live.Surface.Listed, record.KindTool) {
		m.notReached("it needs the tool list of the running server; scan that too")
		return
	}
	if version := m.root.Get("version"); live.Server.Version != "" && version.Text() != "" && !version.Is(live.Server.Version) {
		m.reportAt(version, "version", "the manifest has version "+version.Text()+", and the server says "+live.Server.Version, "")
	}
	var offered, declared []string
	for _, t := range live.Surface.Tools {
		offered = append(offered, t.Name)
	}
	for t := range m.root.Get("tools").Items() {
		name := t.Get("name").Text()
		if declared = append(declared, name); !slices.Contains(offered, name) {
			message := "the manifest declares the tool " + name + ", which the server does not list"
			if nearest, found := text.Nearest(name, offered); found {
				message += "; it lists " + nearest
			}
			m.reportAt(t.Get("name"), "declared "+name, message, "")
		}
	}
	for _, name := range offered {
		if len(declared) > 0 && !slices.Contains(declared, name) && !m.root.Get("tools_generated").True() {
			m.reportAt(m.root.Get("tools"), "undeclared "+name, "the server lists the tool "+name+", which the manifest does not declare", record.SeverityInfo)
		}
	}
}
