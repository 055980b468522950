// Connects a shell tool to shell-contract: `go build -o adapter`, then `shell-contract run -- ./adapter`.
//
// Translate, and never help. A timeout, a kill or a redirect that is added here would hide the tool's bug.
package main

import "time"

// What the tool's documentation says. `shell-contract detect -- ./adapter` shows what it does.
var declares = object{
	"shell":            "sh",
	"streams":          "ordered",
	"tty":              "never",
	"outputLimitBytes": limit,
	"truncation":       "tail",
}

// Add `start`, `read` and `kill` if the tool has jobs, and its teardown to `close`.
func answer(method string, params params) (object, *refusal) {
	switch method {
	case "initialize":
		return object{"protocol": 1, "name": "my-tool", "version": "0.1.0", "declares": declares}, nil
	case "open":
		// This tool keeps nothing between calls, so a session's folder can be its name.
		return object{"session": params.Cwd}, nil
	case "close":
		return object{}, nil
	case "run":
		ran, err := shell(params.Command, params.Session, time.Duration(params.TimeoutMs)*time.Millisecond)
		if err != nil {
			return nil, &refusal{"spawn", err.Error()}
		}
		status := "failed"
		if ran.timedOut {
			status = "timed_out"
		} else if ran.exitCode == 0 {
			status = "done"
		}
		stdout := object{"text": ran.output, "truncated": ran.truncated}
		return object{"status": status, "exitCode": ran.exitCode, "stdout": stdout}, nil
	}
	return nil, &refusal{"unsupported", "this adapter has no `" + method + "`"}
}

func main() {
	serve(answer)
}
