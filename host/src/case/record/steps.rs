//! What a case asked of the runner, as steps in plain shell for a person to follow.

use super::{Call, Method, Probe, Record};
use crate::model::contract::types::Channel;
use crate::probe::wire::Action;
use crate::shell::quote;

impl Record {
    /// `None` if a probe does something that plain shell cannot say in a line.
    fn plain_script(&self, probe: &Probe) -> Option<String> {
        let mut children = probe.children.iter();
        let step = |(action, _): &(Action, _)| {
            Some(match action {
                Action::Write { channel, bytes, .. } => {
                    let text = quote(str::from_utf8(bytes).ok()?.trim_end());
                    format!("echo {text}{};", if *channel == Channel::Stderr { " >&2" } else { "" })
                }
                Action::Spawn { .. } => format!("({}) &", self.plain_script(&self.probes[*children.next()?])?),
                Action::Read { to_end: true } => "cat;".into(),
                Action::Read { to_end: false } => "read line;".into(),
                Action::Hold => "sleep 600;".into(),
                Action::Pause => "sleep 0.05;".into(),
                Action::Exit(code) => format!("exit {code};"),
                _ => return None,
            })
        };
        Some(probe.actions.iter().map(step).collect::<Option<Vec<_>>>()?.join(" ").trim_end_matches(';').into())
    }

    fn plain_command(&self, call: &Call) -> Option<String> {
        let roots = call.probes.iter().map(|&probe| &self.probes[probe]).filter(|probe| probe.parent.is_none());
        let scripts = roots.map(|probe| Some(format!("sh -c {}", quote(&self.plain_script(probe)?))));
        Some(scripts.collect::<Option<Vec<_>>>()?.join("; ")).filter(|command| !command.is_empty())
    }

    pub fn plain_steps(&self) -> Option<String> {
        let mut out = String::new();
        for request in self.requests.values() {
            let (call, number) = (request.call().map(|id| &self.calls[id]), request.call().map_or(0, u32::from) + 1);
            out += &match request.method {
                Method::Run => format!("# Call {number}. Run this:\n{}\n", self.plain_command(call?)?),
                Method::Start => format!("# Call {number}. Start this as a job:\n{}\n", self.plain_command(call?)?),
                Method::Open => continue,
                Method::Close => "# Close the session.\n".into(),
                Method::Write => format!("# Write a line to call {number}.\n"),
                method if call.is_some() => format!("# Send `{method}` for call {number}.\n"),
                method => format!("# Send `{method}`.\n"),
            };
        }
        Some(out.trim_end().to_owned())
    }
}
