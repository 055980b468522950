//! Probes as shell text.
//!
//! An idle probe touches a file every second for a minute, and then ends. That shows whether it is
//! alive with no pid, no `ps` and no kill.

use super::Lack;
use crate::model::contract::probes::{Part as Piece, Placement, Reaction, Spawn, Step};
use crate::model::contract::script::Form;
use crate::model::contract::types::Channel;
use crate::shell::quote;

const STEP: Lack = "has a probe do something that this shell cannot";
const FORM: Lack = "is about the exact text of a command";
const SECONDS: u32 = 60;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Syntax {
    Sh,
    Powershell,
}

pub enum Act {
    Step(Step),
    ShowStart,
    ShowFolder,
    ShowVariable(u32),
    ShowTerminal,
}

/// A probe.
pub struct Part {
    pub name: String,
    pub acts: Vec<Act>,
}

/// All that a scenario made, by handle.
#[derive(Default)]
pub struct Cast {
    /// Keeps this repro's files apart from any other's.
    pub mark: String,
    pub texts: Vec<String>,
    /// The number of lines in each.
    pub floods: Vec<u64>,
    pub variables: Vec<(String, String)>,
    /// `None` is the project's own.
    pub folders: Vec<Option<String>>,
    pub parts: Vec<Part>,
    pub forms: Vec<Form>,
}

impl Cast {
    pub fn idles(&self, probe: u32) -> bool {
        self.parts[probe as usize].acts.iter().any(|act| matches!(act, Act::Step(Step::Gate)))
    }

    fn exits_on_signal(&self, probe: u32) -> bool {
        let exits =
            |act: &Act| matches!(act, Act::Step(Step::Trap(trap)) if matches!(trap.reaction, Reaction::Exit(_)));
        self.parts[probe as usize].acts.iter().any(exits)
    }

    fn family(&self, probe: u32) -> Vec<u32> {
        let children = self.parts[probe as usize].acts.iter().filter_map(|act| match act {
            Act::Step(Step::Spawn(spawn)) => Some(spawn.child),
            _ => None,
        });
        std::iter::once(probe).chain(children.flat_map(|child| self.family(child))).collect()
    }

    pub fn probes_in(&self, form: u32) -> Vec<u32> {
        match &self.forms[form as usize] {
            Form::Run(run) => self.family(run.probe),
            Form::Exec(probe) => self.family(*probe),
            Form::Background(form) => self.probes_in(*form),
            Form::Sequence(forms) | Form::Lines(forms) | Form::Pipeline(forms) => {
                forms.iter().flat_map(|&form| self.probes_in(form)).collect()
            }
            _ => Vec::new(),
        }
    }
}

struct Writer<'a> {
    syntax: Syntax,
    cast: &'a Cast,
    /// The probes that a later step asks after.
    watched: &'a [u32],
}

impl Syntax {
    fn pick<T>(self, sh: T, powershell: T) -> T {
        if self == Self::Sh { sh } else { powershell }
    }

    /// The file of the probe whose name is in the variable `name`.
    fn file(self, cast: &Cast, name: &str) -> String {
        let mark = &cast.mark;
        self.pick(
            format!("\"${{TMPDIR:-/tmp}}/{mark}-${name}\""),
            format!("\"$([IO.Path]::GetTempPath()){mark}-${name}\""),
        )
    }

    pub(super) fn command(self, cast: &Cast, form: u32, watched: &[u32]) -> Result<String, Lack> {
        let writer = Writer { syntax: self, cast, watched };
        let text = writer.form(form)?;
        Ok(writer.definitions(&text) + &text)
    }

    pub(super) fn check(self, cast: &Cast, probes: &[u32]) -> String {
        let names: Vec<&str> = probes.iter().map(|&probe| cast.parts[probe as usize].name.as_str()).collect();
        let file = self.file(cast, "p");
        if self == Self::Sh {
            let each = format!("for p in {}; do", names.join(" "));
            format!(
                "sleep 3; {each} rm {file} 2>/dev/null; done; sleep 3\n\
                 {each} [ -e {file} ] && echo \"[$p] is running\" || echo \"[$p] has ended\"; done"
            )
        } else {
            let each = format!("foreach ($p in '{}')", names.join("', '"));
            format!(
                "Start-Sleep 3; {each} {{ [IO.File]::Delete({file}) }}; Start-Sleep 3\n\
                 {each} {{ if (Test-Path {file}) {{ \"[$p] is running\" }} else {{ \"[$p] has ended\" }} }}"
            )
        }
    }
}

/// Joins commands. One that went to the background needs no semicolon.
fn in_turn(commands: Vec<String>) -> String {
    commands
        .into_iter()
        .reduce(|all, next| format!("{all}{} {next}", if all.ends_with('&') { "" } else { ";" }))
        .unwrap_or_default()
}

impl Writer<'_> {
    /// The functions that `text` calls.
    fn definitions(&self, text: &str) -> String {
        let file = self.syntax.file(self.cast, self.syntax.pick("1", "name"));
        let idle = self.syntax.pick(
            format!("idle() {{ i=0; while [ $((i += 1)) -le {SECONDS} ]; do : >|{file}; sleep 1; done; rm {file}; }}\n"),
            format!("function idle($name) {{ $f = {file}; 1..{SECONDS} | % {{ Set-Content $f ''; Start-Sleep 1 }}; Remove-Item $f }}\n"),
        );
        let spawn = "function spawn($code) {\n  $text = [Text.Encoding]::Unicode.GetBytes(\"function spawn {$function:spawn}; function idle {$function:idle}; $code\")\n  \
                     Start-Process (Get-Process -Id $PID).Path -NoNewWindow \"-NoProfile -OutputFormat Text -EncodedCommand $([Convert]::ToBase64String($text))\"\n}\n";
        [(text.contains("idle "), idle.as_str()), (text.contains("spawn {"), spawn)]
            .iter()
            .filter(|(is_used, _)| *is_used)
            .map(|(_, text)| *text)
            .collect()
    }

    fn in_own_shell(&self, acts: &str) -> String {
        format!("sh -c {}", quote(&(self.definitions(acts) + acts)))
    }

    fn form(&self, form: u32) -> Result<String, Lack> {
        let (syntax, cast) = (self.syntax, self.cast);
        let all = |forms: &[u32]| forms.iter().map(|&form| self.form(form)).collect::<Result<Vec<_>, _>>();
        let probe =
            |probe: u32| self.acts(probe).map(|acts| syntax.pick(format!("( {acts} )"), format!("& {{ {acts} }}")));
        let as_leader = |probe: u32| self.acts(probe).map(|acts| format!("exec {}", self.in_own_shell(&acts)));
        Ok(match &cast.forms[form as usize] {
            // The runner would otherwise see only how its own shell took the signal.
            Form::Run(run) if syntax == Syntax::Sh && cast.exits_on_signal(run.probe) => as_leader(run.probe)?,
            Form::Run(run) if run.arguments.is_empty() => probe(run.probe)?,
            Form::Exec(leader) if syntax == Syntax::Sh => as_leader(*leader)?,
            Form::Exec(leader) => probe(*leader)?,
            Form::Sequence(forms) => in_turn(all(forms)?),
            Form::Lines(forms) => all(forms)?.join("\n"),
            Form::Pipeline(forms) if syntax == Syntax::Sh => all(forms)?.join(" | "),
            Form::Background(form) => {
                self.form(*form).map(|text| syntax.pick(format!("{text} &"), format!("spawn {{ {text} }}")))?
            }
            Form::Cd(folder) => format!("cd {}", cast.folders[*folder as usize].as_ref().ok_or(FORM)?),
            Form::SetVariable(variable) => {
                let (name, value) = &cast.variables[*variable as usize];
                syntax.pick(format!("export {name}={value}"), format!("$env:{name} = '{value}'"))
            }
            _ => return Err(FORM),
        })
    }

    fn acts(&self, probe: u32) -> Result<String, Lack> {
        let acts = self.cast.parts[probe as usize].acts.iter().map(|act| self.act(probe, act));
        let acts =
            in_turn(acts.collect::<Result<_, _>>()?).replace("TERM; trap \"\" INT; trap \"\" HUP", "TERM INT HUP");
        Ok(if acts.is_empty() { self.syntax.pick(":", "").into() } else { acts })
    }

    fn act(&self, probe: u32, act: &Act) -> Result<String, Lack> {
        let (syntax, cast) = (self.syntax, self.cast);
        let (name, is_sh) = (&cast.parts[probe as usize].name, syntax == Syntax::Sh);
        let to = |channel: Channel, sh: String, powershell: String| match channel {
            Channel::Stdout => syntax.pick(sh, powershell),
            Channel::Stderr => {
                syntax.pick(format!("{sh} >&2"), format!("{powershell} | % {{ [Console]::Error.WriteLine($_) }}"))
            }
        };
        Ok(match act {
            Act::ShowStart => format!("echo '[{name}] has started'"),
            Act::ShowFolder => syntax.pick("pwd", "\"$PWD\"").into(),
            Act::ShowVariable(variable) => format!("echo \"value: ${}{}\"", syntax.pick("", "env:"), cast.variables[*variable as usize].0),
            Act::ShowTerminal => syntax
                .pick(
                    "[ -t 1 ] && echo 'terminal: yes' && echo \"size: $(stty size </dev/tty)\"",
                    "if (-not [Console]::IsOutputRedirected) { 'terminal: yes'; \"size: $([Console]::WindowHeight) $([Console]::WindowWidth)\" }",
                )
                .into(),
            Act::Step(Step::Print(print)) => match (print.part, &cast.texts[print.text as usize]) {
                (Piece::Line, text) => to(print.channel, format!("echo {text}"), format!("'{text}'")),
                (Piece::Bare, text) if is_sh => to(print.channel, format!("printf {text}"), String::new()),
                _ => return Err(STEP),
            },
            Act::Step(Step::Pour(pour)) => {
                let (flood, lines) = (pour.flood, cast.floods[pour.flood as usize]);
                let sh = format!("awk 'BEGIN {{ while (i++ < {lines}) printf \"flood {flood} line %-50d\\n\", i }}'");
                to(pour.channel, sh, format!("1..{lines} | % {{ \"flood {flood} line $_\".PadRight(63) }}"))
            }
            Act::Step(Step::Gate) if self.watched.contains(&probe) => format!("idle {name}"),
            // Something follows the sleep, so that the shell does not become it.
            Act::Step(Step::Gate) => syntax.pick(format!("sleep {SECONDS}; :"), format!("Start-Sleep {SECONDS}")),
            Act::Step(Step::Spawn(spawn)) => self.spawn(spawn)?,
            Act::Step(Step::Exit(code)) => format!("exit {code}"),
            Act::Step(Step::CloseOutput) if is_sh => "exec >/dev/null 2>&1".into(),
            Act::Step(Step::Trap(trap)) if is_sh => match (trap.reaction, &trap.signal.name()["SIG".len()..]) {
                (Reaction::CarryOn, signal) => format!("trap \"\" {signal}"),
                (Reaction::Exit(code), signal) => format!("trap 'exit {code}' {signal}"),
                (Reaction::CleanUp, _) => return Err(STEP),
            },
            Act::Step(_) => return Err(STEP),
        })
    }

    fn spawn(&self, spawn: &Spawn) -> Result<String, Lack> {
        let acts = self.acts(spawn.child)?;
        // Each level of quoting triples the quotes inside it.
        if acts.len() > 2000 {
            return Err("has too large a tree of processes to paste");
        }
        let is_orphan = matches!(spawn.placement, Placement::Orphan | Placement::Daemon);
        if self.syntax == Syntax::Powershell {
            let child = format!("spawn {{ {acts} }}");
            return Ok(if is_orphan { format!("spawn {{ {child} }}") } else { child });
        }
        let child = match spawn.placement {
            Placement::SameGroup | Placement::Orphan => format!("( {acts} )"),
            // macOS has no `setsid` program.
            Placement::NewSession | Placement::Daemon => {
                format!("perl -MPOSIX -e 'setsid; exec @ARGV' {}", self.in_own_shell(&acts))
            }
            Placement::NewGroup => {
                format!("perl -e 'setpgrp; exec @ARGV' {}", self.in_own_shell(&acts))
            }
        };
        let dropped = [(spawn.keeps_stdout, " >/dev/null"), (spawn.keeps_stderr, " 2>/dev/null")];
        let child =
            format!("{child}{} &", dropped.iter().filter(|(kept, _)| !kept).map(|(_, to)| *to).collect::<String>());
        Ok(if is_orphan { format!("( {child} )") } else { child })
    }
}
