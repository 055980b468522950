//! Has the control run a command, at whichever site the runner's commands run.

use std::io;
use std::time::Duration;

use tokio::time::timeout;

use super::manner::Manner;
use crate::case::Case;
use crate::case::verdict::Flow;
use crate::model::contract::types::System;
use crate::model::declares::Dialect;
use crate::model::{locked, text};
use crate::oracle::control::{MODE, Order, Ran};
use crate::oracle::effects::Effects;
use crate::oracle::local::{Control, ShellOrder};
use crate::os;
use crate::probe::wire;
use crate::shell::everyday::vocabulary::{INHERITED, awkward_variables};
use crate::shell::{self, Form, Invocation, Word, Written, quote};
use crate::site::chores::Chore;
use crate::site::talk::Ask;

/// No everyday command takes this long, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(30);
const NO_RESULT: &str = "the shell, run directly, gave no result";
const ORDER_FILE: &str = "control";

pub type Direct = (Ran, Effects);

/// A command after those that the shell has had before it.
fn after(prelude: &[&str], text: &str, dialect: Dialect) -> String {
    match dialect {
        _ if prelude.is_empty() => text.into(),
        Dialect::Cmd => format!("{}& {text}", prelude.join("& ")),
        Dialect::Powershell => format!("{}\n{text}", prelude.join("\n")),
        // Only then does an alias count.
        _ => format!("[ -z \"${{BASH-}}\" ] || shopt -s expand_aliases\n{}\neval {}", prelude.join("\n"), quote(text)),
    }
}

impl Case {
    /// The programs that the runner's shell may be. A command is judged only where all that are installed agree.
    pub(super) fn shells(&self) -> &'static [&'static str] {
        let is_here = self.stage.site_name.is_none();
        match self.record.declares.shell {
            Dialect::Sh | Dialect::None => &["sh", "bash"],
            // The bash on a Mac's PATH is often far newer than its own, which is the one that most runners use.
            Dialect::Bash if os::SYSTEM == System::Macos && is_here => &["bash", "/bin/bash"],
            Dialect::Bash => &["bash"],
            Dialect::Zsh => &["zsh"],
            Dialect::Cmd => &["cmd"],
            Dialect::Powershell if is_here && os::command::find_shell("pwsh").is_none() => &["powershell"],
            Dialect::Powershell => &["pwsh", "powershell"],
        }
    }

    /// The inner error is about this command alone.
    pub(super) async fn run_directly(
        &mut self,
        (prelude, written): (&[&str], &Written),
        manner: &Manner,
        shell: &str,
    ) -> Flow<Result<Direct, String>> {
        let (dialect, session) = (self.record.declares.shell, &self.record.sessions[manner.session]);
        let (argv, text) = match written {
            Written::Argv(argv) => (argv.clone(), None),
            Written::Text(text) => (vec![shell.into()], Some((dialect, after(prelude, text, dialect)))),
        };
        let of_machine = self.record.machine.quirks.iter().filter_map(|quirk| quirk.variable());
        let inherited = of_machine.map(|(name, value)| (name.into(), value.into())).chain(session.env.clone());
        let order = Order {
            argv,
            cwd: manner.cwd.as_ref().unwrap_or(&session.cwd).into(),
            env: if manner.replaces_env { manner.env.clone() } else { inherited.chain(manner.env.clone()).collect() },
            replaces_env: manner.replaces_env,
            stdin: manner.stdin.clone(),
        };
        let ran = self.run_control(ShellOrder(order, text), manner).await?;
        let effects = self.collect_effects().await?;
        // Each shell words its own complaints differently, wherever they are sent.
        let is_complaint = |line: &&str| {
            line.split_once(&format!("{shell}:")).is_some_and(|(_, rest)| rest.contains(char::is_numeric))
                || line.starts_with("(eval):")
        };
        Ok(ran.and_then(|ran| {
            let texts = [&ran.stdout, &ran.stderr].into_iter().chain(effects.files.values().map(|(text, _)| text));
            let complaint = texts.flat_map(|text| text.lines()).find(is_complaint).map(|line| text::line(line, 200));
            match complaint {
                Some(complaint) => Err(complaint),
                None if ran.code != 0 && matches!(dialect, Dialect::Cmd | Dialect::Powershell) => {
                    Err("it failed".into())
                }
                None => Ok((ran, effects)),
            }
        }))
    }

    async fn run_control(&mut self, order: ShellOrder, manner: &Manner) -> Flow<Result<Ran, String>> {
        let site = self.reach_site().await?;
        if let Some(far) = site.far() {
            let mut order = order.flattened();
            // A runner has these here, and the far end has not.
            if !order.replaces_env {
                order.env = awkward_variables(INHERITED).into_iter().chain(order.env).collect();
            }
            let ran = self.slot.keep_during(timeout(PATIENCE, far.ask(Ask::Control(order)))).await;
            return Ok(ran.map_err(|_| io::Error::other(NO_RESULT))??);
        }
        if site.is_shared() {
            return self.run_control_in_sandbox(&order.flattened(), manner).await;
        }
        let idle = locked(&self.stage.controls).pop();
        let mut control = match idle {
            Some(control) => control,
            None => Control::new(self.slot.keep_during(self.stage.launcher.start_own(MODE)).await?),
        };
        let ran = self.slot.keep_during(timeout(PATIENCE, control.run(&order))).await;
        let ran = ran.ok().flatten().ok_or_else(|| io::Error::other(NO_RESULT))?;
        locked(&self.stage.controls).push(control);
        Ok(ran)
    }

    /// Only the runner can enter a sandbox that merely shares a folder. It starts the control, and sees neither the
    /// command nor its result, which travel in a file.
    async fn run_control_in_sandbox(&mut self, order: &Order, manner: &Manner) -> Flow<Result<Ran, String>> {
        self.write_file(ORDER_FILE, String::from_utf8_lossy(&wire::encode(order))).await?;
        let (program, file) = (self.reach_site().await?.probe.clone(), self.folder().await?.join(ORDER_FILE));
        let arguments = vec![Word::Quoted(MODE.into()), Word::Quoted(file.display().to_string())];
        let form = Form::Run(Invocation { program: program.display().to_string(), arguments });
        let Ok(written) = shell::write(&form, self.record.declares.shell) else { return Ok(Err(NO_RESULT.into())) };
        self.send_aside(&written, manner).await?;
        let text: Option<String> = self.chore(Chore::Read(ORDER_FILE.into(), wire::MAX_LINE as u64)).await??;
        Ok(text.and_then(|text| wire::receive(&mut text.as_bytes())).unwrap_or(Err(NO_RESULT.into())))
    }
}
