//! Probes as shell text. Whatever waits ends by itself within a minute, and signals no other process.
//!
//! A probe that is watched touches a file every second. That shows whether it is alive with no pid, no `ps` and no kill.

use std::collections::BTreeSet;
use std::mem::take;

use super::Writer;
use crate::case::handles::{CallId, ProbeId};
use crate::case::record::Awaiting;
use crate::model::contract::probes::{Placement, Reaction};
use crate::model::contract::scratch::Shape;
use crate::model::contract::types::Channel;
use crate::model::declares::Dialect;
use crate::probe::flood::Flood;
use crate::probe::wire::Action;
use crate::shell::{self, Form, Invocation, Word, quote};

pub const FLOOD_LINE_BYTES: u64 = 64;
/// What a probe says after its name.
pub const CAUGHT: &str = "has caught a signal";
pub const CLEANED_UP: &str = "has cleaned up";
pub const END_OF_INPUT: &str = "is at the end of its input";
const SPAWN: &str = "function spawn($code) {\n  $text = [Text.Encoding]::Unicode.GetBytes(\"function spawn {$function:spawn}; $code\")\n  \
    Start-Process (Get-Process -Id $PID).Path -NoNewWindow \"-NoProfile -OutputFormat Text -EncodedCommand $([Convert]::ToBase64String($text))\"\n}\n";

/// What takes the place of a gate that the fixture opened.
#[derive(Clone, Copy, PartialEq)]
pub enum Gate {
    /// In a foreground call a person can take no other step, so the probe only waits a little.
    Brief,
    UntilTold,
}

/// What a probe has to do beside its own steps, for a person to see what the host saw.
#[derive(Default)]
pub struct Script {
    pub first: BTreeSet<String>,
    pub last_words: BTreeSet<&'static str>,
    pub gates: Vec<Gate>,
    /// How many the fixture has opened, with those inside a flood.
    pub gates_opened: usize,
    pub is_watched: bool,
    pub reports_signals: bool,
}

fn printf(bytes: &[u8]) -> String {
    let escaped = |&byte: &u8| match byte {
        b'\n' => "\\n".into(),
        _ if byte.is_ascii_alphanumeric() || b" _:#".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    match bytes.strip_suffix(b"\n").filter(|word| word.iter().all(u8::is_ascii_alphanumeric)) {
        Some(word) => format!("echo {}", String::from_utf8_lossy(word)),
        None => format!("printf \"{}\"", bytes.iter().map(escaped).collect::<String>()),
    }
}

fn pouring(flood: Flood) -> String {
    let numbered = |end: &str| format!("seq -f \"flood line %-52.0f\" {}{end}", flood.bytes / FLOOD_LINE_BYTES);
    let wide =
        |character: &str| format!("yes {character} | head -n {} | tr -d \"\\n\"", flood.bytes / character.len() as u64);
    match flood.shape {
        Shape::Lines => numbered(""),
        Shape::OneLine => numbered(r#" | tr "\n" " ""#),
        Shape::Frames => numbered(r#" | tr "\n" "\r""#),
        Shape::ThreeByte => wide("€"),
        Shape::FourByte => wide("😀"),
    }
}

/// Whether this action is a gate in the middle of a flood. That only lets the host measure, so a repro has none.
pub fn is_inside_flood(actions: &[(Action, Option<Awaiting>)], index: usize) -> bool {
    match actions.get(index.saturating_sub(1)..=index + 1) {
        Some([(Action::Pour(from, one), _), (_, Some(Awaiting::Gate)), (Action::Pour(to, other), _)]) => {
            from == to && one.shape == other.shape
        }
        _ => false,
    }
}

impl Writer<'_> {
    pub fn script(&mut self, probe: ProbeId) -> &mut Script {
        self.scripts.entry(probe).or_default()
    }

    fn is_powershell(&self) -> bool {
        self.style.dialect == Dialect::Powershell
    }

    pub fn name_of(&self, id: ProbeId) -> String {
        let (name, number) = (&self.record.probes[id].name, u32::from(id) + 1);
        if !self.style.has_packs_words {
            return format!("process-{number}");
        }
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !["", "the", "a"].contains(word));
        let words = words.collect::<Vec<_>>().join("-");
        let is_shared = self.record.probes.iter().filter(|other| other.name == *name).count() > 1;
        if is_shared { format!("{words}-{number}") } else { words }
    }

    pub fn says(&self, probe: ProbeId, words: &str) -> String {
        format!("[{}] {words}", self.name_of(probe))
    }

    fn file_of(&self, name: &str) -> String {
        let folder = if self.is_powershell() { "$([IO.Path]::GetTempPath())" } else { "${TMPDIR:-/tmp}/" };
        format!("\"{folder}repro-{}-{name}\"", self.mark)
    }

    pub fn telling(&self, probe: ProbeId) -> String {
        let file = self.file_of(&format!("{}.go", self.name_of(probe)));
        if self.is_powershell() { format!("Set-Content {file} ''; sleep 2") } else { format!("touch {file}; sleep 2") }
    }

    pub fn checking(&self, probes: &[ProbeId]) -> String {
        let (names, file) = (probes.iter().map(|&probe| self.name_of(probe)).collect::<Vec<_>>(), self.file_of("$p"));
        if self.is_powershell() {
            let each = format!("foreach ($p in '{}')", names.join("', '"));
            let state = format!("if (Test-Path {file}) {{ \"[$p] is running\" }} else {{ \"[$p] has ended\" }}");
            return format!("sleep 3; {each} {{ [IO.File]::Delete({file}) }}; sleep 3\n{each} {{ {state} }}");
        }
        let each = format!("for p in {}; do", names.join(" "));
        let state = format!("[ -e {file} ] && echo \"[$p] is running\" || echo \"[$p] has ended\"");
        format!("sleep 3; {each} rm {file} 2>/dev/null; done; sleep 3\n{each} {state}; done")
    }

    /// Shell text as this runner takes it.
    pub fn for_the_runner(&self, text: String) -> String {
        if self.style.dialect.takes_text() { text } else { serde_json::json!(["sh", "-c", text]).to_string() }
    }

    pub fn command_of(&self, call: CallId) -> String {
        let call = &self.record.calls[call];
        let form = call.form.as_ref().map(|form| self.without_probes(form));
        let written = form.and_then(|form| shell::write(&form, self.style.dialect).ok());
        let spawns = |probe: &ProbeId| self.record.probes[*probe].parent.is_some() || self.record.probes[*probe].trails;
        let definitions = if self.is_powershell() && call.probes.iter().any(spawns) { SPAWN } else { "" };
        written.map_or("# This shell has no way to say that command.".into(), |text| format!("{definitions}{text}"))
    }

    /// The same command with a small script in the place of each probe.
    fn without_probes(&self, form: &Form) -> Form {
        let plain = |run: &Invocation| {
            let Some((probe, own)) = self.record.probe_started_by(run) else { return run.clone() };
            let script = ["-c".into(), self.script_of(probe)].map(Word::Quoted);
            let name = own.first().map(|_| Word::Quoted("sh".into()));
            Invocation { program: "sh".into(), arguments: script.into_iter().chain(name).chain(own.to_vec()).collect() }
        };
        let block = |run: &Invocation| self.record.probe_started_by(run).map(|(probe, _)| self.script_of(probe));
        match form {
            Form::Run(run) | Form::Exec(run) if self.is_powershell() => {
                Form::Verbatim(format!("& {{ {} }}", block(run).unwrap_or_default()))
            }
            Form::Background(part) if self.is_powershell() => {
                let part = shell::write(&self.without_probes(part), Dialect::Powershell);
                part.map_or_else(|_| form.clone(), |text| Form::Verbatim(format!("spawn {{ {text} }}")))
            }
            Form::Run(run) => Form::Run(plain(run)),
            Form::Exec(run) => Form::Exec(plain(run)),
            Form::Heredoc { reader, body, .. } => {
                Form::Heredoc { reader: plain(reader), body: body.clone(), end: "END".into() }
            }
            Form::Everyday(phrase) if !phrase.helper.is_empty() && self.style.dialect.takes_text() => {
                let text = shell::everyday::Writer::plain(self.style.dialect, None).text(form, Default::default());
                text.map_or_else(|_| form.clone(), Form::Verbatim)
            }
            form => form.with_parts(|part| self.without_probes(part)),
        }
    }

    fn script_of(&self, id: ProbeId) -> String {
        let (probe, script) = (&self.record.probes[id], &self.scripts[&id]);
        let (mut children, mut gates) = (probe.children.iter(), script.gates.iter());
        let mut commands: Vec<String> = script.first.iter().cloned().collect();
        let (actions, mut carried_bytes) = (probe.own_actions(), 0);
        let plain = |action: &Action| if self.is_powershell() { in_powershell(action) } else { self.in_sh(id, action) };
        for (index, (action, awaiting)) in actions.iter().enumerate() {
            commands.extend(match action {
                _ if is_inside_flood(actions, index) => None,
                Action::Pour(_, flood) if is_inside_flood(actions, index + 1) => {
                    carried_bytes += flood.bytes;
                    None
                }
                &Action::Pour(channel, flood) => {
                    plain(&Action::Pour(channel, Flood { bytes: flood.bytes + take(&mut carried_bytes), ..flood }))
                }
                Action::Spawn { placement, keeps_stdout, keeps_stderr, .. } => {
                    children.next().map(|&child| self.spawning(child, *placement, [*keeps_stdout, *keeps_stderr]))
                }
                Action::Hold if *awaiting == Some(Awaiting::Gate) => match gates.next() {
                    // Such a gate only lets the host get ready.
                    Some(Gate::Brief) if index == 0 && script.last_words.is_empty() => None,
                    Some(Gate::Brief) => Some("sleep 4".into()),
                    gate => Some(self.idling(id, gate.is_some(), "")),
                },
                Action::Chatter(_) => Some(self.idling(id, false, "echo tick; ")),
                _ => plain(action),
            });
        }
        commands.extend(script.last_words.iter().map(|words| format!("echo \"{}\"", self.says(id, words))));
        let joined =
            |all: String, next: String| if all.ends_with('&') { all + " " + &next } else { all + "; " + &next };
        commands.into_iter().reduce(joined).unwrap_or(if self.is_powershell() { "" } else { ":" }.into())
    }

    /// Short sleeps end soon after their script, which one long sleep would outlive.
    fn idling(&self, id: ProbeId, can_be_told: bool, chatter: &str) -> String {
        let (name, (turns, pause)) = (self.name_of(id), if chatter.is_empty() { (60, "1") } else { (600, "0.1") });
        let [alive, go] = [self.file_of(&name), self.file_of(&format!("{name}.go"))];
        let [touch, told, remove] = match self.is_powershell() {
            true => [
                format!("Set-Content {alive} ''; "),
                format!("if (Test-Path {go}) {{ break }}; "),
                "; Remove-Item -ea 0".into(),
            ],
            false => [format!(": >|{alive}; "), format!("[ -e {go} ] && break; "), "; rm -f".into()],
        };
        let parts = [(self.scripts[&id].is_watched, touch, alive), (can_be_told, told, go)];
        let used = parts.iter().filter(|(is_used, ..)| *is_used);
        let body = used.clone().map(|(_, command, _)| command.as_str()).collect::<String>() + chatter;
        let removals: String = used.map(|(.., file)| format!("{remove} {file}")).collect();
        if self.is_powershell() {
            format!("foreach ($i in 1..60) {{ {body}sleep 1 }}{removals}")
        } else {
            format!("for i in $(seq {turns}); do {body}sleep {pause}; done{removals}")
        }
    }

    fn in_sh(&self, id: ProbeId, action: &Action) -> Option<String> {
        let to = |channel: &Channel| if *channel == Channel::Stderr { " >&2" } else { "" };
        Some(match action {
            Action::Write { channel, bytes, by_path: true } => {
                format!("{} >/dev/std{}", printf(bytes), if *channel == Channel::Stderr { "err" } else { "out" })
            }
            Action::Write { channel, bytes, .. } => printf(bytes) + to(channel),
            Action::Prompt(bytes) => format!("({} >/dev/tty) 2>/dev/null", printf(bytes)),
            // A probe ends if its output is closed under it.
            Action::Pour(channel, flood) => format!("{}{} || exit", pouring(*flood), to(channel)),
            Action::CloseOutput => "exec >/dev/null 2>&1".into(),
            Action::Trap(signal, reaction) => {
                let reaction = match reaction {
                    Reaction::CarryOn if self.scripts[&id].reports_signals => {
                        format!("echo \\{}", self.says(id, CAUGHT))
                    }
                    Reaction::CarryOn => ":".into(),
                    Reaction::Exit(code) => format!("exit {code}"),
                    Reaction::CleanUp => format!("echo \\{}; exit 0", self.says(id, CLEANED_UP)),
                };
                format!("trap \"{reaction}\" {}", signal.name().trim_start_matches("SIG"))
            }
            Action::Read { to_end: true } => format!("cat; echo \"{}\"", self.says(id, END_OF_INPUT)),
            Action::Read { to_end: false } => r#"IFS= read -r line; printf "read: [%s]\n" "$line""#.into(),
            Action::TakeTerminal => "sh -ic : </dev/tty".into(),
            Action::Page => "[ ! -t 1 ] || seq 999 | ${GIT_PAGER:-${PAGER:-less}}".into(),
            Action::Edit => "[ ! -t 1 ] || ${GIT_EDITOR:-${EDITOR:-vi}} /dev/null".into(),
            Action::Hold | Action::Pause => "sleep 0.2".into(),
            Action::Exit(code) => format!("exit {code}"),
            Action::Die(signal) => format!("ulimit -c 0; kill -s {} $$", signal.name().trim_start_matches("SIG")),
            Action::Listen { .. } | Action::Spawn { .. } | Action::Chatter(_) => return None,
        })
    }

    fn spawning(&self, child: ProbeId, placement: Placement, [keeps_stdout, keeps_stderr]: [bool; 2]) -> String {
        let (script, is_orphan) = (self.script_of(child), matches!(placement, Placement::Orphan | Placement::Daemon));
        if self.is_powershell() {
            return if is_orphan {
                format!("spawn {{ spawn {{ {script} }} }}")
            } else {
                format!("spawn {{ {script} }}")
            };
        }
        // Each level of quoting triples the quotes inside it, and macOS has no `setsid` program.
        let apart = |call: &str| format!("perl -MPOSIX -e \"{call}; exec @ARGV\" sh -c {}", quote(&script));
        let mut child = match placement {
            _ if script.len() > super::LONGEST_COMMAND => format!("( {script} )"),
            Placement::SameGroup | Placement::Orphan => format!("( {script} )"),
            Placement::NewGroup => apart("setpgrp"),
            Placement::NewSession | Placement::Daemon => apart("setsid"),
        };
        child.extend((!keeps_stdout).then_some(" >/dev/null"));
        child.extend((!keeps_stderr).then_some(" 2>/dev/null"));
        if is_orphan { format!("( {child} & )") } else { child + " &" }
    }
}

fn in_powershell(action: &Action) -> Option<String> {
    let stream = |channel: &Channel| if *channel == Channel::Stderr { "[Console]::Error" } else { "[Console]::Out" };
    Some(match action {
        Action::Write { channel, bytes, .. } => {
            let text = shell::powershell_quote(String::from_utf8_lossy(bytes).trim_end_matches('\n'));
            format!("{}.Write{}({text})", stream(channel), if bytes.ends_with(b"\n") { "Line" } else { "" })
        }
        Action::Pour(channel, flood) => {
            format!(
                "1..{} | % {{ {}.WriteLine(\"flood line $_\".PadRight(63)) }}",
                flood.bytes / FLOOD_LINE_BYTES,
                stream(channel)
            )
        }
        Action::Read { .. } => "\"read: [$([Console]::In.ReadLine())]\"".into(),
        Action::Exit(code) => format!("exit {code}"),
        _ => return None,
    })
}
