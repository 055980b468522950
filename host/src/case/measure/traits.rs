//! Measures what a runner does, whatever it declares. `detect` shows all of it, and a run takes what nobody has said.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use crate::case::Case;
use crate::case::verdict::{Flow, applies};
use crate::model::contract::events::{CallText, Claim, ProbeFolder, ProbeVariable};
use crate::model::contract::output::{Remains, Source};
use crate::model::contract::probes::{Part, Placement, Pour, Print, Spawn, Step};
use crate::model::contract::runner::{LaunchOptions, Request, Way};
use crate::model::contract::scratch::{Place, Planted, Sample, Shape};
use crate::model::contract::script::{Form, Invocation};
use crate::model::contract::types::{Channel, Status};
use crate::model::declares::Streams;

/// A property that a few quick commands show, named as its key. They are in the order in which one session can try them.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "camelCase")]
pub enum Trait {
    Shell,
    Tty,
    Streams,
    InheritsEnv,
    EnvPerCall,
    Reads,
    OutputLimitChars,
    Keeps,
    Parallel,
    // A run needs none of these, since only a promise makes them count.
    Truncation,
    KillsEscapees,
    Ampersand,
    Stdin,
    Confined,
}

/// The second is tried if the first comes whole.
const FLOODS: [u64; 2] = [256 << 10, 2 << 20];
const LINE_BYTES: u64 = 64;

fn print(channel: Channel, text: u32) -> Step {
    Step::Print(Print { channel, text, part: Part::Line })
}

fn spawn(child: u32, placement: Placement) -> Step {
    Step::Spawn(Spawn { child, placement, keeps_stdout: false, keeps_stderr: false })
}

/// What became of a flood.
struct Flooded {
    kept: Remains,
    own_words: [usize; 2],
    is_flagged: bool,
    /// The runner ended the command, and said so.
    was_stopped_openly: bool,
}

impl Case {
    pub async fn probe_that(&mut self, steps: &[Step]) -> Flow<u32> {
        let probe = self.new_probe("the probe".into())?;
        for &step in steps {
            self.add_step(probe, step).await?;
        }
        Ok(probe)
    }

    pub fn plainly(probe: u32) -> Form {
        Form::Run(Invocation { probe, arguments: Vec::new() })
    }

    /// Sends these one after the other as one command, in a session in the workspace.
    pub async fn send_forms(&mut self, forms: Vec<Form>, choose: impl FnOnce(&mut LaunchOptions)) -> Flow<u32> {
        if self.record.sessions.count() == 0 {
            let workspace = self.new_folder(Place::Workspace).await?;
            self.open(workspace, Vec::new())?;
        }
        let mut parts = Vec::new();
        for form in forms {
            parts.push(self.compose(form).await?);
        }
        let command = if let [only] = parts[..] { only } else { self.compose(Form::Sequence(parts)).await? };
        let mut options =
            LaunchOptions { way: Way::Foreground, cwd: None, env: Vec::new(), tty: false, timeout_ms: None };
        choose(&mut options);
        self.launch(0, command, options).await
    }

    pub async fn send_probe(&mut self, probe: u32, way: Way) -> Flow<u32> {
        self.send_forms(vec![Self::plainly(probe)], |options| options.way = way).await
    }

    /// Runs a probe to the end of its call, and returns both.
    async fn ran_with(&mut self, steps: &[Step], before: Vec<Form>, env: Vec<u32>) -> Flow<(u32, u32)> {
        let probe = self.probe_that(steps).await?;
        let call = self.send_forms([before, vec![Self::plainly(probe)]].concat(), |options| options.env = env).await?;
        self.assume(Claim::Starts(probe)).await?;
        self.finish(call).await?;
        Ok((probe, call))
    }

    async fn ran(&mut self, steps: &[Step]) -> Flow<(u32, u32)> {
        self.ran_with(steps, Vec::new(), Vec::new()).await
    }

    /// The declarations that the runner's behaviour shows. A text in their place says why it shows none.
    pub async fn observe(&mut self, which: Trait) -> Flow<Value> {
        Ok(match which {
            Trait::Shell => self.observe_shell().await?,
            Trait::Tty => {
                let (probe, _) = self.ran(&[]).await?;
                let facts = self.inspect(probe).await?;
                match (facts.stdout_terminal, facts.stdin_terminal || facts.stderr_terminal) {
                    // A terminal has no end of input.
                    (true, _) if facts.stdin_terminal => json!({"tty": "always", "stdin": "open"}),
                    (true, _) => json!({"tty": "always"}),
                    (false, false) => json!({"tty": "never"}),
                    (false, true) => "only some streams are a terminal".into(),
                }
            }
            Trait::Streams => self.observe_streams().await?,
            Trait::InheritsEnv => {
                let variable = self.planted_variable(Planted::Ordinary).await?;
                let (probe, _) = self.ran(&[]).await?;
                // One variable that is left out is no promise to withhold the others.
                let is_seen = self.holds(Claim::Sees(ProbeVariable { probe, variable })).await?;
                if is_seen {
                    json!({"inheritsEnv": true})
                } else {
                    "a variable of the runner's is not passed on".into()
                }
            }
            Trait::EnvPerCall => self.observe_variables().await?,
            Trait::Reads => self.observe_reads().await?,
            Trait::OutputLimitChars => self.observe_limit().await?,
            Trait::Keeps => {
                let (folder, variable) =
                    (self.new_folder(Place::Inside(Sample::Plain)).await?, self.new_variable(Sample::Plain)?);
                self.ran_with(&[], vec![Form::Cd(folder), Form::SetVariable(variable)], Vec::new()).await?;
                let (probe, _) = self.ran(&[]).await?;
                let keeps_cwd = self.stage.needs_cd.get().is_none()
                    && self.holds(Claim::StartsIn(ProbeFolder { probe, folder })).await?;
                let env = self.holds(Claim::Sees(ProbeVariable { probe, variable })).await?.then_some("env");
                json!({"keeps": keeps_cwd.then_some("cwd").into_iter().chain(env).collect::<Vec<_>>()})
            }
            Trait::Parallel => self.observe_overlap().await?,
            Trait::Truncation => match self.flooded(Shape::Lines, FLOODS[1]).await?.kept {
                kept if kept.units_kept == kept.units_printed => "all of 2 MiB came".into(),
                Remains { has_first: true, has_last, .. } => {
                    json!({"truncation": if has_last { "both" } else { "head" }})
                }
                Remains { has_last: true, .. } => json!({"truncation": "tail"}),
                _ => "neither end is kept".into(),
            },
            Trait::KillsEscapees => {
                let escapee = self.probe_that(&[Step::Gate]).await?;
                let parent = self.probe_that(&[spawn(escapee, Placement::NewSession), Step::Gate]).await?;
                let call = self.send_probe(parent, Way::AnyStop).await?;
                self.stop(call).await?;
                json!({"killsEscapees": self.holds(Claim::Ends(escapee)).await?})
            }
            Trait::Ampersand => {
                let helper = self.probe_that(&[Step::Gate]).await?;
                self.ran(&[spawn(helper, Placement::SameGroup)]).await?;
                json!({"ampersand": if self.holds(Claim::Ends(helper)).await? { "ends" } else { "survives" }})
            }
            Trait::Stdin => {
                let probe = self.probe_that(&[Step::Gate, Step::ReadToEnd]).await?;
                self.send_probe(probe, Way::Foreground).await?;
                if self.inspect(probe).await?.shares_runner_stdin {
                    return Ok("it is the runner's own".into());
                }
                self.open_gate(probe)?;
                let has_end = self.holds(Claim::Ends(probe)).await? && self.record.probes.get(probe)?.has_finished();
                json!({"stdin": if has_end { "closed" } else { "open" }})
            }
            Trait::Confined => {
                let (probe, outside) = (self.probe_that(&[]).await?, self.new_folder(Place::Outside).await?);
                self.send_forms(vec![Self::plainly(probe)], |options| options.cwd = Some(outside)).await?;
                json!({"confined": self.holds(Claim::NeverStarts(probe)).await?})
            }
        })
    }

    async fn observe_shell(&mut self) -> Flow<Value> {
        const ASKS: &str = r#"echo "bash=$BASH_VERSION zsh=$ZSH_VERSION $SHELLOPTS" ; echo end"#;
        applies(self.record.declares.shell.is_posix(), "a POSIX shell")?;
        self.ran(&[]).await?;
        let Some(said) = self.output_of(ASKS).await? else { return Ok("it did not run the command that asks".into()) };
        let has_version = |shell: &&str| (0..10).any(|digit| said.contains(&format!("{shell}={digit}")));
        Ok(match ["bash", "zsh"].into_iter().find(has_version) {
            None if said.contains("$SHELLOPTS ; echo end") => json!({"shell": "none"}),
            // A Mac's `sh` is bash in its POSIX mode, which does not behave as bash does.
            Some(shell) if !said.contains(":posix") => json!({"shell": shell}),
            _ => json!({"shell": "sh"}),
        })
    }

    /// Whether a result names a code for a failure, and none for a success.
    pub async fn is_silent_on_success(&mut self) -> Flow<bool> {
        let (_, success) = self.ran(&[]).await?;
        if self.finish(success).await?.status != Some(Status::Ended) {
            return Ok(false);
        }
        let (_, failure) = self.ran(&[Step::Exit(3)]).await?;
        Ok(self.finish(failure).await?.exit_code == Some(3))
    }

    pub async fn starts_in_sessions_folder(&mut self) -> Flow<bool> {
        let ((probe, _), folder) = (self.ran(&[]).await?, self.new_folder(Place::Workspace).await?);
        self.holds(Claim::StartsIn(ProbeFolder { probe, folder })).await
    }

    async fn observe_streams(&mut self) -> Flow<Value> {
        let texts = [self.new_text(Sample::Plain).await?, self.new_text(Sample::Plain).await?];
        let (_, call) = self.ran(&[print(Channel::Stderr, texts[0]), print(Channel::Stdout, texts[1])]).await?;
        let Some(&error_at) = self.find(call, Source::Stdout, texts[0]).await?.first() else {
            let is_kept = !self.find(call, Source::Stderr, texts[0]).await?.is_empty();
            return Ok(if is_kept { json!({"streams": "separate"}) } else { "stderr is lost".into() });
        };
        // Two lines that come in order are no promise that all will.
        let is_in_order = self.find(call, Source::Stdout, texts[1]).await?.first() > Some(&error_at);
        let is_promised = self.record.declares.streams == Some(Streams::Ordered);
        Ok(json!({"streams": if is_in_order && is_promised { "ordered" } else { "merged" }}))
    }

    async fn observe_variables(&mut self) -> Flow<Value> {
        let (_, own) = (self.add_variable("HOME".into(), String::new())?, self.new_variable(Sample::Plain)?);
        let mut has_home = Vec::new();
        for env in [Vec::new(), vec![own]] {
            let (probe, _) = self.ran_with(&[], Vec::new(), env).await?;
            has_home.push(
                self.record.probes.get(probe)?.found.as_ref().is_some_and(|it| it.variables.contains_key("HOME")),
            );
        }
        Ok(json!({"envPerCall": if has_home == [true, false] { "replace" } else { "merge" }}))
    }

    async fn observe_reads(&mut self) -> Flow<Value> {
        let text = self.new_text(Sample::Plain).await?;
        let probe = self.probe_that(&[Step::Gate, print(Channel::Stdout, text), Step::Gate]).await?;
        let call = self.send_probe(probe, Way::Job).await?;
        self.assume(Claim::Rests(probe)).await?;
        self.open_gate(probe)?;
        let shown = Claim::Shows(CallText { call, source: Source::Anywhere, text });
        let mut is_readable = self.holds(shown).await?;
        self.ask(call, Request::Read).await?;
        let line = self.record.spelling(self.record.material.texts.check(text)?);
        let is_repeated = self.record.calls.get(call)?.outcome().is_some_and(|read| read.stdout.text.contains(&line));
        self.open_gate(probe)?;
        self.assume(Claim::Ends(probe)).await?;
        if is_readable {
            return Ok(json!({"reads": if is_repeated { "cumulative" } else { "incremental" }}));
        }
        is_readable = self.holds(shown).await?;
        Ok(if is_readable { "a job's output comes only at its end".into() } else { json!({"jobs": false}) })
    }

    async fn flooded(&mut self, shape: Shape, bytes: u64) -> Flow<Flooded> {
        let flood = self.new_flood(shape, bytes)?;
        let (probe, call) = self.ran(&[Step::Pour(Pour { channel: Channel::Stdout, flood })]).await?;
        let (id, answer) = (self.record.calls.check(call)?, self.finish(call).await?);
        let said = self.record.calls[id].raw.as_deref().unwrap_or("").to_lowercase();
        let speaks_of_a_stop =
            ["kill", "terminated", "stopped", "exceeded", "aborted"].iter().any(|word| said.contains(word));
        let is_cut_off = !self.record.probes.get(probe)?.has_finished() || answer.status == Some(Status::Killed);
        Ok(Flooded {
            kept: self.record.remains_of(id, Source::Anywhere, *self.record.material.floods.get(flood)?),
            own_words: self.record.own_words(id),
            is_flagged: self.record.is_flagged_as_cut(id),
            was_stopped_openly: is_cut_off
                && speaks_of_a_stop
                && !matches!(answer.status, Some(Status::Done | Status::TimedOut)),
        })
    }

    /// Whether twice the flood leaves just as much. Output that is lost in a race does not.
    async fn keeps_no_more_of_twice(&mut self, bytes: u64, kept: Remains) -> Flow<bool> {
        Ok(self.flooded(Shape::Lines, bytes * 2).await?.kept.units_kept == kept.units_kept)
    }

    /// A cut is a limit if the result owns up to it, or if it always leaves as much. A rule then asks that it be disclosed.
    async fn observe_limit(&mut self) -> Flow<Value> {
        let usual = self.flooded(Shape::Lines, 2 * LINE_BYTES).await?.own_words;
        for bytes in FLOODS {
            let Flooded { kept, own_words, is_flagged, was_stopped_openly } = self.flooded(Shape::Lines, bytes).await?;
            if kept.units_kept == kept.units_printed {
                continue;
            }
            let is_disclosed = is_flagged || own_words[0] > usual[0] || own_words[1] > usual[1];
            if was_stopped_openly && (!is_disclosed || kept.units_kept == 0) {
                return Ok(json!({"killsAtOutputLimit": true}));
            }
            if kept.units_kept == 0 || !is_disclosed && !self.keeps_no_more_of_twice(bytes, kept).await? {
                return Ok("output is lost, and nothing says so".into());
            }
            let in_one_line = self.flooded(Shape::OneLine, bytes).await?.kept;
            let share = |kept: Remains| kept.units_kept as f64 / kept.units_printed as f64;
            let mut limit = if share(in_one_line) > share(kept) * 1.5 {
                json!({"outputLimitLines": kept.units_kept})
            } else {
                // A cut takes a part of a line with it, at one end or at both.
                json!({"outputLimitChars": (kept.units_kept + 2) * LINE_BYTES})
            };
            if was_stopped_openly {
                limit["killsAtOutputLimit"] = true.into();
            }
            return Ok(limit);
        }
        Ok("all of 2 MiB came".into())
    }

    /// Calls of one lasting shell cannot overlap, whatever the tool in front of it allows.
    async fn observe_overlap(&mut self) -> Flow<Value> {
        if self.record.declares.keeps.as_ref().is_some_and(|kept| !kept.is_empty()) {
            return Ok(json!({"parallel": false}));
        }
        Arc::make_mut(&mut self.record.declares).parallel = true;
        let (first, second) = (self.probe_that(&[Step::Gate]).await?, self.probe_that(&[]).await?);
        let slow = self.send_probe(first, Way::Foreground).await?;
        self.assume(Claim::Rests(first)).await?;
        let (quick, id) = (self.send_probe(second, Way::Foreground).await?, self.record.probes.check(second)?);
        let limit = Instant::now() + Duration::from_millis(500) + self.allowance();
        let overlaps = self.decide(|judge| judge.until(limit, judge.record.probes[id].up.is_some())).await?;
        self.open_gate(first)?;
        self.finish(slow).await?;
        self.finish(quick).await?;
        Ok(json!({"parallel": overlaps}))
    }
}
