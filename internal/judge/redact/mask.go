package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// masked stands for a value in a log or a report, where no key is at hand.
const masked = "***"

var unkeyed = New(nil)

// own holds the users' patterns that Mask removes too.
var own struct {
	sync.Mutex
	patterns []string
	redactor atomic.Pointer[Redactor]
}

// MaskAlso makes Mask remove what the patterns match, for as long as the
// process runs: the log is shared by all that a config, old or new, has started.
func MaskAlso(patterns []string) error {
	if len(patterns) == 0 {
		return nil
	}
	own.Lock()
	defer own.Unlock()
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.patterns, patterns))))
	redactor, err := NewWithPatterns(nil, all)
	if err == nil {
		own.patterns = all
		own.redactor.Store(redactor)
	}
	return err
}

// Mask replaces the secrets in text, such as an error's, with asterisks.
func Mask(text string) string {
	return placeholderPattern().ReplaceAllString(cmp.Or(own.redactor.Load(), unkeyed).Secrets(text), masked)
}

// URL masks the credentials, the query values and the fragment of an address,
// and the parts of its path that look like keys. The address need not be valid.
func URL(address string) string {
	prefix, rest := "", address
	if scheme, after, found := strings.Cut(address, "://"); found && !strings.ContainsAny(scheme, "/?#") {
		prefix, rest = scheme+"://", after
	}
	if at := userInfoEnd([]byte(rest)); at >= 0 {
		prefix, rest = prefix+masked+"@", rest[at+1:]
	}
	rest, fragment, _ := strings.Cut(rest, "#")
	path, query, _ := strings.Cut(rest, "?")
	out := prefix + maskPath(path)
	if query != "" {
		out += "?" + maskQuery(query)
	}
	if fragment != "" {
		out += "#" + masked
	}
	return out
}

// maskPath is there because hosted servers put the key in the path.
func maskPath(path string) string {
	const shortestKey = 20
	segments := strings.Split(Mask(path), "/")
	for i, segment := range segments[1:] {
		if len(segment) >= shortestKey && (looksRandom([]byte(segment)) || isUUID([]byte(segment))) {
			segments[i+1] = masked
		}
	}
	return strings.Join(segments, "/")
}

func maskQuery(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); strings.Trim(value, "=") != "" {
			pairs[i] = Mask(name) + "=" + masked
		} else if len(name) >= minRandomKey {
			pairs[i] = masked // a key with no name
		}
	}
	return strings.Join(pairs, "&")
}

var urlPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://[^\s"']+`)
})

// Command returns a command line with its credentials masked: the values of
// flags, variables and headers with telling names, and those in addresses.
func Command(argv []string) []string {
	out := make([]string, len(argv))
	for i, arg := range argv {
		if i > 0 && isCredentialFlag(argv[i-1]) && !strings.HasPrefix(arg, "--") {
			out[i] = masked
		} else {
			out[i] = maskArgument(arg)
		}
	}
	return out
}

func isCredentialFlag(arg string) bool {
	return strings.HasPrefix(arg, "-") && isCredentialName(arg)
}

func isCredentialName(name string) bool {
	return nameChars.all([]byte(name)) && (roleOf([]byte(name)) > roleCursor || strings.HasSuffix(name, "-pat") || strings.HasSuffix(name, "bearer"))
}

func maskArgument(arg string) string {
	if at := strings.IndexAny(arg, "=:"); at > 0 && at+1 < len(arg) {
		if isCredentialName(arg[:at]) {
			return arg[:at+1] + masked
		}
		if arg[0] == '-' && arg[at] == '=' && nameChars.all([]byte(arg[:at])) {
			return arg[:at+1] + maskArgument(arg[at+1:]) // as in --env=TOKEN=...
		}
	}
	return Mask(urlPattern().ReplaceAllStringFunc(arg, URL))
}

// Address names a server by its URL, or else by its command, with credentials masked.
func Address(url string, command []string) string {
	if url != "" {
		return URL(url)
	}
	return strings.Join(Command(command), " ")
}
