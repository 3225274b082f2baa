package clientconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// Routes maps each address that install has put into a file to the one that it replaced.
type Routes map[string]Route

// Route is a remote server's own address.
type Route struct {
	URL string `json:"url"`
	// Written is the URL as it stood in the file, with its quotes and escapes.
	Written string `json:"written"`
}

// RoutesPath is where the Routes of a config are kept. A wrapped command needs
// no such record, since the wrapper's arguments hold all of it.
func RoutesPath(path string) string { return path + ".mcpvigil-routes" }

const routesFormat = 1

type routesFile struct {
	Format int    `json:"mcpvigil_routes"`
	Routes Routes `json:"routes"`
}

// Encode returns the bytes to keep at RoutesPath.
func (r Routes) Encode() ([]byte, error) {
	encoded, err := json.MarshalIndent(routesFile{routesFormat, r}, "", "  ")
	return append(encoded, '\n'), err
}

func readRoutes(path string) (Routes, error) {
	saved, err := os.ReadFile(RoutesPath(path))
	if errors.Is(err, fs.ErrNotExist) {
		return Routes{}, nil
	}
	var file routesFile
	if err == nil {
		err = json.Unmarshal(saved, &file)
	}
	if file.Format > routesFormat {
		err = errors.New("it was written by a newer mcpvigil; upgrade this one")
	} else if err == nil && file.Format != routesFormat {
		err = errors.New("it lacks mcpvigil_routes")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", RoutesPath(path), err)
	}
	return file.Routes, nil
}

// Editor collects changes to a File. Each replaces a few bytes, so comments,
// layout and line ends stay as they are. A server is changed at most once.
type Editor struct {
	// Routes is what to keep at RoutesPath beside the edited text.
	Routes Routes

	file    *File
	splices []splice
}

type splice struct {
	start, end int
	text       string
}

// Edit starts a set of changes.
func (f *File) Edit() *Editor {
	e := &Editor{file: f, Routes: Routes{}}
	maps.Copy(e.Routes, f.routes)
	return e
}

// Text returns the file's text with the changes made.
func (e *Editor) Text() []byte {
	slices.SortStableFunc(e.splices, func(a, b splice) int { return a.start - b.start })
	var text []byte
	from := 0
	for _, s := range e.splices {
		text = append(append(text, e.file.text[from:s.start]...), s.text...)
		from = s.end
	}
	return append(text, e.file.text[from:]...)
}

func (e *Editor) replace(start, end int, text string) {
	e.splices = append(e.splices, splice{start, end, text})
}

func (f *File) written(n *node) string { return string(f.text[n.start:n.end]) }

// quote writes a string in a way that JSON and TOML share.
func quote(text string) string {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.ReplaceAll(strings.TrimSpace(quoted.String()), "\x7f", `\u007f`)
}

// gapBefore returns the line break and indent before a token that starts its
// line, and otherwise a space.
func (f *File) gapBefore(offset int) string {
	indent := len(bytes.TrimRight(f.text[:offset], " \t"))
	for _, lineEnd := range []string{"\r\n", "\n", "\r"} {
		if bytes.HasSuffix(f.text[:indent], []byte(lineEnd)) {
			return lineEnd + string(f.text[indent:offset])
		}
	}
	return " "
}

// Wrap puts a program and its arguments, which end in "--", in front of a
// server's command. One that holds its arguments too is split by the wrapper.
func (e *Editor) Wrap(s *Server, wrapper []string) {
	f, program, args := e.file, s.program, s.args
	if s.isOneList() {
		e.replace(program.start, program.start, quoteEach(wrapper))
		return
	}
	words := quoteEach(wrapper[1:]) + f.written(program)
	e.replace(program.start, program.end, quote(wrapper[0]))
	switch items := args.items(); {
	case len(items) > 0:
		e.replace(items[0].start, items[0].start, words+","+f.gapBefore(items[0].start))
	case args.given():
		e.replace(args.start+1, args.start+1, words)
	case args != nil:
		e.replace(args.start, args.end, "["+words+"]")
	default:
		e.replace(program.end, program.end, f.argsKeyAfter(program)+"["+words+"]")
	}
}

func (s *Server) isOneList() bool { return s.entry.get("command").kind == kindArray }

// argsKeyAfter returns what comes between a command and the list of a new args member.
func (f *File) argsKeyAfter(program *node) string {
	gap := f.gapBefore(program.memberStart)
	if !f.dialect.toml {
		return "," + gap + `"args": `
	}
	if !program.ownLine {
		gap = "," + gap
	} else if gap == " " { // It is the file's first line.
		if gap = "\n"; bytes.Contains(f.text, []byte("\r\n")) {
			gap = "\r\n"
		}
	}
	return gap + string(f.text[program.memberStart:program.nameStart]) + "args = "
}

// Wrapper returns the program and arguments in front of an installed command.
func (s *Server) Wrapper() []string {
	if s.wrapping == 0 {
		return nil
	}
	return append([]string{s.program.text}, textsOf(s.arguments[:s.wrapping-1])...)
}

// Rewrap replaces the wrapper of an installed command.
func (e *Editor) Rewrap(s *Server, wrapper []string) {
	program, items := s.program, s.arguments
	e.replace(program.start, program.end, quote(wrapper[0]))
	e.replace(items[0].start, items[s.wrapping-1].start, quoteEach(wrapper[1:]))
}

// quoteEach writes the first items of a list.
func quoteEach(words []string) (items string) {
	for _, word := range words {
		items += quote(word) + ", "
	}
	return items
}

// Address returns the URL that the client dials.
func (s *Server) Address() string { return s.address.String() }

// Route points a remote server at another address.
func (e *Editor) Route(s *Server, address string) error {
	original, routed := e.file.routes[s.address.text]
	if !routed {
		original = Route{URL: s.address.text, Written: e.file.written(s.address)}
	}
	if other, taken := e.Routes[address]; taken && other != original && e.dials(address) {
		return errors.New("another entry is routed to the same target")
	}
	e.Routes[address] = original
	e.replace(s.address.start, s.address.end, quote(address))
	return nil
}

// dials reports whether an entry has the address, or is about to.
func (e *Editor) dials(address string) bool {
	return slices.ContainsFunc(e.file.Servers, func(s Server) bool { return s.Address() == address }) ||
		slices.ContainsFunc(e.splices, func(s splice) bool { return s.text == quote(address) })
}

// Restore undoes Wrap or Route. Only one thing cannot be told from the file:
// whether a command without arguments had an empty list or none. That comes
// from before, an earlier version of the file, which may be nil.
func (e *Editor) Restore(s *Server, before *File) {
	f := e.file
	if s.wrapping == 0 {
		e.replace(s.address.start, s.address.end, f.routes[s.address.text].Written)
		return
	}
	program, args, items := s.program, s.args, s.arguments
	own := items[s.wrapping-1]
	if s.isOneList() {
		e.replace(program.start, own.start, "")
		return
	}
	e.replace(program.start, program.end, f.written(own))
	if len(items) > s.wrapping {
		e.replace(items[0].start, items[s.wrapping].start, "")
		return
	}
	earlier := before.serverLike(s).args
	switch {
	case earlier != nil && len(earlier.items()) == 0:
		e.replace(args.start, args.end, before.written(earlier))
	case earlier == nil && program.end < args.memberStart && strings.Trim(string(f.text[program.end:args.memberStart]), ", \t\r\n") == "":
		e.replace(program.end, args.end, "")
	default:
		e.replace(args.start, args.end, "[]")
	}
}

// serverLike returns the file's server of the same name and project, or an empty one.
func (f *File) serverLike(s *Server) Server {
	if f == nil {
		return Server{}
	}
	for _, other := range f.Servers {
		if other.Name == s.Name && other.project == s.project {
			return other
		}
	}
	return Server{}
}
