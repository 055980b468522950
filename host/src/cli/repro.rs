//! `explain --repro`: picks the scenarios that plain shell can show.

use super::interruption::Interruption;
use super::runner::RunnerArguments;
use crate::model::declares::Dialect;
use crate::model::text;
use crate::reference::Style;
use crate::suite::rehearsal::rehearse;
use crate::suite::selection::Selected;

const JOB: &str = "in the background";
const MOST_SHOWN: usize = 2;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Syntax {
    Sh,
    Powershell,
}

/// The text to paste, or else why there is none.
pub async fn write(
    selected: &Selected,
    syntax: Syntax,
    interruption: &Interruption,
) -> Result<Result<String, String>, String> {
    let fixture = selected.fixture();
    let (rule, is_builtin) = (&fixture.rule, !fixture.rule.is_outside());
    if selected.generates() {
        let why = "it is generated, so each of its failures brings a repro of its own";
        return Ok(Err(format!("{} has no standalone command: {why}", rule.fixture)));
    }
    let mut waiting: Vec<u32> = (0..fixture.scenarios.len() as u32).filter(|&index| selected.includes(index)).collect();
    let (mut shown, mut lacks) = (Vec::new(), Vec::new());
    // What depends on a promise is no bug in a runner that makes another, so the first runner makes none.
    for style in [Some(Style::NoPromises.to_string()), None] {
        if waiting.is_empty() {
            break;
        }
        let (is_last, runner) = (style.is_none(), RunnerArguments::reference(style, None));
        let dialect = if syntax == Syntax::Sh { Dialect::Sh } else { Dialect::Powershell };
        let rehearsed =
            rehearse(&runner.settings(false)?, (selected, &waiting), dialect, interruption.flag.clone()).await;
        for (index, rehearsed) in
            std::mem::take(&mut waiting).into_iter().zip(rehearsed.map_err(|error| error.to_string())?)
        {
            match rehearsed.map_err(crate::case::Verdict::into_reason) {
                Ok(Some(steps)) => shown.push((index, steps)),
                Ok(None) => lacks.push((index, "it judges by a measure that only the host can take".into())),
                Err(why) if why.contains("promise") => {
                    lacks.push((index, "it depends on what the runner promises".into()))
                }
                Err(why) if is_last => {
                    lacks.push((index, format!("it does not pass on the reference runner here: {why}")))
                }
                Err(_) => waiting.push(index),
            }
        }
    }
    if shown.is_empty() {
        let why = lacks.into_iter().min().map_or("it has no such scenario".into(), |(_, why)| text::line(&why, 300));
        return Ok(Err(format!("{} has no standalone command: {why}", rule.fixture)));
    }
    // Every agent can run a command in the foreground, so those come first.
    shown.sort_by_key(|(index, steps)| (steps.contains(JOB), *index));
    let mut out = if is_builtin { format!("# {}: {}\n", rule.fixture, rule.rule) } else { String::new() };
    out += "# Give the agent one step at a time. A correct runner meets every Expect line. All of it ends by itself in a minute.\n";
    for (index, steps) in shown.into_iter().take(MOST_SHOWN) {
        let scenario = &fixture.scenarios[index as usize];
        let name = if is_builtin { scenario.name.clone() } else { format!("number {}", index + 1) };
        let race = if scenario.rounds > 1 { " (a race: try it several times)" } else { "" };
        out += &format!("\n# Scenario: {name}{race}\n{steps}");
    }
    Ok(Ok(out))
}
