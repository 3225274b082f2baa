package process

import (
	"os"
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

func environment(options Options) variables {
	env := variables{}
	for _, entry := range os.Environ() {
		name, _ := splitEntry(entry)
		if name = foldName(name); !options.MinimalEnv || slices.Contains(essential, name) {
			env[name] = entry
		}
	}
	for _, name := range options.Withhold {
		delete(env, foldName(name))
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
