package process

import (
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const onWindows = runtime.GOOS == "windows"

// essential are the variables that a minimal environment keeps: what runtimes
// need to find their files, their locale and their trusted certificates.
var essential = []string{
	"HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR",
	"NODE_EXTRA_CA_CERTS", "SSL_CERT_DIR", "SSL_CERT_FILE",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMDATA", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
}

// variables maps a folded name to its NAME=value entry.
type variables map[string]string

// foldName makes Path and PATH one variable where the system does.
func foldName(name string) string {
	if onWindows {
		return strings.ToUpper(name)
	}
	return name
}

// ownCredential matches our variables that hold one. With the admin token a
// server could approve its own drift, or show the token to an agent.
var ownCredential = regexp.MustCompile(`^MCPVIGIL_(INPUT_|\w*(TOKEN|KEY|SECRET|PASSWORD)$)`)

// IsEssential reports whether every server gets a variable.
func IsEssential(name string) bool { return slices.Contains(essential, foldName(name)) }

func (o Options) inherits(name string) bool {
	same := func(withheld string) bool { return foldName(withheld) == name }
	return IsEssential(name) || !o.MinimalEnv && !ownCredential.MatchString(name) && !slices.ContainsFunc(o.Withhold, same)
}

// Inherited returns the names of our variables that a server would get, and that its Env does not set.
func Inherited(options Options) []string {
	env := environment(options)
	for name := range options.Env {
		delete(env, foldName(name))
	}
	return slices.Sorted(maps.Keys(env))
}

func environment(options Options) variables {
	env := variables{}
	for _, entry := range os.Environ() {
		if name, _ := splitEntry(entry); options.inherits(foldName(name)) {
			env[foldName(name)] = entry
		}
	}
	for name, value := range options.Env {
		env[foldName(name)] = name + "=" + value
	}
	return env
}

// splitEntry allows for the names on Windows that begin with "=".
func splitEntry(entry string) (name, value string) {
	first := min(1, len(entry))
	name, value, _ = strings.Cut(entry[first:], "=")
	return entry[:first] + name, value
}

func (v variables) get(name string) string {
	_, value := splitEntry(v[foldName(name)])
	return value
}

// list is never nil, which would mean the whole of our environment.
func (v variables) list() []string {
	entries := make([]string, 0, len(v))
	for _, entry := range v {
		entries = append(entries, entry)
	}
	slices.Sort(entries)
	return entries
}
