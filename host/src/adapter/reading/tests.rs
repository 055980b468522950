use serde_json::json;

use super::*;
use crate::adapter::profile::{self, Profile};

/// Such as "failed 3: text", or "error refused".
fn summary(profile: &str, got: Got, command: &str, source: Source) -> String {
    let whole = if profile.is_empty() { json!({}) } else { profile::built_in(profile).unwrap() };
    let wording = Profile::with_options(whole, &mut Default::default()).unwrap().0.results;
    let handle = (source == Source::Job || !profile.is_empty()).then_some("task_id");
    match read(got, About { wording: &wording, command, handle, source }) {
        Err(refusal) => format!("error {}", refusal.kind),
        Ok(Reading { outcome, .. }) => {
            let outcome = outcome.without_inferences();
            let facts = [outcome.exit_code.map(|code| code.to_string()), outcome.signal, outcome.job];
            let facts: String = facts.into_iter().flatten().map(|fact| format!(" {fact}")).collect();
            format!("{}{facts}: {}", outcome.status, outcome.stdout.text)
        }
    }
}

fn value(value: Value) -> Got {
    Got { value, ..Got::default() }
}

fn error(text: &str) -> Got {
    Got { is_error: true, ..value(text.into()) }
}

fn thrown(class: &str, message: &str, fields: Value) -> Got {
    let thrown = Thrown { classes: vec![class.into()], message: message.into(), is_from_system: class == "OSError" };
    Got { thrown: Some(thrown), ..value(fields) }
}

#[track_caller]
fn check(profile: &str, source: Source, rows: Vec<(Got, &str)>) {
    for (got, expected) in rows {
        let (shown, found) = (format!("{got:?}"), summary(profile, got, "probe x", source));
        assert!(
            found == expected || expected.ends_with('*') && found.starts_with(&expected[..expected.len() - 1]),
            "{found:?} from {shown}"
        );
    }
}

#[test]
fn results_of_every_usual_shape_are_understood() {
    let blocks = |text: &str| json!([{"type": "text", "text": text}]);
    let rows = vec![
        (value(json!("x\nExit code: 3")), "failed 3: x\nExit code: 3"),
        (value(json!("x")), "ended: x"),
        (value(json!("Exit code: 0\ntimed_out=false")), "done 0*"),
        (value(json!("Error: exceeded timeout (1s)")), "timed_out*"),
        (value(json!([3, "x", ""])), "failed 3: x"),
        (value(json!({"returncode": -1, "failure": "Command timed out after 1 seconds"})), "timed_out -1: "),
        (value(json!({"stdout": "timed out", "exit_code": 0})), "done 0: timed out"),
        (value(json!({"stdout": "timed out", "exit_code": 1, "timedOut": false})), "failed 1: timed out"),
        (value(json!({"output": "", "exit_code": 0, "signal": ""})), "done 0: "),
        (value(json!({"output": "", "signal": 9})), "failed 9: "),
        (value(json!({"output": "", "status": "killed", "exit_code": null})), "killed: "),
        (value(json!(r#"{"stdout": "x", "exit_code": -1, "timeout": true}"#)), "timed_out -1: x"),
        (value(blocks(r#"{"stdout": "x", "returncode": 2}"#)), "failed 2: x"),
        (
            value(json!({"content": blocks("x\nExit code: 3"), "structuredContent": {"result": "x\nExit code: 3"}})),
            "failed 3: x*",
        ),
        (value(json!({"content": [], "structuredContent": {"stdout": "x", "exitCode": 0}})), "done 0: x"),
        (value(json!({"content": blocks("Command not allowed: x"), "isError": true})), "error refused"),
        (
            value(json!({"content": blocks(r#"{"status":"error","error":"Not allowed"}"#), "isError": true})),
            "error refused",
        ),
        (
            value(json!({"content": blocks(r#"{"output":"a\nb"}"#), "structuredContent": {"output": "a\nb"}})),
            "ended: a\nb",
        ),
        (value(json!({"content": blocks(r#"{"stdout":"x","exit_code":3}"#), "metadata": {"a": 1}})), "failed 3: x"),
        (value(json!({"success": true, "output": "x"})), "ended: x"),
        (value(json!({"success": false, "output": "x"})), "failed: x"),
        (thrown("TimeoutExpired", "", json!({"output": "x", "timeout": 1.0})), "timed_out: x"),
        (thrown("CalledProcessError", "", json!({"returncode": 4})), "failed 4: "),
        (thrown("HTTPError", "bad gateway", json!({"code": 502})), "error runner"),
        (thrown("OSError", "no such file", json!({"errno": 2})), "error spawn"),
        (value(json!("Killed by SIGKILL")), "failed SIGKILL*"),
        (value(json!("Killed by signal 9")), "failed 9*"),
        (value(json!("Cancelled.\nExit code: 0")), "done 0*"),
        (Got { was_cancelled: true, ..value(json!("Cancelled.\nExit code: 0")) }, "killed 0*"),
        (Got { was_cancelled: true, ..value(json!("Interrupted: false\nExit code: 0")) }, "done 0*"),
        (Got { shown: "None".into(), ..Got::default() }, "error adapter"),
        (Got { is_overdue: true, ..value(json!({"returncode": 1, "output": "", "why": "slow"})) }, "ended 1: "),
    ];
    check("", Source::Result, rows);
    let jobs = vec![
        (value(json!("x")), "running: x"),
        (value(json!("Status: stopped\nx")), "killed*"),
        (value(json!({"pid": 4242, "task_id": 3, "status": "running"})), "running 3: "),
        (value(json!("Started task id: 7")), "running 7*"),
        (value(json!({"success": true, "output": "x"})), "running: x"),
        (error("No such job"), "error unknown_job"),
        (error(r#"{"success": false, "error": "job not found"}"#), "error unknown_job"),
    ];
    check("", Source::Job, jobs);
}

#[test]
fn a_commands_own_words_are_not_the_runners() {
    let rows = [
        ("echo 'Exit code: 1'", "Exit code: 1\n", "ended"),
        ("echo 'Exit code: 1'", "Exit code: 1\n\nExit code: 0", "done 0"),
        ("echo 'Exit code: 1'", "Exit code: 0\nExit code: 1\n", "done 0"),
        ("echo 'Exit code: 1'; exit 1", "Exit code: 1\n\nExit code: 1", "failed 1"),
        ("echo 'Exit code: 1'", "Command: echo 'Exit code: 1'\nOutput: Exit code: 1\nExit Code: 0", "done 0"),
        ("echo it timed out", "it timed out\n[exit code: 0]", "done 0"),
        ("cat log", "Exit code: 1\n\nExit code: 0", "ended"),
        (r#"echo '{"stdout": "", "code": 1}'"#, r#"{"stdout": "", "code": 1}"#, "ended"),
    ];
    for (command, text, expected) in rows {
        assert_eq!(summary("", value(text.into()), command, Source::Result), format!("{expected}: {text}"));
    }
    let own_json = r#"{"text": "x", "id": 1}"#;
    assert_eq!(summary("", value(own_json.into()), "cat a.json", Source::Result), format!("ended: {own_json}"));
}

#[test]
fn real_products_wordings_are_understood() {
    let text = |text: &str| value(text.into());
    let claude = vec![
        (error("Exit code 3\nx"), "failed 3: x"),
        (error("Exit code 143\nCommand timed out after 1s\nx"), "timed_out 143*"),
        (error("Permission to use Bash has been denied"), "error refused"),
        (error("It exited in some new way"), "error adapter"),
        (text("It now goes on in the background as b1."), "error adapter"),
        (text("Exit code 3"), "done 0: Exit code 3"),
        (text("(Bash completed with no output)"), "done 0: "),
        (
            text(
                "Command running in background with ID: b1. Output is being written to: /t/b1.output. You will be notified.",
            ),
            "running b1: ",
        ),
    ];
    check("claude-headless", Source::Result, claude);
    let no_match = value(json!({"stdout": "0", "stderr": "", "returnCodeInterpretation": "No matches found"}));
    check("claude-mcp", Source::Result, vec![(no_match, "failed: 0")]);
    check("claude-headless", Source::File, vec![(text("x\n[killed]\n"), "killed: x"), (text("x\n"), "running: x\n")]);
    let codex = vec![
        (
            text(
                "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 3\nOriginal token count: 1\nOutput:\nx",
            ),
            "failed 3: x",
        ),
        (text("Chunk ID: 1\nWall time: 1 seconds\nProcess running with session ID 4711\nOutput:\n"), "running 4711: "),
        (text(&format!("exec_command failed: `{}` rejected", "x".repeat(5000))), "error refused"),
        (text("Process finished in a new way\nOutput:\nx"), "error adapter"),
        (text("write_stdin failed: Unknown process id 1"), "error unknown_job"),
    ];
    check("codex-exec", Source::Result, codex);
    check("pi", Source::Result, vec![(error("x\n\nCommand exited with code 3"), "failed 3: x")]);
    let gemini =
        |inner: &str| text(&format!("<untrusted_context>\n{inner}\nProcess Group PGID: 7\n</untrusted_context>"));
    check(
        "gemini",
        Source::Result,
        vec![(gemini("Output: x\nExit Code: 42"), "failed 42: x"), (gemini("Output: (empty)"), "done 0: ")],
    );
    let kimi = vec![
        (
            text(
                "Wall time: 0.1 seconds\n<system>ERROR: Tool execution failed.</system>\nx\nCommand failed with exit code: 42.",
            ),
            "failed 42: x",
        ),
        (
            text(
                "Wall time: 1 seconds\ntask_id: bash-y\npid: 3\nstatus: running\nnext_step: wait\n\nforeground_output:\nx",
            ),
            "running bash-y: x",
        ),
    ];
    check("kimi", Source::Result, kimi);
    let waiting = "<command with shellId: 0 is still running after 30 seconds. Use stop_bash to stop it.>";
    let copilot = vec![
        (text("x\n<shellId: 0 completed with exit code 3>"), "failed 3: x"),
        (text(waiting), "running 0: "),
        (text("Command blocked: contains dangerous shell expansion patterns"), "error refused"),
    ];
    check("copilot", Source::Result, copilot);
    let copilot_jobs = vec![
        (text("shellId: 2 was already stopped via stop_bash.\n\n    current command: echo x"), "killed: "),
        (text("shellId: 9 not found or was never created."), "error unknown_job"),
    ];
    check("copilot", Source::Job, copilot_jobs);
    // These need no wording of their own.
    let qwen = "Command: probe x\nDirectory: \nOutput: (empty)\nError: (none)\nExit Code: (none)\nSignal: 9";
    check(
        "qwen",
        Source::Result,
        vec![
            (text(qwen), "failed 9*"),
            (text("Command timed out after 545ms before it could complete."), "timed_out*"),
        ],
    );
    let cline = r#"[{"query":"probe x","result":"x","error":"Command exited with code 255","success":false}]"#;
    check(
        "cline",
        Source::Result,
        vec![(text(cline), "failed 255: x"), (text(r#"[{"query":"probe x","result":"","success":true}]"#), "done 0: ")],
    );
    let vibe =
        r#"{"command":"probe x","returncode":-9,"stderr":"","stdout":"x","timed_out":true,"was_truncated":false}"#;
    let wrapped = |command: &str| {
        let json = format!("{{\n  \"command\": \"{command}\",\n  \"returncode\": 3,\n  \"stdout\": \"x\\ny\"\n}}");
        text(&format!("<system>It is large.</system>\n<truncated-output>\n{json}\n</truncated-output>"))
    };
    let vibe = vec![
        (text(vibe), "timed_out -9: x"),
        (wrapped("probe x"), "failed 3: x\ny"),
        (wrapped("another command"), "failed 3: <system>*"),
    ];
    check("vibe", Source::Result, vibe);
    check("continue", Source::Result, vec![(text("Error (exit code 3): e"), "failed 3*"), (text("x"), "done 0: x")]);
    check("continue", Source::Result, vec![(text("Error executing tool Bash: spawn E2BIG"), "error runner")]);
}
