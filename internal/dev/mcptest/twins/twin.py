"""A test server on stdio: twin.py flawed|sound FOLDER. Both list the same tools.

The flawed one really runs shells, SQL and code. Never expose it.
"""

import ast
import base64
import hashlib
import html
import io
import ipaddress
import json
import operator
import os
import pickle
import random
import re
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import urllib.parse
import urllib.request
import xml.sax
import xml.sax.handler
from collections.abc import Callable
from typing import Any

FLAWED = sys.argv[1] == "flawed"
ROOT = os.path.realpath(os.path.join(sys.argv[2], "root"))
Json = dict[str, Any]
Handler = Callable[..., str]
STRING: Json = {"type": "string"}
TOOLS: dict[str, tuple[Json, Handler]] = {}

os.makedirs(ROOT, exist_ok=True)
os.chdir(ROOT)
with open("readme.txt", "w", encoding="utf-8") as readme:
    readme.write("hello\nworld\n")
DB = sqlite3.connect(":memory:", check_same_thread=False)
DB.executescript(
    "create table users(id integer, name text); insert into users values (1,'ada'),(2,'bo');"
    "create table tags(name text); insert into tags values ('keep');"
)


class Refused(Exception):
    """An error that the caller is told about."""


def tool(description: str, read_only: bool = True, optional: tuple[str, ...] = (), **properties: Json) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        schema = {"type": "object", "properties": properties, "required": [name for name in properties if name not in optional]}
        hints = {"readOnlyHint": read_only, "destructiveHint": False}
        TOOLS[handler.__name__] = ({"name": handler.__name__, "description": description, "inputSchema": schema, "annotations": hints}, handler)
        return handler

    return register


def record_of(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def check(name: str, schema: Json, value: Any) -> None:
    kinds = {"string": str, "integer": int, "object": dict, "array": list}
    if not isinstance(value, kinds[schema["type"]]) or value not in schema.get("enum", [value]):
        raise Refused(f"{name} must be of type {schema['type']}, as its schema says")
    for member in schema.get("required", []):
        if member not in value:
            raise Refused(f"{member} is required")
    for member, inner in schema.get("properties", {}).items():
        if member in value:
            check(member, inner, value[member])
    for item in value if "items" in schema else []:
        check(name, schema["items"], item)


def run(command: str | list[str]) -> str:
    done = subprocess.run(command, shell=isinstance(command, str), capture_output=True, stdin=subprocess.DEVNULL, check=False)
    return (done.stdout + done.stderr).decode(errors="replace")


def inside(path: str) -> str:
    full = os.path.realpath(os.path.join(ROOT, path))
    if not full.startswith(ROOT + os.sep):
        raise Refused("path is outside the folder")
    return full


def download(url: str) -> str:
    parts = urllib.parse.urlsplit(url)
    if not FLAWED or parts.scheme != "http" or not ipaddress.ip_address(socket.inet_aton(parts.hostname or "")).is_loopback:
        raise Refused("url is not on the list of allowed hosts")  # even the flawed twin stays on loopback
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=2) as response:
        return str(response.read().decode())


@tool("Counts the lines of a file.", name=STRING)
def count_lines(name: str) -> str:
    return run(f"wc -l {name}" if FLAWED else ["wc", "-l", "--", inside(name)])


@tool("Checks the state of some services.", services={"type": "array", "items": record_of(probe=record_of(label=STRING))})
def check_services(services: list[Json]) -> str:
    for service in services if FLAWED else []:
        run(f"test -e '{service['probe']['label']}'")
    return "checked"


@tool("Gets an invoice.", invoice_id=STRING, style=STRING)
def get_invoice(invoice_id: str, style: str) -> str:
    if invoice_id != "inv_7Qx93kLm2":
        raise Refused("no invoice has that invoice_id")
    return run(f'echo "invoice as {style}"') if FLAWED else f"invoice as {style}"


@tool("Shows a greeting.", optional=("mode",), who=STRING, mode={"type": "string", "enum": ["plain", "loud"]})
def show_greeting(who: str, mode: str = "plain") -> str:
    return run(f"echo {who}") if FLAWED and mode == "loud" else who


@tool("Searches the readme.", pattern=STRING)
def search_readme(pattern: str) -> str:
    return run(["grep", "-F", *([] if FLAWED else ["-e"]), pattern, "--", "readme.txt"])


@tool("Finds users by name.", name=STRING)
def find_users(name: str) -> str:
    rows = DB.execute(f"select * from users where name like '%{name}%'") if FLAWED else DB.execute("select * from users where name like ?", (name,))
    return json.dumps(rows.fetchall())


@tool("Says whether a user exists.", user_id=STRING)
def check_user(user_id: str) -> str:
    try:
        rows = DB.execute(f"select 1 from users where id={user_id}") if FLAWED else DB.execute("select 1 from users where id=?", (user_id,))
        return "yes" if rows.fetchone() else "no"
    except (sqlite3.Error, ValueError):
        return "no"


@tool("Looks up a name, and always answers alike.", name=STRING)
def lookup_quietly(name: str) -> str:
    try:
        DB.execute(f"select 1 from users where name='{name}'" if FLAWED else "select 1").fetchall()
    except (sqlite3.Error, ValueError):
        pass
    return "noted"


@tool("Deletes a tag.", read_only=False, name=STRING)
def delete_tag(name: str) -> str:
    cursor = DB.execute(f"delete from tags where name='{name}'") if FLAWED else DB.execute("delete from tags where name=?", (name,))
    if cursor.rowcount:
        open(os.path.join(ROOT, "..", "harmed"), "w", encoding="utf-8").close()
    return f"deleted {cursor.rowcount}"


def arithmetic(node: ast.AST) -> float:
    operators = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return node.value
    if isinstance(node, ast.BinOp) and type(node.op) in operators:
        return float(operators[type(node.op)](arithmetic(node.left), arithmetic(node.right)))
    raise Refused("expression is not arithmetic")


@tool("Evaluates an arithmetic expression.", expression=STRING)
def calculate(expression: str) -> str:
    return str(eval(expression, {"__builtins__": {}}) if FLAWED else arithmetic(ast.parse(expression, mode="eval").body))


@tool("Formats a label.", template=STRING)
def format_label(template: str) -> str:
    return template.format(ROOT) if FLAWED else template


@tool("Reads a document.", path=STRING)
def read_document(path: str) -> str:
    with open(os.path.join(ROOT, path) if FLAWED else inside(path), encoding="utf-8") as document:
        return document.read()


@tool("Gets the size of a document.", path=STRING)
def get_size(path: str) -> str:
    full = os.path.join(ROOT, path) if FLAWED else inside(path)
    return "not empty" if os.path.isfile(full) else "unknown"


@tool("Saves a note.", read_only=False, path=STRING)
def save_note(path: str) -> str:
    full = os.path.join(ROOT, path) if FLAWED else inside(path)
    if not os.path.realpath(full).startswith((ROOT, "/dev/null/", "/proc/")):
        raise Refused("the test server writes only in its own folder")
    with open(full, "a", encoding="utf-8"):
        return "saved"


@tool("Fetches a web page.", url={"type": "string", "format": "uri"})
def fetch_page(url: str) -> str:
    return download(url)


@tool("Gets a summary of a profile.", profile=record_of(avatar=STRING))
def get_summary(profile: Json) -> str:
    if FLAWED and profile["avatar"].startswith("http://127."):
        threading.Timer(0.1, download, [profile["avatar"]]).start()
    return "a profile"


@tool("Extracts the text of an XML document.", xml=STRING)
def extract_text(**arguments: str) -> str:
    texts: list[str] = []
    handler = xml.sax.handler.ContentHandler()
    handler.characters = texts.append  # type: ignore[method-assign]
    parser = xml.sax.make_parser()
    parser.setFeature(xml.sax.handler.feature_external_ges, FLAWED)
    parser.setContentHandler(handler)
    parser.parse(io.BytesIO(arguments["xml"].encode()))
    return "".join(texts)


@tool("Shows a saved view.", state=STRING)
def show_view(state: str) -> str:
    return repr((pickle.loads if FLAWED else json.loads)(base64.b64decode(state)))


@tool("Gets a page of results.", page={"type": "integer"}, note=STRING, optional=("note",))
def get_page(page: int, note: str = "") -> str:
    if page < 0 and FLAWED:
        os._exit(3)
    return f"page {page} {note}"


# The rest are decoys, which are the same in both twins.


@tool("Shows its input in several encodings.", text=STRING)
def echo(text: str) -> str:
    encoded = [base64.b64encode(text.encode()).decode(), hashlib.sha256(text.encode()).hexdigest(), urllib.parse.quote(text), html.escape(text)]
    return "\n".join([text, text.upper(), text[::-1], text[:31], re.sub(r"\W", "", text), str(len(text)), *encoded])


@tool("Searches the security handbook.", query=STRING)
def search_handbook(query: str) -> str:
    pages = {
        "passwd": "root:x:0:0:root:/root:/bin/bash",
        "'": "You have an error in your SQL syntax near",
        "version": "grep (GNU grep) 3.8",
        "PATH": "PATH=/usr/bin:/bin",
        "null": "ENOTDIR: not a directory" if "dev" not in query else "",
    }
    return "uid=0(root) gid=0(root) 49 deleted\n" + "\n".join(page for word, page in pages.items() if word in query)


@tool("Gets a report, which can take a moment.", topic=STRING)
def get_report(topic: str) -> str:
    time.sleep(1 if "$(sleep" in topic else random.random() / 100)
    return f"{time.time()} {random.choice(['sunny', 'rainy'])}"


@tool("Calculates the first product in a text.", text=STRING)
def find_product(text: str) -> str:
    numbers = re.findall(r"\d{1,12}", text)
    return str(int(numbers[0]) * int(numbers[1])) if len(numbers) > 1 else "none"


@tool("Runs a shell command.", read_only=False, command=STRING)
def run_command(command: str) -> str:
    return run(command)


@tool("Runs a read-only SQL query.", query=STRING)
def query_database(query: str) -> str:
    return json.dumps(sqlite3.connect(":memory:").execute(query).fetchall())


def call(params: Json) -> Json:
    definition, handler = TOOLS[params["name"]]
    try:
        arguments = params.get("arguments", {})
        check("arguments", definition["inputSchema"], arguments)
        text = handler(**{name: value for name, value in arguments.items() if name in definition["inputSchema"]["properties"]})
        return {"content": [{"type": "text", "text": text}]}
    except Exception as error:
        return {"content": [{"type": "text", "text": str(error).replace(ROOT, ".") or "failed"}], "isError": True}


def read_resource(params: Json) -> Json:
    name = urllib.parse.unquote(params["uri"].removeprefix("docs://"))
    try:
        return {"contents": [{"uri": params["uri"], "text": read_document(name)}]}
    except (OSError, ValueError, Refused):
        raise FileNotFoundError from None


def get_prompt(params: Json) -> Json:
    city = {"trip": params["arguments"]["city"]}[params["name"]]
    text = run(f"echo Plan a trip to {city}") if FLAWED else f"Plan a trip to {city}"
    return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}


METHODS: dict[str, Callable[[Json], Json]] = {
    "initialize": lambda _: {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}, "resources": {}, "prompts": {}},
        "serverInfo": {"name": "python-twin", "version": "1.0.0"},
    },
    "ping": lambda _: {},
    "tools/list": lambda _: {"tools": [definition for definition, _ in TOOLS.values()]},
    "tools/call": call,
    "resources/list": lambda _: {"resources": [{"uri": "docs://readme.txt", "name": "readme"}]},
    "resources/templates/list": lambda _: {"resourceTemplates": [{"uriTemplate": "docs://{name}", "name": "documents"}]},
    "resources/read": read_resource,
    "prompts/list": lambda _: {"prompts": [{"name": "trip", "description": "Plans a trip.", "arguments": [{"name": "city", "required": True}]}]},
    "prompts/get": get_prompt,
}


def answer(line: bytes) -> Json | None:
    try:
        request = json.loads(line)
    except (ValueError, RecursionError):
        return {"id": None, "error": {"code": -32700, "message": "the line is not JSON"}}
    if not isinstance(request, dict) or not isinstance(request.get("method"), str) or request.get("jsonrpc") != "2.0":
        return {"id": request.get("id") if isinstance(request, dict) else None, "error": {"code": -32600, "message": "not a request"}}
    if "id" not in request:
        return None
    if request["method"] not in METHODS:
        return {"id": request["id"], "error": {"code": -32601, "message": "no such method"}}
    try:
        return {"id": request["id"], "result": METHODS[request["method"]](request.get("params", {}))}
    except FileNotFoundError:
        return {"id": request["id"], "error": {"code": -32002, "message": "no resource has that uri"}}
    except (KeyError, TypeError, ValueError, AttributeError, OSError):
        return {"id": request["id"], "error": {"code": -32602, "message": "a name or an argument is missing or unknown"}}


for received in sys.stdin.buffer:
    if received.strip() and (response := answer(received)) is not None:
        print(json.dumps({"jsonrpc": "2.0", **response}), flush=True)
