//! A process tree, a deadline and a terminal. The folders beside this one say the same in other languages.

wit_bindgen::generate!({ path: "wit", world: "fixture-pack" });

mod sdk;

use sdk::*;

pack!("showcase", rules);

fn rules() -> Vec<Rule> {
    topic("Deadlines", [deadline_ends_terminal_tree()])
}

fn deadline_ends_terminal_tree() -> Rule {
    must("deadline-ends-terminal-tree", "A deadline ends a whole tree on a terminal, and keeps what it printed.")
        .because("Dev servers ask for a terminal, and their workers outlive its closing.")
        .likely("The runner signals only the shell, and counts on the hang-up to end the rest.")
        .fix("Signal the whole group, follow up with SIGKILL, and read the terminal before closing it.")
        .seen_in(&["openai/codex#4337"])
        .scenario("it ignores a hang-up", || tree_ends(&[Signal::Hangup]))
        .scenario("it ignores every polite signal", || {
            tree_ends(&[Signal::Hangup, Signal::Interrupt, Signal::Terminate]);
        })
}

fn tree_ends(ignored: &[Signal]) {
    let runner = declared();
    if runner.system == System::Windows {
        skip("Windows has no hang-up to ignore");
    }
    let tty = promised(runner.tty, "whether commands see a terminal");
    only_if(tty != Tty::Never, "the runner gives no command a terminal");

    let greeting = token();
    let grandchild = probe("grandchild").ignore(ignored).print(greeting).idle();
    let child = probe("child").ignore(ignored).spawn(grandchild).idle();
    let parent = probe("parent").spawn(child).idle();

    let draft = call(parent).by(Way::Deadline);
    let call = if tty == Tty::OnRequest { draft.on_terminal() } else { draft }.send().stop();

    check(grandchild.facts().stdout_terminal, "the grandchild's stdout is a terminal", "it was not");
    expect(grandchild.ends());
    expect(child.ends());
    expect(parent.ends());
    expect(call.shows(greeting));
}
