//! A pack of fixtures for shell-contract.

wit_bindgen::generate!({ path: "wit", world: "fixture-pack" });

mod sdk;

use sdk::*;

pack!("my-pack", rules);

fn rules() -> Vec<Rule> {
    topic("Deadlines", [deadline_ends_children()])
}

fn deadline_ends_children() -> Rule {
    must("deadline-ends-children", "When a deadline ends a command, its children end too.")
        .because("A child that survives holds ports and locks, and no one has a handle to it.")
        .likely("Only the shell is signalled.")
        .fix("Start each command in a session of its own, and signal its whole group.")
        .seen_in(&["openai/codex#4337"])
        .scenario("a parent and its child", || {
            let child = probe("child").idle();
            let parent = probe("parent").spawn(child).idle();

            stopped(Way::Deadline, parent);

            expect(child.ends());
            expect(parent.ends());
        })
}
