// What the pages read of the API. docs/openapi.yaml has the rest.
type Severity = "info" | "low" | "medium" | "high" | "critical";
type Calls = "none" | "read-only" | "all";
type Child = Node | string | number | false | null | undefined | Child[];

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
interface FindingList { findings: Finding[]; total: number; next?: number }
interface MessageInfo { size: number; omitted?: string; text?: string; base64?: string }
interface Exchange {
  id: number; time: string; duration_ms: number; target: string; replica?: string; origin: string;
  transport?: string; revision?: string; session?: string; operation?: string; from?: string; probe?: string;
  method: string; name: string; outcome: string; error?: string; standing?: boolean;
  request: unknown; response: unknown; request_info?: MessageInfo; response_info?: MessageInfo;
  http?: { method: string; path: string; status?: number };
}
interface ExchangeList { exchanges: Exchange[]; more: boolean; next: number; latest: number }
interface Change { kind: string; class: string; severity: Severity; path: string; before: string; after: string; summary: string }
interface Decision {
  kind: string; name: string; digest: string; state: string; time: string; actor?: string; reason?: string; allows_poison?: boolean;
}
interface DriftItem {
  kind: string; name: string; class: string; severity: Severity; changes: Change[];
  before: unknown; after: unknown; reverted?: boolean; seen?: string; digest: string; seen_by?: string[];
  decision?: Decision; poison?: string; usage?: { calls: number; callers: number; more?: boolean };
  offer?: { patterns?: { path: string; text: string }[]; ignore: string[] };
}
interface Drift { version: string; rollout_ends?: string; items: DriftItem[]; decisions?: Decision[] }
interface Result {
  verdict: string; standing?: string; outages?: string[]; findings: Finding[];
  trust?: {
    level: string; label: string; caps: { level: string; reason: string; raise: string }[];
    dimensions: { title: string; score: number | null }[];
  };
  coverage?: { tools: { name: string; status: string; reason: string; calls: number }[] };
}
interface Scan {
  id: string; target: string; status: string; started: string; finished?: string; error?: string; partial?: string;
  dry_run?: boolean; result?: Result; progress?: { family: string; done: number; requests: number; findings: number };
}
interface AuditPage {
  entries: { time: string; actor: string; action: string; target?: string; subject?: string; detail?: string }[];
  next?: number;
}

/** One showing of a page. Its signal fires when the user goes elsewhere. */
interface Visit { id: string; query: URLSearchParams; signal: AbortSignal; reload(): void }
type Page = (visit: Visit) => Promise<Child>;

interface JSON { rawJSON?(text: string): unknown }
