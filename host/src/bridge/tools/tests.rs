use serde_json::{Value, json};

use super::mapping::{Front, Mapping};
use super::roles::Role;
use crate::model::protocol::{Launch, Options};

fn tool(name: &str, properties: Value, required: &[&str]) -> Value {
    json!({"name": name, "inputSchema": {"properties": properties, "required": required}})
}

fn mapped(tools: &[Value]) -> Result<Mapping, String> {
    Mapping::new(tools, &Options::new(), Front::Server, false)
}

fn choices(tools: &[Value]) -> String {
    mapped(tools).unwrap().choices().iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
}

#[test]
fn only_tools_that_are_named_for_commands_are_chosen() {
    let (command, job) = (json!({"command": {"type": "string"}}), json!({"job_id": {"type": "string"}}));
    let others = ["delete_command", "validate_command", "run_query", "save_shell_history"];
    let mut tools: Vec<Value> = others.iter().map(|name| tool(name, command.clone(), &[])).collect();
    assert!(mapped(&tools).is_err_and(|problem| problem.contains("none of its tools looks like a shell")));

    tools.extend(["run_command", "start_background_command"].map(|name| tool(name, command.clone(), &[])));
    tools.extend(["stop_container", "read_file", "read_output", "stop_job"].map(|name| tool(name, job.clone(), &[])));
    assert_eq!(
        choices(&tools),
        "tool=run_command command=command start-tool=start_background_command read-tool=read_output kill-tool=stop_job"
    );
}

#[test]
fn a_method_of_the_shells_own_process_is_not_taken_for_the_tool() {
    let method = |name: &str, parameter: &str| tool(name, json!({parameter: {}}), &[parameter]);
    let mut tools = vec![method("bash.send_signal", "sig"), method("shell.sendline", "s")];
    assert!(mapped(&tools).is_err_and(|problem| problem.contains("none of its tools looks like a shell")));
    tools.extend([method("terminal.send", "command"), method("run", "command")]);
    assert_eq!(choices(&tools), "tool=run command=command");
    assert_eq!(choices(&[method("shell.run", "line")]), "tool=shell.run command=line");
}

#[test]
fn what_a_call_requires_gets_a_value_that_makes_sense() {
    let limits = json!({"type": "object", "properties": {"timeout_seconds": {"type": "integer"}}, "required": ["timeout_seconds"]});
    let properties = json!({
        "cmd": {"type": "string"}, "workdir": {"type": "string"}, "limits": {"$ref": "#/$defs/limits"},
        "mode": {"enum": ["plain", "fancy"]},
    });
    let mut shell = tool("shell", properties, &["cmd", "workdir", "limits", "mode"]);
    shell["inputSchema"]["$defs"] = json!({"limits": limits});
    let arguments = mapped(&[shell]).unwrap().run.arguments(&Launch::of_words(&["true"]), Some("/work"), None);
    assert_eq!(
        arguments,
        json!({"cmd": "true", "limits": {"timeout_seconds": 120}, "workdir": "/work", "mode": "plain"})
    );
}

#[test]
fn a_tool_that_must_be_told_how_long_to_pause_still_reads_jobs() {
    let id = json!({"type": "string"});
    for (description, least) in [("In seconds", json!(0.001)), ("", json!(1))] {
        let delay = json!({"type": "number", "description": description});
        let tools = [
            tool("bash", json!({"command": id, "background": {"type": "boolean"}}), &["command"]),
            tool("read_bash", json!({"shellId": id, "delay": delay}), &["shellId", "delay"]),
            tool("stop_bash", json!({"shellId": id}), &["shellId"]),
        ];
        let arguments = mapped(&tools).unwrap().jobs[&Role::Read].arguments(Role::Read, "7".into(), &[]);
        assert_eq!(arguments, json!({"shellId": "7", "delay": least}));
    }
}

#[test]
fn a_unit_that_nothing_says_is_left_to_be_measured() {
    let unit = |name: &str, schema: Value| {
        let mapping = mapped(&[tool("shell", json!({"command": {}, name: schema}), &[])]).unwrap();
        (mapping.run.timeout.as_ref().unwrap().in_seconds, mapping.guesses_at_the_timeout(false).len())
    };
    assert_eq!(unit("timeout_ms", json!({})), (Some(false), 0));
    assert_eq!(unit("timeout", json!({"description": "In seconds"})), (Some(true), 0));
    assert_eq!(unit("timeout", json!({"default": 2000})), (None, 2));
}
