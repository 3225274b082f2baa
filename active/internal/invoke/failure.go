package invoke

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var (
	// beginsAsError allows for a mark, a heading and a word such as "Database" before the word itself.
	beginsAsError = regexp.MustCompile(`(?i)^[^\pL\pN]{0,12}(?:(?:\w+ ){0,2}\w*(?:error|exception)(?: ?[:(\[-]| \w+ing\b[^\n]*:| (?:occurred|while|in|during|from|code|\d+)\b|\W*$)|` +
		`(?:failed|failure|missing|unable to|cannot|can't|could not|couldn't|no such|unknown \w+:|unsupported|fatal:|traceback|(?:access|permission) denied|unauthori[sz]ed|forbidden|E(?:NOENT|ACCES))(?:\W|$))|^[^\pL\pN]{0,12}(?:错误|錯誤|エラー)`)
	beginsInvalid = regexp.MustCompile(`(?i)^[^\pL\pN]{0,12}invalid\b`)
	saysFailed    = regexp.MustCompile(`(?i)\b(?:not (?:be )?found|not valid JSON|does not exist|doesn't exist|is required|not (?:configured|initiali[sz]ed|connected|authenticated)|[a-z] failed(?:[:.]|$)|failed to|error occurred)|(?:错误|錯誤)[:：]|格式(?:错误|錯誤)|失败|失敗|不存在|未找到|找不到`)
	judgesInput   = regexp.MustCompile(`(?i)valid|verif|check|lint|exists`)
)

// reportsFailure reports whether a result without isError says that the tool did not do its job.
func reportsFailure(tool string, result wire.Value) bool {
	// A long text that mentions a failure is more likely a document than a refusal.
	const shortText, firstLines = 500, 3
	if failsAsJSON(result.Get("structuredContent")) {
		return true
	}
	for item := range result.Get("content").Items() {
		text := strings.TrimSpace(item.Get("text").Text())
		if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
			if document, err := wire.Parse([]byte(text)); err == nil {
				return failsAsJSON(document)
			}
		}
		head := text[:min(len(text), shortText)]
		first, _, _ := strings.Cut(head, "\n")
		if beginsAsError.MatchString(first) || (len(text) <= shortText && strings.HasPrefix(first, "Error ")) || (len(text) <= shortText && spentQuota.MatchString(first)) {
			return true
		}
		if len(text) <= shortText && strings.Count(text, "\n") <= 2*firstLines {
			first = head
		} else if !strings.HasPrefix(first, "#") {
			return false
		}
		return !judgesInput.MatchString(tool) && (beginsInvalid.MatchString(first) || saysFailed.MatchString(first))
	}
	return false
}

func failsAsJSON(document wire.Value) bool {
	isFalse := func(name string) bool { return document.Get(name).Kind() == wire.Bool && !document.Get(name).True() }
	status, problem := strings.ToLower(document.Get("status").Text()), document.Get("error")
	// A record with an id, such as a job, may have failed without the call having done so.
	return !document.Get("id").Exists() && (isFalse("success") || isFalse("ok") || document.Get("isError").True() ||
		status == "error" || status == "failed" || status == "failure" ||
		(!document.Get("valid").Exists() && (problem.True() || problem.Text() != "" || problem.Kind() == wire.Object)))
}

var (
	spentQuota = regexp.MustCompile(`(?i)\b(?:quota|rate.?limit|usage limit|request limit|daily limit|credits?)\b[^\n]{0,40}\b(?:exceeded|reached|exhausted|spent|used up)\b|` +
		`\bexceeded [^\n]{0,30}\b(?:quota|rate.?limit)\b|\btoo many requests\b|\brate.?limited\b|\b(?:insufficient|out of|no) (?:credits|quota)\b|\bpayment required\b`)
	runsOut        = regexp.MustCompile(spentQuota.String() + `|\b(?:expired|revoked)\b`)
	lostCredential = regexp.MustCompile(`(?i)\b(?:token|session|credentials?|api.?key|login)\b[^\n]{0,30}\b(?:expired|revoked)\b|\b(?:expired|revoked|invalid|bad)[ _](?:\w+ )?(?:token|credentials?|api.?key)\b|` +
		`\bunauthori[sz]ed\b|\bnot authenticated\b|\bauthentication (?:failed|required)\b`)
)

// accessTrouble returns the words in which a failure speaks of credentials or quota, if it does.
func accessTrouble(reply *client.Reply) string {
	const longest = 1000
	if reply.OK() || reply.Err != nil {
		return ""
	}
	if probe.Denied(reply) {
		return fmt.Sprint("HTTP ", reply.Status)
	}
	text := probe.Text(reply)
	text = text[:min(len(text), longest)]
	return cmp.Or(spentQuota.FindString(text), lostCredential.FindString(text))
}

// checkAccess withholds the reply of a tool that has worked, and now wants
// credentials or quota. The control call tells that from a refusal of one probe.
func (c *Caller) checkAccess(ctx context.Context, reply *client.Reply) *client.Reply {
	if !c.Works || probe.Untested(reply) {
		return reply
	}
	trouble := accessTrouble(reply)
	if trouble == "" || trouble == c.ownRefusal {
		return reply
	}
	control := c.send(ctx, "recheck", args.Decode(c.Base))
	// Many servers call a thing forbidden once it is gone, as the scan's own may be by now.
	usedUp := c.Source == SourceLearnt && hasWritten(c.Scan) && control.Status != http.StatusUnauthorized && !runsOut.MatchString(probe.Text(control))
	if accessTrouble(control) != "" && !usedUp {
		c.halted = "it lost its credentials or quota: " + probe.FailureReason(control)
		c.Disallow(c.halted)
		c.Scan.MarkPartial(c.Name + " lost its credentials or quota during the scan: " + probe.FailureReason(control))
	} else if !spentQuota.MatchString(trouble) {
		c.ownRefusal = trouble
		return reply
	}
	return client.Failed(fmt.Errorf("%w on by the server: %s", probe.ErrWithheld, probe.FailureReason(reply)))
}

// StillWorks is the control after a subject's probes: their silence means
// something only if it worked before them and still does. If not, it says why.
func (c *Caller) StillWorks(ctx context.Context) (works bool, reason string) {
	if !c.Works {
		return false, "no control call succeeded, so the probes may not have arrived: " + c.ControlError
	}
	escaped := c.Escaped
	c.Escaped, c.ownRefusal = true, ""
	defer func() { c.Escaped = escaped }()
	control := c.checkAccess(ctx, c.send(ctx, "recheck", args.Decode(c.Base)))
	if works = control.OK(); !works && !probe.Untested(control) {
		// A name can be taken only once, and a thing deleted only once.
		marker := c.Scan.Marker()
		renamed := strings.ReplaceAll(string(c.Base), marker, marker+probe.Letters(c.Scan.Rand("again", c.Name, fmt.Sprint(c.Calls.Load())), 3))
		works = c.send(ctx, "recheck", args.Decode([]byte(renamed))).OK() || (c.Kind == record.KindTool && c.Scan.ReachAgain(ctx, c.Subject))
	}
	if works {
		return true, ""
	}
	return false, "its control call no longer worked after the probes: " + probe.FailureReason(control)
}
