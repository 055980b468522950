//! The types and host traits generated from `wit/`.

wasmtime::component::bindgen!({
    path: "wit",
    world: "fixture-pack",
    imports: { default: async | trappable },
    exports: { default: async },
    additional_derives: [serde::Serialize, serde::Deserialize, PartialEq, Eq],
});

pub use self::exports::shell_contract::suite::fixtures;
pub use self::shell_contract::suite::{
    about, choices, events, everyday, figures, findings, output, probes, runner, scratch, script, sites, types,
};

/// The WIT package that packs import from.
pub const PACKAGE: &str = "shell-contract:suite";
/// The newest version of it that this host provides.
pub const VERSION: &str = "1.1.0";

impl types::Signal {
    pub const ALL: [Self; 10] = [
        Self::Hangup,
        Self::Interrupt,
        Self::Quit,
        Self::Terminate,
        Self::Kill,
        Self::BrokenPipe,
        Self::Crash,
        Self::User,
        Self::Stop,
        Self::Resume,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Hangup => "SIGHUP",
            Self::Interrupt => "SIGINT",
            Self::Quit => "SIGQUIT",
            Self::Terminate => "SIGTERM",
            Self::Kill => "SIGKILL",
            Self::BrokenPipe => "SIGPIPE",
            Self::Crash => "SIGSEGV",
            Self::User => "SIGUSR1",
            Self::Stop => "SIGSTOP",
            Self::Resume => "SIGCONT",
        }
    }
}
