"""A shell tool with no timeout, on the official Python SDK for MCP. With an argument, it ignores a cancel."""

import asyncio
import os
import signal
import subprocess
import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("python-sdk")


@server.tool()
async def shell(command: str) -> str:
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = await asyncio.create_subprocess_shell(command, start_new_session=True, **pipes)
    try:
        output, _ = await process.communicate()
    except asyncio.CancelledError:
        if not sys.argv[1:]:
            os.killpg(process.pid, signal.SIGKILL)
        raise
    return f"{output.decode(errors='replace')}\nExit code: {process.returncode}"


server.run()
