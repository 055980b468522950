// Connects a shell tool to shell-contract: `shell-contract run -- node adapter.mjs`.
//
// Translate, and never help. A timeout, a kill or a redirect that is added here would hide the tool's bug.

import { Refusal, ended, serve } from "./shell_contract.mjs";
import { LIMIT, SHELL, shell } from "./tool.mjs";

// What the tool's documentation says. `shell-contract detect -- node adapter.mjs` shows what it does.
const declares = {
  shell: SHELL,
  cwdPerCall: false,
  streams: "separate",
  tty: "never",
  outputLimitBytes: LIMIT,
  truncation: "tail",
};

serve(async () => ({
  identity: { name: "my-tool", version: "0.1.0", declares },
  // Add `start`, `read` and `kill` if the tool has jobs, and `close` if it has a teardown.
  open: ({ cwd }) => ({
    async run({ command, timeoutMs }) {
      const result = await shell(command, { timeoutMs, cwd }).catch((error) => {
        throw new Refusal("runner", String(error));
      });
      const status = result.timedOut ? { status: "timed_out" } : ended(result.exitCode, result.signal);
      return { ...status, stdout: { text: result.stdout }, stderr: { text: result.stderr } };
    },
  }),
}));
