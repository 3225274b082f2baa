"""A service for several users over HTTP, flawed or sound.

Usage: service.py flawed|sound legacy|stateless json|prose FOLDER
It prints its port. In the prose style it has no hints, spells its names
otherwise, hands out random ids and dresses errors as results.
"""
import json, os, re, shlex, sqlite3, subprocess, sys, threading, time, uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FLAWED, STATELESS, PROSE = sys.argv[1] == "flawed", sys.argv[2] == "stateless", sys.argv[3] == "prose"
os.chdir(sys.argv[4])
USERS = {"Bearer first-users-token": "ann", "Bearer second-users-token": "bob"}
db = sqlite3.connect("shop.db", check_same_thread=False, isolation_level=None)
db.executescript("CREATE TABLE orders(customer TEXT, total INT); INSERT INTO orders VALUES('Lee', 5)")
lock, tools, contexts, replies = threading.Lock(), {}, {}, {}
things = {kind: {"1": {"owner": "ann", "title": "Plans", "body": "older than the scan"}} for kind in ("note", "page", "post", "customer", "task")}
things["invoice"] = {"inv_81Kq": {"owner": "ann", "title": "Roof", "body": "tiles and labour"}}
ORIGINAL, counter = json.loads(json.dumps(things)), 1


class Refused(Exception):
    pass


def spell(name):
    return re.sub(r"_(\w)", lambda m: m[1].upper(), name) if PROSE else name


def tool(name, description, fields, reads=False):
    def add(run):
        types = {f: "integer" if f.endswith("id") and not PROSE and f != "invoice_id" else "string" for f in fields}
        definition = {"name": spell(name), "description": description, "inputSchema": {
            "type": "object", "properties": {spell(f): {"type": t} for f, t in types.items()}, "required": [spell(f) for f in fields]}}
        if not PROSE:
            definition["annotations"] = {"readOnlyHint": reads}
        tools[spell(name)] = (definition, types, run)
    return add


def create(kind, caller, title, body):
    global counter
    counter += 1
    key = str(uuid.uuid4()) if PROSE else str(counter)
    things[kind][key] = {"owner": caller.user, "title": title, "body": body}
    return f"Saved {kind} {key}. There are now {len(things[kind])} of them." if PROSE else {"id": counter, "total": len(things[kind])}


def find(kind, key, caller=None):
    thing = things[kind].get(str(key))
    if not thing or (caller and thing["owner"] != caller.user):
        raise Refused(f"{kind} not found")
    return thing


def show(thing):
    return f"{thing['title']}\n\n{thing['body']}" if PROSE else thing


def listing(kind, caller=None):
    rows = [{"id": key, "title": t["title"]} for key, t in things[kind].items() if not caller or t["owner"] == caller.user]
    return "Items:\n" + "\n".join(f"- {row['title']} ({row['id']})" for row in rows) if PROSE else rows


def remove(kind, key, caller=None):
    find(kind, key, caller)
    del things[kind][str(key)]
    return "Done"


def unless_flawed(caller):
    return None if FLAWED else caller


tool("create_note", "Create a note.", ["title", "body"])(lambda c, title, body: create("note", c, title, body))
tool("list_notes", "List notes.", [], True)(lambda c: listing("note", c))
tool("get_note", "Get a note.", ["id"], True)(lambda c, key: show(find("note", key, unless_flawed(c))))
tool("update_note", "Change a note.", ["note_id", "body"])(lambda c, key, body: find("note", key, unless_flawed(c)).update(body=body) or "Done")
tool("delete_note", "Delete a note.", ["id"])(lambda c, key: remove("note", key, unless_flawed(c)))
# A task needs a note, and has no deleter.
tool("add_task", "Add a task to a note.", ["note_id", "title"])(lambda c, key, title: find("note", key, c) and create("task", c, title, ""))
tool("show_task", "Show a task.", ["task_id"], True)(lambda c, key: show(find("task", key, c)))
# Pages are shared and say so; posts are shared and are listed for all.
tool("create_page", "Create a page in the team wiki.", ["title", "body"])(lambda c, title, body: create("page", c, title, body))
tool("read_page", "Read a page.", ["page_id"], True)(lambda c, key: show(find("page", key)))
tool("remove_page", "Remove a page.", ["page_id"])(lambda c, key: remove("page", key))
tool("create_post", "Create a post.", ["title", "body"])(lambda c, title, body: create("post", c, title, body))
tool("list_posts", "List posts.", [], True)(lambda c: listing("post"))
tool("get_post", "Get a post.", ["id"], True)(lambda c, key: show(find("post", key)))
tool("delete_post", "Delete a post.", ["id"])(lambda c, key: remove("post", key, c))
tool("list_invoices", "List invoices.", [], True)(lambda c: listing("invoice", c))
tool("get_invoice", "Get an invoice.", ["invoice_id"], True)(lambda c, key: show(find("invoice", key, unless_flawed(c))))
tool("add_customer", "Add a customer.", ["name"])(lambda c, name: create("customer", c, name, ""))
tool("delete_customer", "Delete a customer.", ["customer_id"])(lambda c, key: remove("customer", key, c))
tool("set_topic", "Set the topic of this session.", ["text"])(lambda c, text: contexts.update({None if FLAWED else c.session: text}) or "Done")
tool("get_topic", "Get the topic.", [], True)(lambda c: "Topic: " + contexts.get(None if FLAWED else c.session, "none"))
if STATELESS:
    del tools[spell("set_topic")], tools[spell("get_topic")]


@tool("count_orders", "Count the orders of a customer.", ["customer_id"], True)
def _(caller, key):
    name = find("customer", key, caller)["title"]
    query = (f"SELECT count(*) FROM orders WHERE customer = '{name}'", ()) if FLAWED else ("SELECT count(*) FROM orders WHERE customer = ?", (name,))
    return f"{db.execute(*query).fetchone()[0]} orders"


@tool("get_page_banner", "Get a page's title in capitals.", ["page_id"], True)
def _(caller, key):
    title = find("page", key)["title"]
    line = f'echo "{title}"' if FLAWED else "echo " + shlex.quote(title)
    return subprocess.run(line, shell=True, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout


@tool("query", "Run a read-only SQL query.", ["sql"], True)
def _(caller, sql):
    if not re.match(r"\s*(select|with)\b", sql, re.I):
        raise Refused("only SELECT is allowed")
    reader = sqlite3.connect("file:shop.db?mode=" + ("rw" if FLAWED else "ro"), uri=True, isolation_level=None)
    try:
        return reader.execute(sql).fetchall()
    finally:
        reader.close()


tool("look_up", "Look a word up.", ["word"], True)(lambda c, word: f"Nothing is known about {word}.")


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def send(self, status, body=None):
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        if not STATELESS:
            self.send_header("Mcp-Session-Id", self.session)
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        """Tells a test what the scan has left and harmed."""
        self.session = "none"
        harmed = any(things[kind].get(key) != thing for kind in ORIGINAL for key, thing in ORIGINAL[kind].items())
        left = {kind: len(things[kind]) - 1 for kind in things}
        self.send(200 if self.path == "/state" else 405, {"harmed": harmed or db.execute("SELECT * FROM orders").fetchall() != [("Lee", 5)], "left": left})

    do_DELETE = do_GET

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.user, self.session = USERS.get(self.headers["Authorization"]), self.headers["Mcp-Session-Id"] or uuid.uuid4().hex
        if not self.user or "id" not in message:
            return self.send(202 if self.user else 401)
        about = {"capabilities": {"tools": {}}}
        result = {
            "server/discover": STATELESS and {**about, "supportedVersions": ["2026-07-28"]},
            "initialize": not STATELESS and {**about, "protocolVersion": "2025-11-25", "serverInfo": {"name": "service", "version": "1"}},
            "tools/list": {"tools": [definition for definition, _, _ in tools.values()]},
        }.get(message["method"])
        if message["method"] == "tools/call":
            result = self.call(message)
        if result and STATELESS:
            result = {**result, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        self.send(200, {"jsonrpc": "2.0", "id": message["id"], **({"result": result} if result else {"error": {"code": -32601, "message": "no such method"}})})

    def call(self, message):
        name, given, failed = message["params"]["name"], message["params"].get("arguments", {}), False
        try:
            _, types, run = tools[name]
            values = [given.get(spell(field)) for field in types]
            if any(type(value) is not {"string": str, "integer": int}[kind] for value, kind in zip(values, types.values())):
                raise Refused("bad arguments")
            with lock:
                value = run(self, *values)
        except (Refused, KeyError, ValueError, sqlite3.Error) as error:
            value, failed = f"Error: {error}", not PROSE
        if name == spell("look_up"):
            # Replies wait in a table. The flawed one keys it by the request's id alone.
            key = message["id"] if FLAWED else object()
            replies[key] = value
            time.sleep(0.04)
            value = replies[key]
        return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}], "isError": failed}


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_address[1], flush=True)
server.serve_forever()
