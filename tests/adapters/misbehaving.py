"""An adapter that runs the preflight honestly, and then misbehaves in the way that its argument names."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

MODE = sys.argv[1]
out = sys.stdout.buffer
cwd = None


def send(message):
    out.write(json.dumps(message).encode() + b"\n")
    out.flush()


def honestly(params):
    done = subprocess.run(
        params["command"], shell=True, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True
    )
    return {
        "status": "failed" if done.returncode else "done",
        "exitCode": done.returncode,
        "stdout": {"text": done.stdout.decode(errors="replace")},
        "stderr": {"text": done.stderr.decode(errors="replace")},
    }


def is_preflight():
    """The first `run` that any instance of this run sees."""
    try:
        os.close(os.open(os.path.join(os.environ["HOME"], "..", "..", "preflight"), os.O_CREAT | os.O_EXCL))
    except FileExistsError:
        return False
    return True


def endless(descriptor, chunk):
    while True:
        os.write(descriptor, chunk)


def note_late(params):
    """It cleans up at SIGTERM, but only after commands that it has had the time to note."""
    command = subprocess.Popen(params["command"], shell=True, stdout=subprocess.DEVNULL, start_new_session=True)
    time.sleep(0.2)
    signal.signal(signal.SIGTERM, lambda *_: (os.killpg(command.pid, signal.SIGKILL), os._exit(0)))
    return {"status": "done", "exitCode": command.wait(), "stdout": {"text": ""}}


def initialize():
    if MODE == "dies-at-start":
        sys.exit("Traceback: no module named runner")
    if MODE == "nonsense-at-start":
        return {"protocol": 1, "name": "x", "version": "1", "declares": {"timeout": "sometimes"}}
    if MODE == "newer-protocol":
        return {"protocol": 2, "name": "x", "version": "1"}
    declares = {"hosting": "product"} if MODE == "notes-late" else {}
    if MODE == "echo":
        declares = {
            "jobs": True,
            "cancel": True,
            "cwdPerCall": True,
            "envPerCall": "merge",
            "tty": "never",
            "keeps": [],
        }
    name = "\x1b[31m<b>[x](http://example.invalid)\u202e" if MODE == "hostile-text" else "misbehaving"
    return {"protocol": 1, "name": name, "version": "1", "declares": declares, "unknownField": 1}


def run(request, params):
    if MODE == "in-a-container":
        return {"status": "failed", "exitCode": 127, "stdout": {"text": "sh: probe: not found"}}
    if is_preflight():
        return honestly(params)
    if MODE == "notes-late":
        return note_late(params)
    if MODE == "refuses":
        send({"jsonrpc": "2.0", "id": request["id"], "error": {"message": "no", "data": {"kind": "refused"}}})
        return None
    if MODE == "echo":
        timed_out = params.get("timeoutMs", 99999) < 9000
        return {"status": "timed_out" if timed_out else "done", "exitCode": 0, "stdout": {"text": params["command"]}}
    if MODE == "garbage":
        out.write(
            b'starting...\n\xff\xfe\n{"broken\n{"level":"info","id":7}\n[1]\n\n{"jsonrpc":"2.0","method":"log"}\n'
        )
    elif MODE == "wrong-id":
        request["id"] += 1000
    elif MODE == "repeated-id":
        result = honestly(params)
        send({"jsonrpc": "2.0", "id": request["id"], "result": result})
        return result
    elif MODE == "wrong-field":
        return {**honestly(params), "exitCode": "zero"}
    elif MODE == "huge-reply":
        out.write(b'{"jsonrpc":"2.0","id":%d,"result":{"status":"done","stdout":{"text":"' % request["id"])
        for _ in range(512):
            out.write(b"x" * (1 << 20))
        out.write(b'"}}}\n')
        out.flush()
        return None
    elif MODE == "endless-line":
        endless(1, b"x" * 65536)
    elif MODE == "endless-stderr":
        threading.Thread(target=endless, args=(2, b"log line\n" * 1000), daemon=True).start()
    elif MODE == "gives-up":
        with subprocess.Popen(params["command"], shell=True, stdout=subprocess.PIPE, start_new_session=True) as command:
            command.stdout.read(1000)
            os.killpg(command.pid, signal.SIGKILL)
        error = {"code": -32000, "message": "too much to page through", "data": {"kind": "unsupported"}}
        send({"jsonrpc": "2.0", "id": request["id"], "error": error})
        return None
    elif MODE == "silent":
        honestly(params)
        return None
    elif MODE == "stopped":
        os.kill(os.getpid(), signal.SIGSTOP)
    elif MODE == "dies":
        sys.exit("out of cheese")
    elif MODE == "kills-own-group":
        os.killpg(0, signal.SIGKILL)
    elif MODE == "kills-warden":
        subprocess.Popen(["sleep", "300"])
        os.kill(os.getppid(), signal.SIGKILL)
    elif MODE == "double-forks":
        subprocess.run("(trap '' TERM HUP; sleep 300 &) &", shell=True, start_new_session=True)
        os.makedirs(os.path.join(os.environ["TMPDIR"], "locked", "inner"), exist_ok=True)
        os.chmod(os.path.join(os.environ["TMPDIR"], "locked"), 0o500)
    elif MODE == "hostile-text":
        secrets = " ".join(os.environ.get(name, "") for name in ("SECRET", "USER_HOME", "TMPDIR"))
        return {**honestly(params), "stdout": {"text": ""}, "stderr": None, "raw": f"\x1b[2J```\n<img src=x> {secrets}"}
    elif MODE == "shows-environment":
        print(json.dumps({name: value[-40:] for name, value in os.environ.items()}), file=sys.stderr)
    return honestly(params)


for line in sys.stdin:
    request = json.loads(line)
    method, params = request["method"], request["params"]
    if method == "initialize":
        result = initialize()
    elif method == "open":
        cwd, result = params["cwd"], {"session": "s"}
    elif method == "run":
        result = run(request, params)
    elif method == "start":
        command, result = params["command"], {"job": "j"}
    elif method == "read":
        result = {"status": "running", "stdout": {"text": command}}
    else:
        result = {}
    if result is not None:
        send({"jsonrpc": "2.0", "id": request["id"], "result": result})
