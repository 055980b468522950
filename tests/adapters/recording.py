"""Declares the dialect that it is given, and logs every string that reaches it or that a probe prints.

It evaluates no shell text: it finds each probe's line in the command, and starts the probe itself.
"""

import json
import os
import re
import subprocess
import sys

dialect, log = sys.argv[1:]
DECLARES = {
    "shell": dialect,
    "jobs": True,
    "input": True,
    "cwdPerCall": True,
    "envPerSession": True,
    "envPerCall": "merge",
    "parallel": True,
}


def record(*strings):
    with open(log, "a") as file:
        file.write("".join(json.dumps(string) + "\n" for string in strings))


def launch(params):
    text = params.get("command") or " ".join(params["argv"])
    record(text, params.get("cwd", ""), *params.get("env", {}), *params.get("env", {}).values())
    printed = ""
    for line in re.findall(re.escape(os.path.dirname(probe)) + r"/sc\w{10}/sc\w{10}", text):
        if os.path.exists(line + ".up"):
            done = subprocess.run([probe, "__probe", line], stdin=subprocess.DEVNULL, capture_output=True)
            printed = done.stdout.decode(errors="replace")
            record(printed, done.stderr.decode(errors="replace"))
    for _, folders, files in os.walk(os.path.dirname(cwd)):
        record(*folders, *files)
    return {"job": "j", "status": "done", "stdout": {"text": printed}}


for line in sys.stdin:
    request = json.loads(line)
    method, params = request["method"], request["params"]
    result = {"status": "done", "stdout": {"text": ""}}
    if method == "initialize":
        probe = params["probe"]
        result = {"protocol": 1, "name": "recording", "version": "1", "declares": DECLARES}
    elif method == "open":
        cwd, result = params["cwd"], {"session": "s"}
        record(cwd, *params.get("env", {}), *params.get("env", {}).values())
    elif method in ("run", "start"):
        result = launch(params)
    elif method == "write":
        record(params["text"])
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
