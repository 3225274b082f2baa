// What the pages read of the API. docs/openapi.yaml has the rest.
type Severity = "info" | "low" | "medium" | "high" | "critical";
type Calls = "none" | "read-only" | "all";

interface Target {
  name: string; address?: string; up?: boolean; trust_level?: string;
  state: "unknown" | "up" | "failing" | "down"; enforced: boolean; hidden_tools?: number; blocked_tools?: string[];
  failing_tools?: { name: string; symptom: string; since?: string; calls: number; failures: number }[];
  loss?: { exchanges: number; unjudged: number; unrecorded: number };
  canaries?: { tool: string; state: string; reason?: string }[];
  findings: Partial<Record<Severity, number>>; waived: number;
  ceiling?: { calls: Calls; tools?: string[] }; running_scan?: string; last_scan?: string;
}
interface Point { time: string; calls: number; errors: number; p95_ms: number }
interface Finding {
  id: string; rule: string; target: string; origin: string; kind: string; subject: string;
  severity: Severity; confidence: string; level?: string; fault: string; state?: string;
  message: string; evidence: string; remediation: string; pointer?: string; clause?: string; reproduce?: string;
  count: number; first_seen?: string; last_seen?: string; waiver?: Waiver;
  instances?: Instance[]; instances_omitted?: number;
}
interface Waiver { owner: string; reason: string; expires: string; all_instances?: boolean }
interface Flow { destination: FlowStep; data?: FlowStep; call: FlowStep }
interface FlowStep { target: string; name: string; exchange?: number; time?: string }
interface Instance {
  flow?: Flow;
  id: string; content: string; severity: Severity; exchange?: number; caller?: string;
  state?: string; count: number; first_seen?: string; waiver?: Waiver;
}
interface ToolBlock { tool: string; target?: string; actor: string; reason: string; time: string; expires?: string }
interface Blocked { recent_calls: number; targets: string[]; at_least?: boolean; unknown?: boolean }
interface FindingList { findings: Finding[]; total: number; next?: number; overflows?: Overflow[] }
interface Overflow { rule: string; target: string; severity: Severity; count: number }
interface Row {
  id: number; time: string; duration_ms: number; target: string; replica?: string; origin: string; transport?: string; from?: string;
  method: string; name: string; outcome: string; failed: boolean; error?: string; standing?: boolean; status?: number; http?: string;
  session?: string; operation?: string; caller: string; user?: string; client?: string; client_version?: string; trace_id?: string; request_id?: string;
  arguments?: string; result?: string; response_bytes: number;
  findings?: { id: string; rule: string; severity: Severity }[]; steps?: Row[];
  /** Set by the live tail, where it has left out exchanges. */
  skippedBefore?: boolean;
}
/** A page of the traffic, with rows, or of a timeline, with calls. */
interface RowPage {
  rows?: Row[]; calls?: Row[]; more: boolean; next: number; latest: number; searched: number;
  anchor?: number; newer?: boolean; caller?: string; user?: string;
}
interface MessageBody { text?: string; base64?: string; size: number; omitted?: string }
interface Header { name: string; value: string }
interface Detail {
  row: Row; request: MessageBody | null; response: MessageBody | null; revision?: string; related: Row[];
  http?: { method: string; path: string; status?: number; request_headers?: Header[]; response_headers?: Header[] };
}
interface ToolUsage {
  target: string; name: string; calls: number; errors: number; users: number; failures?: Record<string, number>;
  p50_ms: number; p95_ms: number; result_bytes: number; result_tokens: number; definition_tokens: number;
}
interface Usage {
  calls: number; users: number; result_tokens: number; tools: ToolUsage[];
  targets: { target: string; listings: number; tools: number; unused_tools: number; listing_tokens: number; unused_tokens: number }[];
  arguments: { target: string; tool: string; argument: string; problem: string; count: number; sampled: number; example: number }[];
  loops: { target: string; tool: string; caller: string; count: number; outcome: string; first: string; last: string; exchange: number; result_tokens: number }[];
  loops_omitted?: number; series: (Point & { result_tokens: number })[];
}
interface Change { kind: string; class: string; severity: Severity; path: string; before: string; after: string; summary: string }
interface Decision {
  kind: string; name: string; digest: string; state: string; time: string; actor?: string; reason?: string; allows_poison?: boolean;
}
interface DriftItem {
  kind: string; name: string; class: string; severity: Severity; changes: Change[];
  /** The item token by token, which the page adds. */
  recorded?: JSONNode;
  reverted?: boolean; seen?: string; digest: string; seen_by?: string[];
  decision?: Decision; poison?: string; usage?: { calls: number; callers: number; broken?: number; broken_callers?: number; more?: boolean };
  offer?: { patterns?: { path: string; text: string }[]; ignore: string[] };
}
interface Drift { version: string; rollout_ends?: string; items: DriftItem[]; decisions?: Decision[] }
interface Result {
  verdict: string; standing?: string; outages?: string[]; blockers?: string[]; findings: Finding[];
  probing?: {
    calls: Calls; families: string[]; requests: number; plan?: { probe: string; method: string; name?: string; params?: string }[];
    left_behind?: { tool: string; count: number; names?: string[]; reason: string }[];
  };
  trust?: {
    level: string; label: string; caps: { level: string; reason: string; raise: string }[];
    dimensions: { title: string; score: number | null }[];
  };
  coverage?: { tools: { name: string; status: string; reason: string; calls: number }[] };
}
interface Scan {
  id: string; target: string; status: string; started: string; finished?: string; error?: string; partial?: string;
  actor?: string; profile?: string; calls?: Calls; findings?: number; worst?: Severity;
  dry_run?: boolean; result?: Result; progress?: { family: string; done: number; requests: number; findings: number };
}
interface AuditEntry { time: string; actor: string; action: string; target?: string; subject?: string; detail?: string; what?: string; reason?: string }
interface AuditPage { entries: AuditEntry[]; next?: number }
interface Account { name: string; role: "viewer" | "operator"; via: string }

// The pages' own types.
type Child = Node | string | number | false | null | undefined | Child[];
type Query = Record<string, string | number | undefined>;

/** A value as it was written. An object or array has its opening bracket as the token, and a key has its quotes. */
interface JSONNode { token: string; members?: { key?: string; value: JSONNode }[] }
interface TargetView { target: Target; points: Point[]; open: FindingList; changed: number; blockedCalls: number; moreBlocked: boolean }
/** What a search has found so far, newest first, and the rows that are open. */
interface Listing extends RowPage { rows: Row[]; opened: Map<number, Detail>; begun: boolean }
/** What a history entry keeps, in memory only, for a return to it. */
interface Memory { scroll?: number; focus?: string; text?: string; listing?: Listing }
/** One showing of a page. Its signal fires when the user goes elsewhere. */
interface Visit { id: string; query: URLSearchParams; signal: AbortSignal; memory: Memory; reload(): void }
type Page = (visit: Visit) => Promise<Child>;
