//! Everything that a guest can call. Each function goes straight to the guest's own case.

use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker};

use super::guest::Guest;
use crate::model::contract::{
    FixturePack, about, choices, events, everyday, figures, findings, output, probes, runner, scratch, script, sites,
    types,
};

pub fn linker(engine: &Engine) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    FixturePack::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}

/// Writes host functions that call the case's method of the same name.
macro_rules! to_case {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $(, $waits:tt)?;)+) => {$(
        async fn $name(&mut self, $($argument: $type),*) -> wasmtime::Result<$result> {
            Ok(self.case()?.$name($($argument),*)$(.$waits)??)
        }
    )+};
}

impl types::Host for Guest {}

impl scratch::Host for Guest {
    to_case! {
        fn new_text(sample: scratch::Sample) -> u32, await;
        fn new_filler(bytes: u32, multi_line: bool) -> u32;
        fn new_flood(shape: scratch::Shape, bytes: u64) -> u32;
        fn new_variable(value: scratch::Sample) -> u32;
        fn rebind(variable: u32) -> u32;
        fn planted_variable(kind: scratch::Planted) -> u32, await;
        fn new_folder(place: scratch::Place) -> u32, await;
        fn remove(folder: u32) -> (), await;
        fn strays() -> u32, await;
    }
}

impl script::Host for Guest {
    to_case! {
        fn compose(form: script::Form) -> u32, await;
    }
}

impl probes::Host for Guest {
    to_case! {
        fn new_probe(name: String) -> u32;
        fn add_step(probe: u32, step: probes::Step) -> (), await;
        fn open_gate(probe: u32) -> ();
        fn open_gate_unseen(probe: u32) -> (), await;
        fn start_bystander(probe: u32) -> (), await;
        fn send_signal(probe: u32, signal: types::Signal) -> (), await;
        fn inspect(probe: u32) -> probes::Facts, await;
    }
}

impl runner::Host for Guest {
    to_case! {
        fn declared() -> types::Declarations;
        fn use_preset(preset: runner::Preset) -> ();
        fn open(cwd: u32, env: Vec<u32>) -> u32;
        fn launch(session: u32, command: u32, options: runner::LaunchOptions) -> u32, await;
        fn stop(call: u32) -> (), await;
        fn finish(call: u32) -> runner::Answer, await;
        fn ask(call: u32, request: runner::Request) -> runner::Answer, await;
        fn begin_wait(call: u32) -> (), await;
        fn peek(call: u32) -> Option<runner::Answer>, await;
        fn ask_session(session: u32, request: runner::SessionRequest) -> runner::Answer, await;
        fn listed(call: u32) -> Option<types::Status>;
        fn unknown_job(session: u32) -> u32;
        fn end_runner(ending: runner::Ending) -> bool, await;
        fn break_temp(broken: bool) -> (), await;
        fn take_census() -> runner::Census, await;
    }
}

impl output::Host for Guest {
    to_case! {
        fn measure(call: u32, source: output::Source) -> output::Size, await;
        fn remains_of(call: u32, source: output::Source, flood: u32) -> output::Remains, await;
        fn find(call: u32, source: output::Source, text: u32) -> Vec<u64>, await;
    }
}

impl events::Host for Guest {
    to_case! {
        fn expect(claim: events::Claim) -> (), await;
        fn assume(claim: events::Claim) -> (), await;
        fn holds(claim: events::Claim) -> bool, await;
        fn conclude(verdict: events::Verdict) -> ();
        fn linger(ms: u32) -> (), await;
        fn keep_waiting() -> bool, await;
    }

    async fn log(&mut self, line: String) -> wasmtime::Result<()> {
        Ok(Guest::log(self, line)?)
    }
}

impl findings::Host for Guest {
    to_case! {
        fn missed(miss: findings::Miss) -> (), await;
        fn advise(likely: String, fix: String) -> ();
        fn shown_by(sign: String, call: Option<u32>, probe: Option<u32>) -> ();
    }

    async fn owns(&mut self, fixture: String, kind: String) -> wasmtime::Result<()> {
        Ok(self.note_ownership(fixture, kind)?)
    }
}

impl about::Host for Guest {
    async fn state(&mut self, key: String, value: String) -> wasmtime::Result<()> {
        Ok(self.note_statement(key, value)?)
    }
}

impl figures::Host for Guest {
    to_case! {
        fn runner_declares(key: String) -> bool;
        fn of_runner(name: String) -> u64, await;
        fn of_call(call: u32, name: String) -> u64, await;
    }
}

impl sites::Host for Guest {
    to_case! {
        fn is_elsewhere() -> bool;
        fn cut_connections() -> (), await;
    }
}

impl choices::Host for Guest {
    to_case! {
        fn choose(below: u32) -> u32;
        fn is_selected(fixture: String) -> bool;
        fn suggest(numbers: Vec<u32>) -> ();
    }
}

impl everyday::Host for Guest {
    to_case! {
        fn names(group: String) -> Vec<String>;
        fn say(name: String, parts: Vec<u32>, words: Vec<String>) -> u32, await;
        fn compare(command: u32, sending: Vec<String>) -> (), await;
        fn next_call(name: String, text: Option<u32>) -> (), await;
    }
}
