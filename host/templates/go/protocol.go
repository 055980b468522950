// Serves shell-contract's adapter protocol: JSON-RPC on stdin and stdout, one object to a line.
package main

import (
	"encoding/json"
	"log"
	"os"
)

type object = map[string]any

// The parameters of every method. Each request has only some of them.
type params struct {
	Options   map[string]string
	Session   string
	Call      string
	Job       string
	Command   string
	Cwd       string
	Env       map[string]string
	TimeoutMs int64
}

// An error reply. The kind is one of the protocol's: spawn, refused, unknown_job, runner, ...
type refusal struct {
	kind    string
	message string
}

// Each request gets a goroutine, so that a `cancel` can be answered while its `run` goes on.
func serve(answer func(method string, params params) (object, *refusal)) {
	// Whatever the tool prints goes to the log.
	replies := os.Stdout
	os.Stdout = os.Stderr
	requests := json.NewDecoder(os.Stdin)
	for requests.More() {
		var request struct {
			ID     int64
			Method string
			Params params
		}
		if err := requests.Decode(&request); err != nil {
			log.Fatal(err)
		}
		go func() {
			reply := object{"jsonrpc": "2.0", "id": request.ID}
			if result, refused := answer(request.Method, request.Params); refused == nil {
				reply["result"] = result
			} else {
				reply["error"] = object{"code": -32000, "message": refused.message, "data": object{"kind": refused.kind}}
			}
			if err := json.NewEncoder(replies).Encode(reply); err != nil {
				log.Fatal(err)
			}
		}()
	}
}
