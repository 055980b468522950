// A pack of fixtures for shell-contract.
package main

import (
	events "pack/bindings/shell_contract_suite_events"
	probes "pack/bindings/shell_contract_suite_probes"
	runner "pack/bindings/shell_contract_suite_runner"
	scratch "pack/bindings/shell_contract_suite_scratch"
	script "pack/bindings/shell_contract_suite_script"
	_ "pack/bindings/wit_exports"
	sdk "pack/sdk/export_shell_contract_suite_fixtures"
)

func parentAndChild(uint32) {
	child := probes.NewProbe("child")
	probes.AddStep(child, probes.MakeStepGate())
	parent := probes.NewProbe("parent")
	probes.AddStep(parent, probes.MakeStepSpawn(probes.Spawn{Child: child, KeepsStdout: true, KeepsStderr: true}))
	probes.AddStep(parent, probes.MakeStepGate())

	session := runner.Open(scratch.NewFolder(scratch.MakePlaceWorkspace()), nil)
	command := script.Compose(script.MakeFormRun(script.Invocation{Probe: parent}))
	runner.Stop(runner.Launch(session, command, runner.LaunchOptions{Way: runner.WayDeadline}))

	events.Expect(events.MakeClaimEnds(child))
	events.Expect(events.MakeClaimEnds(parent))
}

func init() {
	sdk.Exported = sdk.Pack{Name: "my-pack", Rules: []sdk.Rule{{
		ID:        "deadline-ends-children",
		Rule:      "When a deadline ends a command, its children end too.",
		Topic:     "Deadlines",
		Because:   "A child that survives holds ports and locks, and no one has a handle to it.",
		Likely:    "Only the shell is signalled.",
		Fix:       "Start each command in a session of its own, and signal its whole group.",
		SeenIn:    []string{"openai/codex#4337"},
		Scenarios: []sdk.Scenario{{Name: "a parent and its child", Body: parentAndChild}},
	}}}
}

// The host never calls it.
func main() {}
