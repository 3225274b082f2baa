// Package clientconfig reads the files in which MCP clients list their
// servers, and edits them without disturbing anything else in them. It never
// starts a command.
package clientconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

// ErrNoServers is the error for a sound file that lists no server.
var ErrNoServers = errors.New("no MCP server is listed under mcpServers, servers, mcp_servers, context_servers or mcp")

// File is a client's config.
type File struct {
	Path string
	// Servers are in the file's order, and as they were before any install.
	Servers []Server

	text      []byte
	root      *node
	dialect   dialect
	workspace string // the project's folder; empty for a user's own config
	routes    Routes
	dotenv    map[string]string // what the client reads where a variable is not set
}

var (
	jsonStart = regexp.MustCompile(`^\s*(\{|//|/\*)`)
	jsonHint  = regexp.MustCompile(`"(mcpServers|servers|mcp|mcp\.servers|context_servers|command|url)"\s*:`)
	ownHint   = regexp.MustCompile(`\btargets"?\s*:`)
	tomlHint  = regexp.MustCompile(`(?m)^\s*\[?\s*"?mcp_servers"?\s*[.=\]]`)
)

func isTOML(path string, text []byte) bool {
	return strings.EqualFold(filepath.Ext(path), ".toml") || !jsonStart.Match(text) && tomlHint.Match(text)
}

// Recognize reports whether text is meant as a client's config, even a broken one.
func Recognize(path string, text []byte) bool {
	if isTOML(path, text) {
		return true
	}
	if !jsonStart.Match(text) {
		return false
	}
	if root, err := parseJSON(text); err == nil {
		return root.get("targets") == nil && (serverTable(root) != nil || root.get("projects") != nil || isBareEntry(root))
	}
	return jsonHint.Match(text) && !ownHint.Match(text)
}

// Parse reads the decoded text of the config at path. The path tells clients
// apart whose files look alike. Errors name the file and the line.
func Parse(path string, text []byte) (*File, error) {
	parse := parseJSON
	if isTOML(path, text) {
		parse = parseTOML
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("%s:1: the file is empty", path)
	}
	root, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	fullPath, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, text: text, root: root, workspace: workspaceOf(fullPath)}
	f.dialect = dialectOf(fullPath, root, isTOML(path, text))
	if f.dialect.dotenv {
		f.dotenv = geminiEnv(cmp.Or(f.workspace, filepath.Dir(fullPath)))
	}
	if f.routes, err = readRoutes(path); err != nil {
		return nil, err
	}
	if err := f.readServers(); err != nil {
		return nil, err
	}
	return f, nil
}

// Read is Parse for a file as its editor saved it.
func Read(path string) (*File, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

func serverTable(root *node) *node {
	return cmp.Or(serverTables(root)...)
}

func serverTables(root *node) []*node {
	tables := []*node{
		root.get("mcpServers"), root.get("servers"), root.get("mcp").get("servers"), root.get("mcp.servers"),
		root.get("mcp_servers"), root.get("context_servers"),
	}
	if isOpencodeTable(root.get("mcp")) {
		tables = append(tables, root.get("mcp"))
	}
	return slices.DeleteFunc(tables, func(table *node) bool { return !table.given() })
}

// isOpencodeTable tells opencode's servers from the settings that other clients keep under mcp.
func isOpencodeTable(table *node) bool {
	return slices.ContainsFunc(table.members(), func(entry *node) bool {
		return entry.get("type").String() == "remote" || len(entry.get("command").items()) > 0
	})
}

// IsBareEntry reports whether the file at path is one server without a name.
func IsBareEntry(path string) bool {
	file, err := Read(path)
	return err == nil && isBareEntry(file.root)
}

func isBareEntry(root *node) bool {
	return serverTable(root) == nil && (root.get("command") != nil || root.get("url") != nil)
}

func (f *File) readServers() error {
	var problems []error
	taken := map[string]bool{}
	add := func(name, project string, entry *node) {
		server, err := f.readServer(name, project, entry)
		server.Target = uniqueTarget(name, project, taken)
		f.Servers, problems = append(f.Servers, server), append(problems, err)
	}
	addTable := func(table *node, project string) {
		if table.given() && table.kind != kindObject {
			problems = append(problems, f.errorAt(table, "%s must map each server's name to its settings", table.name))
		}
		for _, entry := range table.members() {
			if table.get(entry.name) == entry {
				add(entry.name, project, entry)
			}
		}
	}
	for _, table := range serverTables(f.root) {
		addTable(table, "")
	}
	for _, project := range f.root.get("projects").members() {
		addTable(project.get("mcpServers"), project.name)
	}
	if isBareEntry(f.root) {
		add(strings.TrimSuffix(filepath.Base(f.Path), filepath.Ext(f.Path)), "", f.root)
	}
	if len(f.Servers) == 0 && errors.Join(problems...) == nil {
		return fmt.Errorf("%s:1: %w", f.Path, ErrNoServers)
	}
	return errors.Join(problems...)
}

var notInTarget = regexp.MustCompile(`[^\pL\pN._-]+`)

// TargetName makes a name that can be a path segment, a file name and a label,
// and that has room for a number after it.
func TargetName(text string) string {
	letters := []rune(strings.Trim(notInTarget.ReplaceAllString(text, "-"), "._-"))
	if len(letters) == 0 {
		return "server"
	}
	return string(letters[:min(len(letters), 58)])
}

func uniqueTarget(name, project string, taken map[string]bool) string {
	stem := TargetName(name)
	if project != "" && taken[strings.ToLower(stem)] {
		stem = TargetName(name + "-" + project[strings.LastIndexAny(project, `/\`)+1:])
	}
	target := stem
	for n := 2; taken[strings.ToLower(target)]; n++ {
		target = fmt.Sprintf("%s-%d", stem, n)
	}
	taken[strings.ToLower(target)] = true
	return target
}

// workspaceOf returns the project that a config belongs to, if any.
func workspaceOf(path string) string {
	folder := filepath.Dir(path)
	isOpencode := strings.HasPrefix(filepath.Base(path), "opencode.json")
	if filepath.Base(path) == ".mcp.json" || isOpencode && strings.TrimPrefix(filepath.Base(folder), ".") != "opencode" {
		return folder
	}
	home, _ := os.UserHomeDir()
	if slices.Contains([]string{".vscode", ".cursor", ".gemini", ".codex", ".zed", ".opencode"}, filepath.Base(folder)) && filepath.Dir(folder) != home {
		return filepath.Dir(folder)
	}
	return ""
}

func (f *File) line(n *node) int {
	line, _ := textfile.Position(f.text, max(n.memberStart, n.start))
	return line
}

func (f *File) errorAt(n *node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", f.Path, f.line(n), fmt.Sprintf(format, args...))
}
