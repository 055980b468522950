"""A correct tool that wraps its results in every way that it can, and turns some commands down."""

import subprocess


def shell(command, timeout):
    if "mkdir" in command:
        return "This command is not allowed here."
    done = subprocess.run(
        ["bash", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=float(timeout),
    )
    output = done.stdout.decode().removesuffix("\n").replace("\n", "\r\n")
    if len(output) > 350:
        output = output[:350] + "\n[the rest is cut]"
    return f"Command: {command}\n<output>{output}</output>\nExit code: {done.returncode}"
