//! What `--python` and `--node` can name beside a function, and the adapters in compiled languages.

use std::fs;
use std::process::Command;

use crate::support::{Sandbox, adapter, assert_has, in_checkout, only, side_by_side, tool};

/// Between them these need the command, the deadline, the folder, the output and the status to be translated.
const BASICS: [&str; 4] = ["timeout-status", "both-streams", "exit-code", "cwd-isolation"];
const FRAMEWORKS: &str = "the Vercel AI SDK, LangChain for JavaScript and tsx";

/// Runs the basic rules, and gives what `tests/adapters/made.*` noted.
fn events_of(flag: &str, target: &str, more: &[&str]) -> String {
    let sandbox = Sandbox::new();
    let events = format!("EVENTS={}", sandbox.file("events", ""));
    let target = in_checkout(&format!("tests/adapters/{target}"));
    let report = sandbox.run(&[&[flag, &target, "--env", &events], &only(&BASICS)[..], more].concat());
    assert_eq!(report.with("pass").len(), BASICS.len(), "{}", report.shown);
    fs::read_to_string(sandbox.path("events")).unwrap()
}

fn assert_made_for_each_session_and_closed(events: &str) {
    let sorted = |verb: &str| {
        let mut folders: Vec<&str> = events.lines().filter_map(|line| line.strip_prefix(verb)).collect();
        folders.sort_unstable();
        folders
    };
    assert_eq!(sorted("made "), sorted("closed "));
    assert!(sorted("made ").len() > BASICS.len() && sorted("made ").windows(2).all(|two| two[0] != two[1]), "{events}");
}

#[test]
fn a_python_class_or_factory_is_made_in_each_sessions_folder_and_closed() {
    let [python, file] = adapter("made.py");
    for target in
        [r#"made.py:Workspace(root=".").execute"#, r#"made.py:Workspace(root=".")"#, "made.py:connect('host:22').run"]
    {
        assert_made_for_each_session_and_closed(&events_of("--python", target, &["--", &python]));
    }
    let mistakes = [
        ("Workspace", "it is a class, so write Workspace()"),
        ("Workspace.execute", "write Workspace().execute"),
        ("Workspace().execute", "missing 1 required positional argument"),
        ("Workspace(.execute", "Write it as in"),
    ];
    for (name, said) in mistakes {
        assert_has(&Sandbox::new().refused(&["run", "--python", &format!("{file}:{name}"), "--", &python]), &[said]);
    }
}

#[test]
fn what_was_made_for_a_case_that_fails_is_closed_too() {
    let ([python, file], sandbox) = (adapter("made.py"), Sandbox::new());
    let events = format!("EVENTS={}", sandbox.file("events", ""));
    let target = format!("{file}:AlwaysSucceeds('.').execute");
    let report =
        sandbox.run(&[&["--python", &target, "--env", &events], &only(&BASICS)[..], &["--", &python]].concat());
    report.assert("exit-code", "fail", "");
    assert_made_for_each_session_and_closed(&fs::read_to_string(sandbox.path("events")).unwrap());
}

#[test]
fn a_javascript_class_or_factory_is_made_in_each_sessions_folder_and_closed() {
    let Some(node) = tool("SHELL_CONTRACT_NODE", "Node 20 or later") else { return };
    for target in [r#"made.mjs:Workspace({root: "."}).execute"#, "made.mjs:connect('host:22').execute"] {
        assert_made_for_each_session_and_closed(&events_of("--node", target, &["--", &node]));
    }
    assert_eq!(events_of("--node", "made.mjs:bash.execute", &["--", &node]), "");
    let mistakes = [
        ("Workspace", "is a class. Write Workspace() in its place"),
        ("Workspace.execute", "write Workspace() in its place"),
        ("bash.run", "no `run`. It has: shell, execute"),
    ];
    for (name, said) in mistakes {
        let target = in_checkout(&format!("tests/adapters/made.mjs:{name}"));
        assert_has(&Sandbox::new().refused(&["run", "--node", &target, "--", &node]), &[said]);
    }
}

#[test]
fn the_tool_objects_of_frameworks_are_called_as_their_agents_call_them() {
    let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", "the pinned third-party runners") else { return };
    let Some(frameworks) = tool("SHELL_CONTRACT_FRAMEWORKS", FRAMEWORKS) else { return };
    let found = format!("FRAMEWORKS={frameworks}");
    let targets = vec![
        ("--python", "made.py:langchain_tool()", "python-3.14/bin/python"),
        ("--python", "made.py:pydantic_tool()", "harness/bin/python"),
        ("--node", "made.mjs:vercelTool()", "runtimes/bin/node"),
        ("--node", "made.mjs:vercelTool().execute", "runtimes/bin/node"),
        ("--node", "made.mjs:langchainTool()", "runtimes/bin/node"),
    ];
    side_by_side(2, targets, |(flag, target, program)| {
        events_of(flag, target, &["--env", &found, "--", &format!("{tools}/{program}")])
    });
}

#[test]
fn a_typescript_file_is_loaded_or_the_message_says_how_to() {
    let Some(node) = tool("SHELL_CONTRACT_NODE", "Node 22.18 or later") else { return };
    let Some(frameworks) = tool("SHELL_CONTRACT_FRAMEWORKS", FRAMEWORKS) else { return };
    let sandbox = Sandbox::plain();
    std::os::unix::fs::symlink(format!("{frameworks}/node_modules"), sandbox.path("node_modules")).unwrap();
    let plain = format!(
        "import {{ shell }} from '{}';\nexport const run = (command: string) => shell(command);\n",
        in_checkout("host/templates/js/tool.mjs")
    );
    sandbox.file("plain.mts", &plain);
    sandbox.file("fancy.mts", plain + "export enum Mode { Fast }\n");
    let passes = |file: &str, more: &[&str]| {
        let report = sandbox.run(&[&["--node", file, "--fixture", "exit-code", "--", &node], more].concat());
        assert_eq!(report.with("pass"), ["exit-code"], "{}", report.shown);
    };
    passes("plain.mts:run", &[]);
    assert_has(&sandbox.refused(&["run", "--node", "fancy.mts:run", "--", &node]), &["`-- node --import tsx`"]);
    passes("fancy.mts:run", &["--import", "tsx"]);
}

#[test]
fn a_new_adapter_in_rust_or_go_conforms_as_it_is_written() {
    let go = tool("SHELL_CONTRACT_GO", "Go")
        .map(|go| ("go", go, vec!["build", "-buildvcs=false", "-o", "adapter"], "mine/adapter"));
    let rust = ("rust", env!("CARGO").to_owned(), vec!["build", "--target-dir", "target"], "mine/target/debug/adapter");
    for (language, compiler, arguments, program) in go.into_iter().chain([rust]) {
        let sandbox = Sandbox::new();
        assert_has(&sandbox.cli(&["new", "adapter", "--lang", language, "mine"]).stdout, &["It works as it is"]);
        let mut build = Command::new(compiler);
        build
            .args(arguments)
            .current_dir(sandbox.path("mine"))
            .env("CGO_ENABLED", "0")
            .env("GOCACHE", sandbox.path("go"));
        let built = build.output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        let report = sandbox.run(&["--exclude", "flood-memory", "--", program]);
        assert!(report.code == Some(0) && report.with("pass").len() > 70, "{}", report.shown);
    }
}
