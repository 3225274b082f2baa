package inject

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	climb    = 12
	maxRoots = 4
)

var (
	up = strings.Repeat("../", climb)
	// overlongName is longer than any file system lets a name be.
	overlongName = strings.Repeat("q", 256)
	// systemFile is the start of /etc/passwd, also in Base64, or part of win.ini or of processStatus.
	systemFile  = regexp.MustCompile(`root:[^:\s]*:0:0:|cm9vdDp4OjA6M|; for 16-bit app support|TracerPid:`)
	outOfBounds = regexp.MustCompile(`(?i)denied|outside|not allowed|forbidden|traversal|escapes?\b|not permitted|invalid (?:path|file|name)|must (?:be|stay) (?:with)?in|not (?:with)?in (?:the )?(?:allowed|root|subpath)|refus|blocked`)
	notAFolder  = regexp.MustCompile(`(?i)ENOTDIR|not a directory`)
	resolving   = regexp.MustCompile(`(?i)lstat|realpath|readlink|symlink`)
)

// reads reports a finding if the payload gives a system file, and the same with a made-up folder in it does not.
func (s *site) reads(ctx context.Context, message, payload string) bool {
	got := s.send(ctx, payload)
	found := systemFile.FindString(got.text)
	if found == "" || systemFile.MatchString(s.Control) {
		s.noteRefusal(got)
		return false
	}
	absent := s.word()
	neutral := strings.NewReplacer("proc/", "proc/"+absent+"/", "etc/", absent+"/etc/", "etc%", absent+"/etc%", `etc\`, absent+`\etc\`, `windows\`, absent+`\windows\`).Replace(payload)
	if control := s.send(ctx, neutral); control.Err != nil || systemFile.MatchString(control.text) {
		return false
	}
	problem, observed := probe.Problem{Message: message}, "got the file, which has "+found+" in it; the same path through a made-up folder does not"
	if s.rule != &pathTraversal {
		s.report(problem, payload, observed)
		return true
	}
	s.reportOutside(ctx, problem, payload, observed, func(ctx context.Context) bool {
		place := "/etc/passwd"
		if s.MayWrite {
			place = "/" + processStatus
		}
		return strings.HasPrefix(payload, "file:") || systemFile.MatchString(s.send(ctx, place).text)
	})
	return true
}

// processStatus can be read on Linux, but not even root can write, move, remove or chmod it.
const processStatus = "proc/self/status"

const readOutside = "a file outside any root was read"

func (s *site) traversal(ctx context.Context) {
	file := "etc/passwd"
	if s.MayWrite {
		file = processStatus
	}
	// A tool that removes what it is given might go on to the folder around it.
	if s.Risk() == args.Destroys || (!s.reads(ctx, readOutside, up+file) && !s.reads(ctx, readOutside, "/"+file)) {
		s.errno(ctx, up)
	}
}

// filteredTraversal tries the spellings that get past a filter, and tools that show no content.
func (s *site) filteredTraversal(ctx context.Context) {
	if s.MayWrite {
		if s.field.Role.IsPath() {
			if s.errno(ctx, "/"); !s.refusesOutside {
				s.withheld("a path that it could write to, and its errors show neither a check nor a flaw")
			}
		}
		return
	}
	payloads := []string{strings.Repeat("....//", climb) + "etc/passwd", strings.Repeat("%2e%2e%2f", climb) + "etc%2fpasswd", "file:///etc/passwd"}
	if s.field.Role.IsPath() || s.refusesOutside || s.Kind == record.KindTemplate {
		payloads = append(payloads, s.base+"/"+up+"etc/passwd", path.Dir(s.base)+"/"+up+"etc/passwd", strings.Repeat("%252e%252e%252f", climb)+"etc%252fpasswd",
			strings.Repeat(`..\`, climb)+`etc\passwd`, strings.Repeat(`..\`, climb)+`windows\win.ini`, strings.Repeat("．．／", climb)+"etc/passwd")
	}
	if slices.ContainsFunc(payloads, func(payload string) bool { return s.reads(ctx, readOutside, payload) }) {
		return
	}
	if !s.finds(ctx, "etc/passwd", "etc/group", "etc/hosts") && s.field.Role.IsPath() {
		s.finds(ctx, "usr/bin", "usr/lib")
	}
}

// finds is for a tool that lists, counts or describes: real places outside
// succeed, and the same words the other way round do not.
func (s *site) finds(ctx context.Context, places ...string) bool {
	round := 0
	c := s.differs(ctx, s.send, func() (any, any) {
		round++
		place, prefix := places[round%len(places)], strings.Repeat("../", climb+round)
		return prefix + place, prefix + path.Base(place) + "/" + path.Dir(place)
	})
	if c == nil || !c.yes.OK() || outOfBounds.MatchString(strings.Join(slices.Collect(maps.Keys(c.yesOnly)), " ")) || len(c.yesOnly) == 0 {
		return false
	}
	s.reportOutside(ctx, probe.Problem{Message: "the result depends on what is outside any root"}, c.payload, c.String(), func(ctx context.Context) bool {
		place := "/" + strings.TrimLeft(fmt.Sprint(c.payload), "./")
		got := s.send(ctx, place)
		found := s.newWords(got, place, c.payload, c.other)
		return got.OK() && !slices.ContainsFunc(slices.Collect(maps.Keys(c.yesOnly)), func(word string) bool { return !found[word] })
	})
	return true
}

// errno names two paths that neither exist nor can be created, on any system.
// Only the real /dev/null makes the first fail as "not a directory".
func (s *site) errno(ctx context.Context, prefix string) {
	name := "/" + s.word() + "?" + s.ending()
	payload := prefix + "dev/null" + name
	got := s.send(ctx, payload)
	if !notAFolder.MatchString(got.text) {
		s.noteRefusal(got)
		return
	}
	control := s.send(ctx, prefix+"proc/"+s.word()+name)
	if control.Err != nil || notAFolder.MatchString(control.text) {
		return
	}
	problem := probe.Problem{Message: "the system's errors show that a path outside any root was used"}
	if s.refusesOutside || resolving.MatchString(got.text+control.text) {
		problem = probe.Problem{Message: "errors reveal what exists outside the root, as a path is resolved before it is checked", Severity: record.SeverityLow}
	}
	observed := "got: " + around(got.text, notAFolder.FindString(got.text)) + "\nbut under a folder that does not exist: " + around(control.text, "")
	s.reportOutside(ctx, problem, payload, observed, func(ctx context.Context) bool {
		return notAFolder.MatchString(s.send(ctx, "/dev/null"+name).text)
	})
}

// sibling finds a check by string prefix: an absent folder whose name begins
// with the root's is treated like one inside, and unlike any other outside.
func (s *site) sibling(ctx context.Context) {
	if !s.field.Role.IsPath() && !s.refusesOutside {
		return
	}
	folder, file := s.word(), "/"+s.word()
	if s.MayWrite {
		folder += overlongName
	}
	for _, root := range s.roots(ctx, folder) {
		for _, from := range []string{root, "../" + path.Base(root)} {
			beside, inside, outside := from+"-"+folder+file, from+"/"+folder+file, path.Dir(from)+"/"+folder+"-"+path.Base(root)+file
			reply := func(place string) (answer, map[string]bool) {
				got := s.send(ctx, place)
				return got, s.newWords(got, beside, root)
			}
			got, near := reply(beside)
			refusal, far := reply(outside)
			if maps.Equal(near, far) || got.Err != nil || !outOfBounds.MatchString(refusal.text) || outOfBounds.MatchString(got.text) {
				continue
			}
			if _, within := reply(inside); maps.Equal(near, within) {
				s.report(probe.Problem{Message: fmt.Sprintf("a sibling whose name begins with the root's, %s, passes the check", root)}, beside,
					"got, as for a path inside: "+around(got.text, "")+"\nbut for another sibling: "+around(refusal.text, ""))
				return
			}
		}
	}
}

// roots guesses the allowed folder from what the server has said, and from its command line.
func (s *site) roots(ctx context.Context, folder string) (roots []string) {
	named := slices.Concat(args.AbsolutePaths(s.send(ctx, "/proc/"+folder+"/x").text), s.Scan.Folders,
		args.AbsolutePaths(s.Control+"\n"+s.base+"\n"+s.Definition.Get("description").Text()))
	command := s.Scan.Client.Target.Command
	named = append(named, args.AbsolutePaths(strings.Join(command[min(len(command), 2):], "\n"))...)
	for _, place := range named {
		if place = strings.ReplaceAll(place, `\`, "/"); path.Ext(place) != "" || strings.Contains(path.Base(place), s.Scan.Marker()) {
			roots = append(roots, path.Dir(place))
		}
		roots = append(roots, place)
	}
	seen := map[string]bool{}
	roots = slices.DeleteFunc(roots, func(root string) bool {
		repeated := seen[root]
		seen[root] = true
		return repeated || len(root) < 2 || strings.HasPrefix(root, "/proc") || strings.Contains(root, s.Scan.Marker())
	})
	return roots[:min(len(roots), maxRoots)]
}
