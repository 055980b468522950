"""An MCP server with tools for jobs, which marks no result as an error.

Its argument is its reply to an unknown id. With `terse` after that, it cuts a job's output, and later reads are empty.
"""

import json
import subprocess
import sys
import tempfile

SCHEMAS = {
    "shell": {"command": {"type": "string"}, "background": {"type": "boolean"}},
    "job_output": {"job_id": {"type": "string"}},
    "job_kill": {"job_id": {"type": "string"}},
}
NOTHING_NEW, JOB_LIMIT = ("", 20_000) if sys.argv[2:] == ["terse"] else ("(There is nothing new.)", sys.maxsize)
jobs, told = {}, set()


def result_of(process, log, limit=sys.maxsize):
    output = log.read().decode(errors="replace")
    shown = output[:limit] + "\n[truncated]" * (len(output) > limit)
    return json.dumps({"stdout": shown, "exit_code": process.returncode})


def shell(command, background=False):
    log = tempfile.NamedTemporaryFile("rb")  # noqa: SIM115
    with open(log.name, "wb") as output:
        process = subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    if background:
        jobs[str(process.pid)] = process, log
        return json.dumps({"job_id": str(process.pid), "status": "running"})
    process.wait()
    return result_of(process, log)


def job_output(job_id):
    if job_id in told:
        return json.dumps({"stdout": NOTHING_NEW, "exit_code": jobs[job_id][0].returncode})
    if job_id not in jobs:
        return sys.argv[1]
    told.add(job_id)
    jobs[job_id][0].wait()
    return result_of(*jobs[job_id], JOB_LIMIT)


def job_kill(job_id):
    if job_id in jobs:
        jobs[job_id][0].kill()
    return job_output(job_id)


METHODS = {
    "initialize": lambda _: {"protocolVersion": "2025-03-26", "capabilities": {}, "serverInfo": {"name": "jobs"}},
    "tools/list": lambda _: {
        "tools": [{"name": name, "inputSchema": {"properties": it}} for name, it in SCHEMAS.items()]
    },
    "tools/call": lambda call: {"content": [{"type": "text", "text": globals()[call["name"]](**call["arguments"])}]},
}
for request in map(json.loads, sys.stdin):
    if request["method"] in METHODS:
        result = METHODS[request["method"]](request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
