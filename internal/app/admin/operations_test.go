package admin

import (
	"reflect"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/app/fleet"
	"github.com/mcpvigil/mcpvigil/internal/app/investigate"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/app/usage"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
)

// operation is what the OpenAPI file says of a route. Without an answer's type it is a download.
type operation struct {
	id, summary  string
	body, answer reflect.Type
	query        [][2]string
}

func of[T any]() reflect.Type { return reflect.TypeFor[T]() }

const aTime = "An RFC 3339 time, a date, or a span back from now such as 1h."

const (
	aZonedTime = "An RFC 3339 time, a date, a time such as 16:45 or 2027-01-31 16:45, or a span back from now such as 1h."
	aZone      = "The zone of since and until, such as Europe/Berlin or +01:00; the daemon's by default."
	aUser      = "The identity header's value, a JWT's subject, a recorded hash, or a row's caller."
)

var searchQuery = [][2]string{
	{"target", "Only this target's."}, {"method", "A JSON-RPC method."}, {"name", "A tool, prompt, resource or task."},
	{"text", "Text in the messages, in any case, or the real value of a secret that they held."},
	{"session", "A session's hash."}, {"operation", "An operation's id."}, {"replica", "A replica's name."},
	{"user", aUser}, {"client", "The name in clientInfo, in any case."}, {"client_version", "The version in clientInfo."},
	{"trace", "A trace id, or a traceparent."}, {"request_id", "A JSON-RPC id."},
	{"origin", "live (the default), scan or all."}, {"outcome", "Such as ok or tool_error."}, {"failed", "true for errors of any kind, and blocked calls."},
	{"since", aZonedTime}, {"until", aZonedTime}, {"tz", aZone},
	{"min_duration", "A span such as 2s."}, {"order", "newest (the default) or oldest first."},
	{"before", "Only lower ids: the next of the page before."}, {"after", "Only higher ids, oldest first. Use it to follow new traffic."},
	{"limit", "100 by default; 0 is the most, 10,000."}, {"budget", "A span such as 1s, after which the page ends with more set, however short it is."},
}

var anchoredQuery = append([][2]string{
	{"around", "An exchange's id: that one, and the nearest matches on both sides."}, {"finding", "A finding's id: as around, for the exchange that showed it."},
}, searchQuery...)

var reportQuery = [][2]string{
	{"format", "json (the default), text, markdown, html, sarif, junit or xml."}, {"policy", "advisory, balanced (the default) or strict."},
}

var operations = map[string]operation{
	"GET status":  {id: "getStatus", summary: "The version, the store's size and the gaps in the recording", answer: of[Status]()},
	"GET me":      {id: "getUser", summary: "Who is signed in, and with which role", answer: of[User]()},
	"POST reload": {id: "reload", summary: "Read the config again. After a 422 the old one runs on", answer: of[TargetList]()},
	"GET audit": {id: "listAudit", summary: "Approvals, waivers, scans and reloads, newest first", answer: of[AuditPage](),
		query: [][2]string{{"before", "The next of the page before."}, {"limit", "100 by default; 0 is the most, 10,000."}}},
	"GET fleet":          {id: "getFleet", summary: "The health and lag of a fleet's members", answer: of[fleet.Status]()},
	"GET backup":         {id: "getBackup", summary: "A backup of the running store, as a .tar.gz"},
	"GET ca":             {id: "getForwardCA", summary: "The CA certificate that agents trust to use the forward proxy, as PEM"},
	"GET rules":          {id: "listRules", summary: "The built-in rules", answer: of[ruleList]()},
	"GET targets":        {id: "listTargets", summary: "Every target, with its trust level and open findings", answer: of[TargetList]()},
	"GET targets/{name}": {id: "getTarget", summary: "One target", answer: of[monitor.Target]()},
	"GET targets/{name}/series": {id: "getSeries", summary: "Requests, errors and latency over time", answer: of[series](),
		query: [][2]string{{"since", aTime + " The default is 1h."}, {"step", "The length of one point; 1m by default."}}},
	"GET targets/{name}/report":   {id: "getReport", summary: "An assessment from traffic and the last scan", answer: of[record.Result](), query: reportQuery},
	"GET targets/{name}/baseline": {id: "getBaseline", summary: "The approved surface, as a baseline file"},
	"GET targets/{name}/drift":    {id: "getDrift", summary: "The changes that await review", answer: of[baseline.Pending]()},
	"POST targets/{name}/approvals": {id: "approve", body: of[ApprovalRequest](), answer: of[baseline.Approved](),
		summary: "Approve named changes, all that are pending, or a baseline ahead of a deploy. 409 if they have changed or were decided since"},
	"POST targets/{name}/rejections": {id: "reject", body: of[DecisionRequest](), answer: of[baseline.Approved](),
		summary: "Reject named changes. 409 if they have changed or were decided since"},
	"POST targets/{name}/reversals": {id: "undo", body: of[DecisionRequest](), answer: of[baseline.Approved](),
		summary: "Take back the latest decision on each named definition, or the latest of all"},
	"POST targets/{name}/discover": {id: "discover", summary: "List the server's surface now", answer: of[active.Surface]()},
	"POST targets/{name}/health":   {id: "checkHealth", summary: "Check now that the server can be used", answer: of[active.Health]()},
	"POST targets/{name}/scans": {id: "startScan", body: of[active.Settings](), answer: of[monitor.Scan](),
		summary: "Start a scan. 403 if it asks for more than the ceiling, 409 if one is running"},
	"GET scans": {id: "listScans", summary: "The last 20 scans of each target, without their results", answer: of[ScanList](),
		query: [][2]string{{"target", "Only this target's."}}},
	"GET scans/{id}":        {id: "getScan", summary: "A scan's progress or result", answer: of[monitor.Scan]()},
	"DELETE scans/{id}":     {id: "cancelScan", summary: "Cancel a scan, and get its partial result", answer: of[monitor.Scan]()},
	"GET scans/{id}/report": {id: "getScanReport", summary: "A scan's result in any format", answer: of[record.Result](), query: reportQuery},
	"POST targets/{name}/replays": {id: "startReplay", body: of[monitor.ReplayRequest](), answer: of[monitor.Replay](),
		summary: "Replay the recording against one of active.candidates. 403 for another or above a ceiling, 409 if a replay is running"},
	"GET replays":             {id: "listReplays", summary: "The last 20 replays without their results, and the configured candidates", answer: of[ReplayList]()},
	"GET replays/{id}":        {id: "getReplay", summary: "A replay's progress or result", answer: of[monitor.Replay]()},
	"DELETE replays/{id}":     {id: "cancelReplay", summary: "Cancel a replay, and get its partial result", answer: of[monitor.Replay]()},
	"GET replays/{id}/report": {id: "getReplayReport", summary: "A replay's result in any format", answer: of[record.Result](), query: reportQuery},
	"GET findings": {id: "listFindings", summary: "Findings, most severe first", answer: of[FindingList](), query: [][2]string{
		{"target", "Only this target's."}, {"rule", "A rule's id, or a family such as drift/*."}, {"subject", "A tool, prompt or resource."},
		{"origin", "live or scan."}, {"severity", "The minimum severity."}, {"state", "open (the default), resolved, expired or all."},
		{"max_severity", "The maximum severity."}, {"waived", "true for only the waived, false for only the others."},
		{"offset", "The next of the page before."}, {"limit", "1,000 by default; 0 is the most, 100,000."},
	}},
	"GET findings/{id}": {id: "getFinding", summary: "One finding, by its id or the start of it", answer: of[record.Finding]()},
	"PUT findings/{id}/waiver": {id: "waive", body: of[WaiverRequest](), answer: of[record.Finding](),
		summary: "Waive a finding. Its expiry is a time, a date, or a span such as 7d. " +
			"409 if it has gained an instance that is not in seen, or another owner has waived it"},
	"GET blocks": {id: "listBlocks", summary: "The tools that operators have blocked", answer: of[BlockList]()},
	"POST blocks": {id: "block", body: of[BlockRequest](), answer: of[monitor.Blocked](),
		summary: "Hide and refuse a tool, and count the recent calls that this would have refused. 404 if it is unknown, 409 if another has blocked it"},
	"DELETE blocks/{tool}": {id: "unblock", summary: "Lift a tool's blocks, and get them. 409 if they have ended already", answer: of[BlockList](),
		query: [][2]string{{"target", "Only its block on this target."}, {"reason", "For the audit log."}}},
	"GET events": {id: "listEvents", summary: "Findings as they opened, gained an instance or closed, oldest first", answer: of[state.EventPage](), query: [][2]string{
		{"target", "Only this target's."}, {"rule", "A rule's id, or a family such as drift/*."}, {"subject", "A tool, prompt or resource."},
		{"origin", "live or scan."}, {"severity", "The minimum severity."},
		{"after", "The next of the page before, or latest."}, {"limit", "How many to read before filtering: 1,000 by default; 0 is the most, 10,000."},
	}},
	"DELETE findings/{id}/waiver": {id: "liftWaiver", summary: "End a waiver now", answer: of[record.Finding](),
		query: [][2]string{{"instances", "Only for the instances with these ids, parted by commas."}}},
	"GET exchanges":    {id: "listExchanges", summary: "Search the recording", answer: of[ExchangeList](), query: searchQuery},
	"GET traffic":      {id: "listTraffic", summary: "Search the recording for rows without bodies, with previews and findings", answer: of[investigate.RowList](), query: anchoredQuery},
	"GET traffic/{id}": {id: "getTraffic", summary: "One exchange with its messages as text, its steps and its findings", answer: of[investigate.Detail]()},
	"GET timeline":     {id: "getTimeline", summary: "One caller's calls across targets. It needs user, around or finding", answer: of[investigate.Timeline](), query: anchoredQuery},
	"GET usage": {id: "getUsage", summary: "Each tool's calls and cost, unused tools, wrong arguments and loops", answer: of[usage.Usage](), query: [][2]string{
		{"target", "Only this target's."}, {"name", "Only this tool's."}, {"user", aUser}, {"since", aZonedTime + " The default is a week before until."},
		{"until", aZonedTime}, {"tz", aZone}, {"step", "The length of one point; by default, one that gives at most 200."},
	}},
	"POST erasures": {id: "erase", summary: "Erase a user's exchanges, or those with a text. Without confirm it only counts them",
		body: of[monitor.ErasureRequest](), answer: of[monitor.Erasure]()},
	"GET exchanges/{id}": {id: "getExchange", summary: "One exchange", answer: of[record.Exchange]()},
}
