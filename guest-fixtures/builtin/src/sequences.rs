//! Calls in any order, held against a small model of what should be running.

use crate::arrange::*;
use crate::sdk::*;

/// One step in this many is a case's last.
const STEPS: u32 = 24;
const MOST_STEPS: u32 = 30;
const MOST_LIVE: usize = 3;
/// Long enough never to fire.
const PENDING_MS: u64 = 120_000;

pub fn rules() -> Vec<Rule> {
    let rule = must("call-sequences", "In whatever order calls come, each touches its own command and no other.")
        .because("Agents start, read, stop and close in orders that no one wrote a test for.")
        .likely("Commands share some state, such as a buffer, a flag or a process group, that one of the calls resets.")
        .fix("Keep all state with the command that it is about. The steps under `repro` are the fewest that show it.")
        .owns(&["other generated"])
        .builds_on(&[
            "background-server-lifecycle",
            "job-status",
            "job-input",
            "job-interrupt",
            "cancel-ends-tree",
            "exit-code",
            "jobs-end-with-session",
            "kill-spares-other-jobs",
            "cancel-spares-other-calls",
            "server-survives-next-command",
            "next-call-after-stop",
            "job-output-live",
            "job-reads-add-up",
            "finished-job-readable",
            "plain-commands-work",
        ])
        .race("starts, reads, writes, interrupts, kills, cancels and closes", 4, |_| Model::new().act());
    topic("Everyday commands", [rule])
}

struct Running {
    call: Call,
    probe: Probe,
    printed: Text,
    is_job: bool,
    is_live: bool,
}

struct Model {
    session: Session,
    commands: Vec<Running>,
}

impl Model {
    fn new() -> Self {
        Self { session: Session::open(workspace()), commands: Vec::new() }
    }

    fn act(mut self) {
        let steps: [fn(&mut Self, usize); 10] = [
            Self::run,
            Self::start,
            Self::kill,
            Self::read,
            Self::write,
            Self::interrupt,
            Self::cancel,
            Self::close,
            Self::begin,
            Self::start,
        ];
        for _ in (0..MOST_STEPS).take_while(|_| choose(STEPS) != 0) {
            pick(&steps)(&mut self, choose(MOST_LIVE as u32 + 1) as usize);
            self.commands.iter().filter(|it| it.is_live).for_each(|it| expect(it.probe.lives()));
        }
        self.cancel(0);
        self.run(0);
    }

    /// Counted from the latest.
    fn job(&mut self, back: usize) -> Option<&mut Running> {
        let count = self.commands.iter().filter(|it| it.is_job).count();
        self.commands.iter_mut().rev().filter(|it| it.is_job).nth(back % count.max(1))
    }

    fn run(&mut self, code: usize) {
        let text = token();
        let call = self.session.run(probe("a command").print(text).exit(code as u8));
        expect(call.shows(text));
        expect_exit_if_told(call, code as u8);
    }

    fn launch(&mut self, is_job: bool, arrange: impl FnOnce(Probe) -> Draft) {
        let printed = token();
        let probe = probe(&format!("call {}", self.commands.len() + 1)).print(printed);
        let call = arrange(probe).in_session(self.session).send();
        assume(probe.rests());
        self.commands.push(Running { call, probe, printed, is_job, is_live: true });
    }

    /// A job waits for a line, if it can be given one, and then fails.
    fn start(&mut self, _: usize) {
        let room = declared().max_jobs.map_or(MOST_LIVE, |most| MOST_LIVE.min(most as usize));
        if declared().jobs
            && !runner_declares("killOnlyInterrupts")
            && self.commands.iter().filter(|it| it.is_live).count() < room
        {
            self.launch(true, |job| {
                call(as_leader(if declared().input { job.read_line().exit(3) } else { job.idle() })).by(Way::Job)
            });
        }
    }

    /// A foreground call that stays open until it is cancelled.
    fn begin(&mut self, _: usize) {
        let runner = declared();
        if !runner.cancel || self.commands.iter().any(|it| it.is_live && !it.is_job) {
            return;
        }
        let can_wait = runner.parallel
            && runner.keeps_env == Some(false)
            && (runner.timeout == AtDeadline::None || runner.timeout_scope == TimeoutScope::Call);
        self.launch(false, |command| {
            let draft = call(as_leader(command.idle())).by(Way::Cancel);
            if can_wait && runner.timeout != AtDeadline::None { draft.timeout_ms(PENDING_MS) } else { draft }
        });
        if !can_wait {
            return self.cancel(0);
        }
        let quick = probe("a quick call");
        let call = self.session.run(quick);
        only_if(holds(quick.starts()), "the runner queues calls");
        call.finish();
    }

    fn cancel(&mut self, _: usize) {
        for pending in self.commands.iter_mut().filter(|it| it.is_live && !it.is_job) {
            pending.call.stop().finish();
            expect(pending.probe.ends());
            pending.is_live = false;
        }
    }

    fn read(&mut self, back: usize) {
        let Some(job) = self.job(back) else { return };
        job.call.read();
        if job.is_live {
            expect(job.call.is(Status::Running));
            expect(job.call.shows(job.printed));
        }
    }

    fn write(&mut self, back: usize) {
        let (Some(job), true) = (self.job(back), declared().input) else { return };
        let line = token();
        if job.call.write(line).error != Some(ErrorKind::Unsupported) && job.is_live {
            expect(job.probe.reads(line));
            job.is_live = false;
            if !runner_declares("jobsLackStatus") {
                expect_exit_if_told(job.call, 3);
            }
        }
    }

    fn interrupt(&mut self, back: usize) {
        let (Some(job), true) = (self.job(back), declared().interrupt) else { return };
        job.call.interrupt();
        expect(job.probe.ends());
        job.is_live = false;
    }

    fn kill(&mut self, back: usize) {
        let Some(job) = self.job(back) else { return };
        job.call.kill();
        expect(job.probe.ends());
        job.is_live = false;
    }

    fn close(&mut self, _: usize) {
        self.cancel(0);
        self.session.close();
        let ended = std::mem::replace(self, Self::new()).commands;
        if !declared().jobs_outlive_session {
            ended.iter().for_each(|it| expect(it.probe.ends()));
        }
    }
}
