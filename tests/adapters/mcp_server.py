"""An MCP server with a real shell tool, which uses the corners of the protocol that the pinned servers do not."""

import json
import os
import signal
import struct
import subprocess
import sys

MODE = sys.argv[1] if len(sys.argv) > 1 else ""
PROPERTIES = {"cmd": {"type": "string"}, "timeoutMs": {"type": "integer"}, "workingDir": {"type": ["string", "null"]}}
PAGES = {
    None: {"tools": [{"name": "run_query", "inputSchema": {"properties": {"sql": {}}}}], "nextCursor": "more"},
    "more": {"tools": [{"name": "runShell", "inputSchema": {"properties": PROPERTIES, "required": ["cmd"]}}]},
}


def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(arguments):
    for method, answered_with in [("ping", "result"), ("roots/list", "error")]:
        send({"id": method, "method": method})
        assert answered_with in json.loads(sys.stdin.readline())
    print("a line that is not JSON", flush=True)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    if MODE == "inherits-stdin":
        del pipes["stdin"]
    if MODE == "narrow-timer":
        struct.pack("i", arguments["timeoutMs"])
    shell = subprocess.Popen(arguments["cmd"], shell=True, cwd=arguments["workingDir"], start_new_session=True, **pipes)
    try:
        output, timed_out = shell.communicate(timeout=arguments["timeoutMs"] / 1000), False
    except subprocess.TimeoutExpired:
        os.killpg(shell.pid, signal.SIGKILL)
        output, timed_out = shell.communicate(), True
    fields = {"stdout": output[0], "stderr": output[1], "exit_code": shell.returncode, "timedOut": timed_out}
    return {"stuff": 1} if MODE == "garbled" else {"content": [], "structuredContent": fields}


for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        revision = "2099-01-01" if MODE == "future" else "2025-03-26"
        result = {"protocolVersion": revision, "capabilities": {}, "serverInfo": {"name": "corners", "version": "1"}}
    elif request["method"] == "tools/list":
        result = PAGES[request["params"].get("cursor")]
    elif request["method"] == "tools/call":
        result = call(request["params"]["arguments"])
    else:
        continue
    send({"id": request["id"], "result": result})
