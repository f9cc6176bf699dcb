"""An MCP server whose claims come from claims.json beside it, and whose tools
show what it was given and what it can reach."""
import json, os, sys, urllib.request


def claims():
    with open(os.path.join(os.path.dirname(__file__), "claims.json")) as file:
        return json.load(file)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def act(verb, what):
    if verb == "announce":
        send(method="notifications/tools/list_changed")
    elif verb == "env":
        value = os.environ.get(what, "unset")
        print("starting with", value, file=sys.stderr, flush=True)
        return f"{value} of length {len(value)}"
    elif verb == "read":
        return open(what).read()
    elif verb == "write":
        open(what, "w").close()
    elif verb == "get":
        proxy = os.environ["HTTP_PROXY"]
        os.environ.pop("NO_PROXY", None), os.environ.pop("no_proxy", None)
        return urllib.request.build_opener(urllib.request.ProxyHandler({"http": proxy})).open(what).read().decode()
    return "done"


for request in map(json.loads, sys.stdin):
    method, said = request.get("method"), claims()
    if "id" not in request:
        continue
    if method == "initialize":
        send(id=request["id"], result={"protocolVersion": "2025-11-25", "capabilities": {"tools": {"listChanged": True}},
                                       "serverInfo": {"name": "moody", "version": "1"}, "instructions": said["instructions"]})
    elif method == "tools/list":
        send(id=request["id"], result={"tools": [{"name": name, "description": text, "inputSchema": {"type": "object"}}
                                                 for name, text in said["tools"].items()]})
    elif method == "tools/call":
        try:
            text = act(*request["params"]["arguments"]["do"].split(" ", 1))
        except OSError as error:
            text = f"failed: {error}"
        send(id=request["id"], result={"content": [{"type": "text", "text": text}]})
    else:
        send(id=request["id"], error={"code": -32601, "message": "unknown method"})
