//! Probes as shell text.
//!
//! An idle probe touches a file every second for a minute, and then ends. That shows whether it is
//! alive with no pid, no `ps` and no kill.

use super::Lack;
use super::cast::{Act, Cast, Command, Syntax};
use crate::model::contract::probes::{Pace, Part, Placement, Print, Reaction, Spawn, Step};
use crate::model::contract::scratch::Shape;
use crate::model::contract::script::{Canned, Form};
use crate::model::contract::types::Channel;
use crate::model::declares::Dialect;
use crate::scratch::token;
use crate::shell::{self, quote};

const STEP: Lack = "has a probe do something that this shell cannot";
const FORM: Lack = "is about the exact text of a command";
const SECONDS: u32 = 60;
/// Longer than any pause of a fixture's while a foreground call goes on.
const BRIEF_SECONDS: u32 = 4;

pub const FLOOD_LINE_BYTES: u64 = 64;
/// What a probe says after its name.
pub const CAUGHT: &str = "has caught a signal";
pub const CLEANED_UP: &str = "has cleaned up";
pub const END_OF_INPUT: &str = "is at the end of its input";

pub fn flood_line(flood: u32, number: u64) -> String {
    format!("flood {flood} line {number}")
}

/// A format for `printf` that gives these bytes.
fn printf_format(bytes: &[u8]) -> String {
    let escaped = |&byte: &u8| match byte {
        b'\n' => "\\n".into(),
        b' ' | b'_' | b':' | b'$' | b'#' | b'[' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("'{}'", bytes.iter().map(escaped).collect::<String>())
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

    pub(super) fn tell_to_go_on(self, cast: &Cast, probe: u32) -> Result<String, Lack> {
        let name = &cast.probes[probe as usize].name;
        self.pick(Ok(format!("p={name}; touch {}.go; sleep 2", self.file(cast, "p"))), Err(STEP))
    }

    pub(super) fn command(self, cast: &Cast, form: u32, watched: &[u32]) -> Result<String, Lack> {
        let writer = Writer { syntax: self, cast, watched };
        let text = writer.form(form)?;
        Ok(writer.definitions(&text) + &text)
    }

    pub(super) fn check(self, cast: &Cast, probes: &[u32]) -> String {
        let names: Vec<&str> = probes.iter().map(|&probe| cast.probes[probe as usize].name.as_str()).collect();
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

/// Joins commands. One that went to the background needs no semicolon, and a heredoc or a comment needs a new line.
fn in_turn(commands: Vec<String>) -> String {
    let separator = |all: &str| match all {
        _ if all.contains(" <<'") || all.contains(" # ") && !all.contains("printf") => "\n",
        _ if all.ends_with('&') => " ",
        _ => "; ",
    };
    let commands = commands.into_iter().filter(|command| !command.is_empty());
    commands.reduce(|all, next| format!("{all}{}{next}", separator(&all))).unwrap_or_default()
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
        let hold = format!(
            "hold() {{ i=0; until [ $((i += 1)) -gt {SECONDS} ] || [ -e {file}.go ]; do : >|{file}; sleep 1; done; rm -f {file} {file}.go; }}\n"
        );
        let chat = format!(
            "chat() {{ i=0; while [ $((i += 1)) -le {SECONDS}0 ]; do : >|{file}; echo tick; sleep 0.1; done; rm {file}; }}\n"
        );
        [("idle ", idle.as_str()), ("hold ", &hold), ("chat ", &chat), ("spawn {", spawn)]
            .iter()
            .filter(|(call, _)| text.contains(call))
            .map(|(_, text)| *text)
            .collect()
    }

    fn in_own_shell(&self, acts: &str) -> String {
        format!("sh -c {}", quote(&(self.definitions(acts) + acts)))
    }

    fn form(&self, form: u32) -> Result<String, Lack> {
        let (syntax, cast) = (self.syntax, self.cast);
        let all = |forms: &[u32]| {
            let part = |&form: &u32| {
                let text = self.form(form)?;
                // Replacing the shell would drop the parts that follow.
                let is_plain = matches!(cast.commands[form as usize], Command::Form(Form::Run(_)));
                Ok(text
                    .strip_prefix("exec ")
                    .filter(|_| is_plain && Some(&form) != forms.last())
                    .unwrap_or(&text)
                    .into())
            };
            forms.iter().map(part).collect::<Result<Vec<String>, Lack>>()
        };
        let probe =
            |probe: u32| self.acts(probe).map(|acts| syntax.pick(format!("( {acts} )"), format!("& {{ {acts} }}")));
        let as_leader = |probe: u32| self.acts(probe).map(|acts| format!("exec {}", self.in_own_shell(&acts)));
        let form = match &cast.commands[form as usize] {
            Command::Form(form) => form,
            Command::Posix(text) => return syntax.pick(Ok((*text).into()), Err(FORM)),
        };
        Ok(match form {
            // The runner would otherwise see only how its own shell took the signal.
            Form::Run(run) if syntax == Syntax::Sh && cast.probes[run.probe as usize].needs_own_shell() => {
                as_leader(run.probe)?
            }
            Form::Run(run) => probe(run.probe)?,
            Form::Exec(leader) if syntax == Syntax::Sh => as_leader(*leader)?,
            Form::Exec(leader) => probe(*leader)?,
            Form::Sequence(forms) => in_turn(all(forms)?),
            Form::Lines(forms) => all(forms)?.join("\n"),
            Form::Background(form) => {
                self.form(*form).map(|text| syntax.pick(format!("{text} &"), format!("spawn {{ {text} }}")))?
            }
            Form::Cd(folder) => format!("cd {}", quote(&cast.folders[*folder as usize].path)),
            Form::SetVariable(variable) => {
                let (name, value) = &cast.variables[*variable as usize];
                syntax.pick(
                    format!("export {name}={}", quote(value)),
                    format!("$env:{name} = '{}'", value.replace('\'', "''")),
                )
            }
            _ if syntax != Syntax::Sh => return Err(FORM),
            // A reader with nothing else to do passes on what it gets, so that a person can see it.
            Form::Pipeline(forms) => all(forms)?.join(" | ").replace("| ( : )", "| cat"),
            Form::Heredoc(heredoc) => format!("{} <<'END'\n{}\nEND", probe(heredoc.probe)?, cast.text(heredoc.body)),
            Form::Commented(form) => self.form(*form)? + " # a comment",
            Form::Canned(Canned::NulByte) | Form::LookUp(_) | Form::InDialect(_) => return Err(FORM),
            Form::Canned(canned) => {
                shell::write(&shell::Form::Canned(*canned, token()), Dialect::Sh).map_err(|_| FORM)?.to_string()
            }
        })
    }

    fn acts(&self, probe: u32) -> Result<String, Lack> {
        let acts = &self.cast.probes[probe as usize].acts;
        let prints = |act: &Act| matches!(act, Act::Step(Step::Print(_)) | Act::Say(_));
        // A pause matters to a person only between two things that can be seen.
        let needed = acts.iter().enumerate().filter(|&(index, act)| {
            !matches!(act, Act::Step(Step::Pause)) || self.syntax == Syntax::Sh && acts[index..].iter().any(prints)
        });
        let acts = needed.map(|(_, act)| self.act(probe, act)).collect::<Result<_, _>>()?;
        let acts = in_turn(acts).replace("TERM; trap \"\" INT; trap \"\" HUP", "TERM INT HUP");
        Ok(if acts.is_empty() { self.syntax.pick(":", "").into() } else { acts })
    }

    fn to(&self, channel: Channel, sh: String, powershell: Option<String>) -> Result<String, Lack> {
        let text = self.syntax.pick(Some(sh), powershell).ok_or(STEP)?;
        let to_stderr = self.syntax.pick(" >&2", " | % { [Console]::Error.WriteLine($_) }");
        Ok(if channel == Channel::Stderr { text + to_stderr } else { text })
    }

    fn print(&self, print: &Print) -> Result<String, Lack> {
        let (bytes, text) = (&self.cast.texts[print.text as usize], self.cast.text(print.text));
        let (first, second) = bytes.split_at(bytes.len() / 2);
        let printed = match print.part {
            Part::Line if bytes.iter().all(u8::is_ascii_alphanumeric) => {
                return self.to(print.channel, format!("echo {text}"), Some(format!("'{text}'")));
            }
            Part::Line => [&bytes[..], b"\n"].concat(),
            Part::Bare => bytes.clone(),
            Part::FirstHalf => first.into(),
            Part::SecondHalf => [second, b"\n"].concat(),
        };
        self.to(print.channel, format!("printf {}", printf_format(&printed)), None)
    }

    fn pour(&self, channel: Channel, flood: u32) -> Result<String, Lack> {
        let (shape, bytes) = self.cast.floods[flood as usize];
        let lines = bytes / FLOOD_LINE_BYTES;
        let numbered = |end: &str| format!("while (i++ < {lines}) printf \"flood {flood} line %-50d{end}\", i");
        let wide = |character: &str| {
            let width = character.len() as u64;
            let padding = "=".repeat((bytes % width) as usize);
            format!("printf \"{padding}\"; while (i++ < {}) printf \"{character}\"", bytes / width)
        };
        let program = match shape {
            Shape::Lines => numbered("\\n"),
            Shape::OneLine => numbered(" "),
            Shape::Frames => numbered("\\r"),
            Shape::ThreeByte => wide("€"),
            Shape::FourByte => wide("😀"),
        };
        let powershell =
            (shape == Shape::Lines).then(|| format!("1..{lines} | % {{ \"flood {flood} line $_\".PadRight(63) }}"));
        let poured = self.to(channel, format!("awk 'BEGIN {{ {program} }}'"), powershell)?;
        // A probe ends if its output is closed under it.
        Ok(poured + self.syntax.pick(" || exit", ""))
    }

    fn act(&self, probe: u32, act: &Act) -> Result<String, Lack> {
        let (syntax, cast) = (self.syntax, self.cast);
        let actor = &cast.probes[probe as usize];
        let name = &actor.name;
        Ok(match act {
            Act::Say(words) => format!("echo '[{name}] {words}'"),
            Act::ShowFolder => syntax.pick("pwd -P", "\"$PWD\"").into(),
            Act::ShowVariable(variable) => {
                let (name, _) = &cast.variables[*variable as usize];
                syntax.pick(format!("printf 'value: %s\\n' \"${name}\""), format!("echo \"value: $env:{name}\""))
            }
            Act::ShowTerminal => syntax
                .pick(
                    "[ -t 1 ] && echo 'terminal: yes' && echo \"size: $(stty size </dev/tty)\"",
                    "if (-not [Console]::IsOutputRedirected) { 'terminal: yes'; \"size: $([Console]::WindowHeight) $([Console]::WindowWidth)\" }",
                )
                .into(),
            Act::WaitBriefly => format!("sleep {BRIEF_SECONDS}"),
            Act::Step(Step::Print(print)) => self.print(print)?,
            Act::Step(Step::Pour(pour)) => self.pour(pour.channel, pour.flood)?,
            Act::Step(Step::Gate) if self.watched.contains(&probe) => format!("idle {name}"),
            // Something follows the sleep, so that the shell does not become it.
            Act::Step(Step::Gate) => syntax.pick(format!("sleep {SECONDS}; :"), format!("Start-Sleep {SECONDS}")),
            Act::Step(Step::Spawn(spawn)) => self.spawn(spawn)?,
            Act::Step(Step::Exit(code)) => format!("exit {code}"),
            _ if syntax != Syntax::Sh => return Err(STEP),
            Act::Posix(command) => command.clone(),
            Act::WaitToBeTold => format!("hold {name}"),
            Act::Step(Step::Pause) => "sleep 0.2".into(),
            Act::Step(Step::Chatter(Pace::Steady)) if self.watched.contains(&probe) => format!("chat {name}"),
            Act::Step(Step::Chatter(Pace::Steady)) => {
                format!("i=0; while [ $((i += 1)) -le {SECONDS}00 ]; do echo tick; sleep 0.01; done")
            }
            Act::Step(Step::CloseOutput) => "exec >/dev/null 2>&1".into(),
            Act::Step(Step::PrintByPath(print)) => {
                let stream = if print.channel == Channel::Stderr { "stderr" } else { "stdout" };
                format!("{} >/dev/{stream}", self.print(&Print { channel: Channel::Stdout, ..*print })?)
            }
            Act::Step(Step::Prompt(text)) => format!("( echo {} >/dev/tty ) 2>/dev/null", quote(&cast.text(*text))),
            Act::Step(Step::ReadLine) => "IFS= read -r line; printf 'read: [%s]\\n' \"$line\"".into(),
            Act::Step(Step::ReadToEnd) => format!("cat; echo '[{name}] {END_OF_INPUT}'"),
            // It signals itself alone, and leaves no core dump.
            Act::Step(Step::Die(signal)) => format!("ulimit -c 0; kill -s {} $$", &signal.name()["SIG".len()..]),
            Act::Step(Step::Trap(trap)) => {
                let reaction = match trap.reaction {
                    Reaction::CarryOn if actor.reports_signals => format!("echo [{name}] {CAUGHT}"),
                    Reaction::CarryOn => String::new(),
                    Reaction::Exit(code) => format!("exit {code}"),
                    Reaction::CleanUp => format!("echo [{name}] {CLEANED_UP}; exit 0"),
                };
                format!("trap \"{}\" {}", reaction.replace('[', "\\["), &trap.signal.name()["SIG".len()..])
            }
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
