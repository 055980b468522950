//! The tools that a request offers the model. The vendors' own have no schema, so their documentation supplies one.

use serde_json::{Value, json};

use super::{ToolCall, items};

fn schema_by_type(kind: &str) -> Option<Value> {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let properties = match kind {
        _ if kind.starts_with("bash_") => json!({"command": text, "restart": {"type": "boolean"}}),
        "shell" => json!({"commands": {"type": "array"}, "timeout_ms": number}),
        "local_shell" => json!({"command": {"type": "array"}, "timeout_ms": number, "working_directory": text}),
        "custom" => json!({"input": text}),
        _ => return None,
    };
    Some(json!({"type": "object", "properties": properties}))
}

/// The tools in one entry of a request's list, as MCP would list them.
pub fn listed(entry: &Value) -> Vec<Value> {
    let kind = entry["type"].as_str().unwrap_or("");
    let in_namespace = |mut tool: Value| {
        tool["namespace"] = entry["name"].clone();
        tool
    };
    if kind == "namespace" {
        return items(&entry["tools"]).flat_map(listed).map(in_namespace).collect();
    }
    let one = |tool: &Value| {
        let places = ["parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema"];
        let schema = places.into_iter().find_map(|place| tool.get(place).cloned()).or_else(|| schema_by_type(kind));
        let is_vendors_shell = kind.ends_with("shell") && tool.is_object();
        let name = tool["name"].as_str().or(is_vendors_shell.then_some(kind))?;
        Some(json!({"name": name, "type": kind, "description": tool["description"], "inputSchema": schema}))
    };
    let several = items(&entry["functionDeclarations"]).chain(items(&entry["function_declarations"]));
    several.chain([entry, &entry["function"]]).filter_map(one).collect()
}

/// A call as an item of the Responses API.
pub fn item_of(ToolCall { id, name, arguments, kind, namespace }: &ToolCall) -> Value {
    let mut item = match kind.as_str() {
        "shell" => json!({"type": "shell_call", "action": arguments}),
        "local_shell" => {
            let mut item = json!({"type": "local_shell_call", "action": arguments});
            (item["action"]["type"], item["action"]["env"]) = ("exec".into(), json!({}));
            item
        }
        "custom" => json!({"type": "custom_tool_call", "name": name, "input": arguments["input"]}),
        _ => json!({"type": "function_call", "name": name, "arguments": arguments.to_string()}),
    };
    (item["id"], item["call_id"], item["status"]) = (format!("fc_{id}").into(), json!(id), "completed".into());
    namespace.iter().for_each(|namespace| item["namespace"] = json!(namespace));
    item
}

/// A result, with the `outcome` of the Responses API's `shell` brought beside its streams.
pub fn flattened(result: &Value) -> Value {
    match result.as_array().map(Vec::as_slice) {
        Some([only]) if only["outcome"].is_object() => json!({
            "stdout": only["stdout"], "stderr": only["stderr"],
            "exit_code": only["outcome"]["exit_code"], "timed_out": only["outcome"]["type"] == "timeout",
        }),
        _ => result.clone(),
    }
}
