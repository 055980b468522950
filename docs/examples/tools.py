import subprocess


def shell(command: str, timeout: float = 120) -> str:
    try:
        done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return "The command timed out."
    return f"{done.stdout}{done.stderr}\nExit code: {done.returncode}"
