package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Server is one entry of a client's config.
type Server struct {
	// Name is the client's name for it, and Target the nearest that we can use.
	Name, Target string
	Line         int
	// Skipped, if set, is why it is neither loaded nor routed.
	Skipped string
	// Installed reports whether the client reaches it through mcpvigil.
	Installed bool

	// Transport is empty where the client finds out by trying.
	Transport Transport
	Command   []Value
	Dir       Value
	URL       Value
	Headers   map[string]Value

	env     map[string]Value
	envFile Value
	base    string // what its relative paths start from
	project string
	entry   *node
	address *node
	// program and args are where the command is written. In opencode's one list, args is nil.
	program, args *node
	arguments     []*node
	wrapping      int // how many arguments are the wrapper's, the server's program included
}

// entryReader gathers the mistakes of one entry.
type entryReader struct {
	file     *File
	server   *Server
	scope    scope
	problems []error
}

func (f *File) readServer(name, project string, entry *node) (Server, error) {
	workspace := cmp.Or(project, f.workspace)
	folder, err := filepath.Abs(filepath.Dir(f.Path))
	if err != nil {
		return Server{}, err
	}
	server := Server{Name: name, Line: f.line(entry), base: cmp.Or(workspace, folder), project: project, entry: entry}
	r := &entryReader{file: f, server: &server, scope: scope{dialect: f.dialect, workspace: server.base, folder: folder, envFile: f.dotenv, inputs: f.root.get("inputs")}}
	r.scope.anyProject = workspace == "" && slices.Contains([]string{".cursor", "User", "windsurf"}, filepath.Base(folder))
	if r.scope.inputs == nil {
		r.scope.inputs = f.root.get("mcp").get("inputs")
	}
	switch {
	case entry.kind == kindString && (strings.HasPrefix(name, "//") || strings.Contains(name, "comment")):
		server.Skipped = "it is a comment"
	case entry.kind != kindObject:
		r.complain(entry, "its settings must be an object")
	default:
		r.read()
	}
	if len(server.Command) > 0 && server.Dir.Empty() && workspace != "" {
		server.Dir = literal(workspace, server.Line)
	}
	return server, errors.Join(r.problems...)
}

func (r *entryReader) complain(at *node, format string, args ...any) {
	r.problems = append(r.problems, r.file.errorAt(at, "server %q: %s", r.server.Name, fmt.Sprintf(format, args...)))
}

func (r *entryReader) read() {
	s, entry := r.server, r.server.entry
	for _, key := range []string{"url", "serverUrl", "httpUrl"} {
		if address := entry.get(key); address.given() && (address.kind != kindString || address.text != "") {
			s.address = address
		}
	}
	stated := cmp.Or(entry.get("type").String(), entry.get("transport").String(), entry.get("transportType").String())
	transport, known := transports[strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(stated))]
	hasCommand, disabled := entry.get("command").given(), r.disabled()
	switch {
	case !known && !hasCommand && !strings.HasPrefix(s.address.String(), "http"):
		s.Skipped = fmt.Sprintf("mcpvigil does not speak its transport, %q", stated)
	case s.address != nil && (transport != TransportStdio || !hasCommand):
		r.readRemote(transport)
	case hasCommand:
		r.readCommand()
	case r.file.root.get("context_servers").get(s.Name) == entry:
		s.Skipped = "a Zed extension starts it"
	case r.file.dialect.opencode && entry.get("enabled").given() && stated == "":
		s.Skipped = "another of opencode's files defines it"
	case !disabled:
		r.complain(entry, "it needs a command or a url")
	}
	if disabled {
		s.Skipped = "it is disabled"
	}
}

var transports = map[string]Transport{
	"": "", "stdio": TransportStdio, "local": TransportStdio, "remote": "",
	"http": TransportHTTP, "streamablehttp": TransportHTTP, "sse": TransportSSE,
}

func (r *entryReader) disabled() bool {
	entry, choice := r.server.entry, r.file.root.get("mcp")
	allowed := choice.get("allowed").texts()
	return entry.get("disabled").String() == "true" || entry.get("enabled").String() == "false" ||
		slices.Contains(choice.get("excluded").texts(), r.server.Name) ||
		len(allowed) > 0 && !slices.Contains(allowed, r.server.Name)
}

func (r *entryReader) readRemote(stated Transport) {
	s, entry := r.server, r.server.entry
	address := *s.address
	if original, routed := r.file.routes[address.text]; routed {
		s.Installed, address.text = true, original.URL
	}
	s.URL = r.value(&address, "url")
	// Where the file says HTTP, several clients fall back to SSE all the same.
	if stated == TransportSSE && address.name != "httpUrl" {
		s.Transport = TransportSSE
	}
	s.Headers = r.table(entry.get("headers"))
	maps.Copy(s.Headers, r.table(entry.get("http_headers")))
	for _, header := range entry.get("env_http_headers").members() {
		s.Headers[header.name] = Value{[]Part{{Variable: header.text}}, r.file.line(header)}
	}
	if token := entry.get("bearer_token_env_var"); token.given() {
		s.Headers["Authorization"] = Value{[]Part{{Text: "Bearer "}, {Variable: token.text}}, r.file.line(token)}
	}
}

// findCommand locates the program and its arguments, and returns the object that holds env.
func (r *entryReader) findCommand() (holder *node) {
	s := r.server
	holder, s.program = s.entry, s.entry.get("command")
	if list := s.program.items(); r.file.dialect.opencode && len(list) > 0 {
		s.program, s.arguments = list[0], list[1:]
		return holder
	}
	if path := s.program.get("path"); path != nil { // Zed's older form
		holder, s.program = s.program, path
	}
	if s.args = holder.get("args"); s.args.given() && s.args.kind != kindArray {
		r.complain(s.args, "args must be a list")
	}
	s.arguments = s.args.items()
	return holder
}

func (r *entryReader) exists(path string) bool {
	resolved, err := Value{Parts: r.scope.parse(path)}.Resolve()
	return err == nil && isFile(r.server.Absolute(resolved))
}

func (r *entryReader) readCommand() {
	s, entry := r.server, r.server.entry
	s.Transport = TransportStdio
	holder := r.findCommand()
	if s.program.kind != kindString || strings.TrimSpace(s.program.text) == "" {
		r.complain(s.program, "command must be a program's name, with its arguments under args")
	}
	s.wrapping = wrapperLength(s.program.text, textsOf(s.arguments))
	s.Installed = s.wrapping > 0
	words := append([]*node{s.program}, s.arguments...)[s.wrapping:]
	for _, word := range splitCommand(words[0].text, r.exists) {
		s.Command = append(s.Command, Value{r.scope.parse(word), r.file.line(words[0])})
	}
	for _, word := range words[1:] {
		s.Command = append(s.Command, r.value(word, "each argument"))
	}
	s.env = r.table(cmp.Or(holder.get("env"), holder.get("environment")))
	// Codex passes these on by name, and leaves out one that is not set.
	for _, name := range entry.get("env_vars").items() {
		_, isSet := os.LookupEnv(name.text)
		if _, given := s.env[name.text]; isSet && !given {
			s.env[name.text] = Value{[]Part{{Variable: name.text}}, r.file.line(name)}
		}
	}
	s.Dir, s.envFile = r.value(entry.get("cwd"), "cwd"), r.value(entry.get("envFile"), "envFile")
}

// IsMcpvigil reports whether the server's own program is mcpvigil.
func (s *Server) IsMcpvigil() bool { return len(s.Command) > 0 && isMcpvigil(s.Command[0].String()) }

func isMcpvigil(program string) bool {
	return strings.HasPrefix(strings.ToLower(program[strings.LastIndexAny(program, `/\`)+1:]), "mcpvigil")
}

// wrapperLength is zero unless the command is `mcpvigil wrap ... -- PROGRAM`.
func wrapperLength(program string, args []string) int {
	dash := slices.Index(args, "--")
	if dash < 1 || dash == len(args)-1 {
		return 0
	}
	// The shape that install writes is ours whatever the binary is called.
	if isMcpvigil(program) && slices.Contains(args[:dash], "wrap") || args[0] == "wrap" && args[1] == "--name" {
		return dash + 2
	}
	return 0
}

func (r *entryReader) value(n *node, what string) Value {
	if !n.given() {
		if n != nil && n.name == "" {
			r.complain(n, "%s must be a string", what)
		}
		return Value{}
	}
	if n.kind != kindString && n.kind != kindScalar {
		r.complain(n, "%s must be a string", what)
	}
	return Value{r.scope.parse(n.text), r.file.line(n)}
}

func (r *entryReader) table(n *node) map[string]Value {
	if n.given() && n.kind != kindObject {
		r.complain(n, "%s must map names to values", n.name)
	}
	values := map[string]Value{}
	for _, member := range n.members() {
		if member.given() {
			values[member.name] = r.value(member, n.name+"."+member.name)
		}
	}
	return values
}

// Absolute resolves a path of the server's against its project or its file.
func (s *Server) Absolute(path string) string { return absolute(s.base, path) }

func absolute(base, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// Env returns the server's variables, those of its envFile included. Errors
// begin with a line number.
func (s *Server) Env() (map[string]Value, error) {
	if s.envFile.Empty() {
		return s.env, nil
	}
	path, err := s.envFile.Resolve()
	if err != nil {
		return nil, err
	}
	listed, err := readEnvFile(s.Absolute(path))
	if err != nil {
		return nil, fmt.Errorf("%d: envFile: %w", s.envFile.Line, err)
	}
	env := map[string]Value{}
	for name, value := range listed {
		env[name] = literal(value, s.envFile.Line)
	}
	maps.Copy(env, s.env)
	return env, nil
}

// Transport is how a client reaches a server. Its values are those of record.Transport.
type Transport string

// The transports that an entry can state.
const (
	TransportHTTP  Transport = "http"
	TransportSSE   Transport = "sse"
	TransportStdio Transport = "stdio"
)
