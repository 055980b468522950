//! Probes: the steps that they take, and what can be claimed of them.
//!
//! ```no_run
//! let server = probe("server").listen().idle();
//! stopped(Way::AnyStop, probe("parent").spawn(server).idle());
//! expect(server.ends());
//! ```

use super::host::events::{ProbeFolder, ProbeText, ProbeVariable};
use super::host::probes::{self, Pour, Print, Spawn, Step, Trap};
use super::{
    Channel, Claim, Facts, Flood, Folder, Pace, Part, Placement, Reaction, Signal, Stderr, Stdout, Text, Variable,
};

/// A trusted process, which can be started once.
#[derive(Clone, Copy)]
pub struct Probe(pub(super) u32);

/// A process that does nothing yet. After its last step it exits with 0.
pub fn probe(name: &str) -> Probe {
    Probe(probes::new_probe(name))
}

/// Steps, which the probe takes in order once it is started.
impl Probe {
    fn step(self, step: Step) -> Self {
        probes::add_step(self.0, step);
        self
    }

    /// Prints the text, by default as a line on stdout.
    pub fn print(self, text: Text) -> Self {
        self.write(Stdout, text, Part::Line)
    }

    /// Prints the text as a line on stderr.
    pub fn eprint(self, text: Text) -> Self {
        self.write(Stderr, text, Part::Line)
    }

    /// Prints all of the text or a part of it, on either stream.
    pub fn write(self, channel: Channel, text: Text, part: Part) -> Self {
        self.step(Step::Print(Print { channel, text: text.0, part }))
    }

    /// Prints by opening `/dev/stdout` or `/dev/stderr`.
    pub fn print_by_path(self, channel: Channel, text: Text) -> Self {
        self.step(Step::PrintByPath(Print { channel, text: text.0, part: Part::Line }))
    }

    /// Writes to `/dev/tty`.
    pub fn prompt(self, text: Text) -> Self {
        self.step(Step::Prompt(text.0))
    }

    /// Prints a flood.
    pub fn pour(self, channel: Channel, flood: Flood) -> Self {
        self.step(Step::Pour(Pour { channel, flood: flood.0 }))
    }

    /// Prints for as long as it lives.
    pub fn chatter(self, pace: Pace) -> Self {
        self.step(Step::Chatter(pace))
    }

    /// Closes its stdout and stderr.
    pub fn close_output(self) -> Self {
        self.step(Step::CloseOutput)
    }

    /// Starts a child in its own group, on its own pipes, and waits for it to come to rest.
    pub fn spawn(self, child: Self) -> Self {
        self.spawn_as(Placement::SameGroup, child)
    }

    /// Starts a child in another group or session, or as an orphan, and waits for it to come to rest.
    pub fn spawn_as(self, placement: Placement, child: Self) -> Self {
        self.spawn_holding(&[Stdout, Stderr], placement, child)
    }

    /// Starts a child that gets only some of the pipes, and waits for it to come to rest.
    pub fn spawn_holding(self, pipes: &[Channel], placement: Placement, child: Self) -> Self {
        let (keeps_stdout, keeps_stderr) = (pipes.contains(&Stdout), pipes.contains(&Stderr));
        self.step(Step::Spawn(Spawn { child: child.0, placement, keeps_stdout, keeps_stderr }))
    }

    /// Catches a signal from here on, and reacts to it in this way.
    pub fn trap(self, signal: Signal, reaction: Reaction) -> Self {
        self.step(Step::Trap(Trap { signal, reaction }))
    }

    /// Catches these signals, and goes on.
    pub fn ignore(self, signals: &[Signal]) -> Self {
        signals.iter().fold(self, |probe, &signal| probe.trap(signal, Reaction::CarryOn))
    }

    /// Serves on a loopback port that the host picks.
    pub fn listen(self) -> Self {
        self.step(Step::Listen)
    }

    /// Reads one line from stdin.
    pub fn read_line(self) -> Self {
        self.step(Step::ReadLine)
    }

    /// Reads stdin until it ends.
    pub fn read_to_end(self) -> Self {
        self.step(Step::ReadToEnd)
    }

    /// Makes its own group the terminal's foreground, as an interactive shell does.
    pub fn take_terminal(self) -> Self {
        self.step(Step::TakeTerminal)
    }

    /// Waits for a key if git would start a pager here.
    pub fn page(self) -> Self {
        self.step(Step::Page)
    }

    /// Waits for a key if git would start an editor here.
    pub fn edit(self) -> Self {
        self.step(Step::Edit)
    }

    /// Waits until [`Probe::go_on`].
    pub fn idle(self) -> Self {
        self.step(Step::Gate)
    }

    /// Waits until another probe has come to rest.
    pub fn after(self, other: Self) -> Self {
        self.step(Step::After(other.0))
    }

    /// Leaves a gap, so that a reader sees two writes apart.
    pub fn pause(self) -> Self {
        self.step(Step::Pause)
    }

    /// Exits with this code.
    pub fn exit(self, code: u8) -> Self {
        self.step(Step::Exit(code))
    }

    /// Ends itself with this signal.
    pub fn die(self, signal: Signal) -> Self {
        self.step(Step::Die(signal))
    }
}

/// What a fixture can do to a probe.
impl Probe {
    /// Lets it past its next [`Probe::idle`].
    pub fn go_on(self) {
        probes::open_gate(self.0);
    }

    /// Lets it past its next idle step while the runner is frozen, so that output and exit arrive together.
    pub fn go_on_unseen(self) {
        probes::open_gate_unseen(self.0);
    }

    /// Starts it in the runner's own process group.
    pub fn start_beside_runner(self) -> Self {
        probes::start_bystander(self.0);
        self
    }

    /// Sends it a signal.
    pub fn signal(self, signal: Signal) {
        probes::send_signal(self.0, signal);
    }

    /// What it found when it started.
    pub fn facts(self) -> Facts {
        probes::inspect(self.0)
    }
}

/// Claims, for `expect`, `assume` and `holds`.
impl Probe {
    /// The claim that it starts.
    pub fn starts(self) -> Claim {
        Claim::Starts(self.0)
    }

    /// The claim that it has not started by the time that its call returns.
    pub fn never_starts(self) -> Claim {
        Claim::NeverStarts(self.0)
    }

    /// The claim that it comes to rest, alive: in an idle step, or in one that blocks.
    pub fn rests(self) -> Claim {
        Claim::Rests(self.0)
    }

    /// The claim that it gets through all its steps.
    pub fn finishes(self) -> Claim {
        Claim::Finishes(self.0)
    }

    /// The claim that its process is gone, and its port free, soon after the runner has replied.
    pub fn ends(self) -> Claim {
        Claim::Ends(self.0)
    }

    /// The claim that it is gone soon after its call's deadline, whenever the reply comes.
    pub fn ends_on_time(self) -> Claim {
        Claim::EndsOnTime(self.0)
    }

    /// The claim that it still answers, on its port too if it has one.
    pub fn lives(self) -> Claim {
        Claim::Lives(self.0)
    }

    /// The claim that it has caught no signal.
    pub fn undisturbed(self) -> Claim {
        Claim::Undisturbed(self.0)
    }

    /// The claim that it completes its clean-up after a signal.
    pub fn cleans_up(self) -> Claim {
        Claim::CleansUp(self.0)
    }

    /// The claim that it starts in this folder.
    pub fn starts_in(self, folder: Folder) -> Claim {
        Claim::StartsIn(ProbeFolder { probe: self.0, folder: folder.0 })
    }

    /// The claim that it has this variable, with this value.
    pub fn sees(self, variable: Variable) -> Claim {
        Claim::Sees(ProbeVariable { probe: self.0, variable: variable.0 })
    }

    /// The claim that it does not have this variable.
    pub fn lacks(self, variable: Variable) -> Claim {
        Claim::Lacks(ProbeVariable { probe: self.0, variable: variable.0 })
    }

    /// The claim that it got its arguments byte for byte.
    pub fn arguments_intact(self) -> Claim {
        Claim::ArgumentsIntact(self.0)
    }

    /// The claim that it reads this text, and a line break, from stdin.
    pub fn reads(self, text: Text) -> Claim {
        Claim::Reads(ProbeText { probe: self.0, text: text.0 })
    }

    /// The claim that its read of stdin returns with nothing.
    pub fn reads_nothing(self) -> Claim {
        Claim::ReadsNothing(self.0)
    }
}
