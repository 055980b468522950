//! The named limits on what a pack may use.

use std::sync::atomic::{AtomicU64, Ordering};

use strum::{EnumCount, IntoEnumIterator};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::EnumIter, strum::EnumCount)]
#[strum(serialize_all = "kebab-case")]
pub enum Limit {
    PackBytes,
    CompileMs,
    CompileMemoryBytes,
    Fixtures,
    CasesPerFixture,
    TextBytes,
    ListItems,
    MemoryBytes,
    TableElements,
    Globals,
    Instances,
    StackBytes,
    CpuMs,
    WallMs,
    DescribeMs,
    HostCallBytes,
    RandomBytes,
    LogBytes,
    Handles,
    Choices,
    Steps,
    ScriptDepth,
    CommandBytes,
    Probes,
    Terminals,
    Ports,
    RunnerCalls,
    FloodBytes,
    ScratchBytes,
    LiveProbes,
    RunMemoryBytes,
    RunProbes,
    RunTerminals,
    RunPorts,
    RunRunnerCalls,
    RunFloodBytes,
    RunScratchBytes,
}

impl Limit {
    pub fn default_value(self) -> u64 {
        match self {
            Self::PackBytes => 64 * MIB,
            Self::CompileMs => 300_000,
            Self::CompileMemoryBytes => 2 * GIB,
            Self::Fixtures => 500,
            Self::CasesPerFixture => 100,
            Self::TextBytes => 1000,
            Self::ListItems => 32,
            Self::MemoryBytes => 128 * MIB,
            Self::TableElements => 200_000,
            Self::Instances => 200,
            Self::StackBytes => MIB,
            Self::Globals => 10_000,
            Self::LiveProbes => 1024,
            Self::CpuMs => 10_000,
            Self::WallMs => 480_000,
            Self::DescribeMs => 10_000,
            Self::HostCallBytes => 4 * MIB,
            Self::RandomBytes | Self::LogBytes => 64 * KIB,
            Self::Handles => 4096,
            Self::Choices => 20_000,
            Self::Steps => 256,
            Self::ScriptDepth => 16,
            Self::CommandBytes => 512 * KIB,
            Self::Probes => 128,
            Self::Terminals | Self::Ports => 16,
            Self::RunnerCalls => 1000,
            Self::FloodBytes => GIB,
            Self::ScratchBytes => MIB,
            Self::RunMemoryBytes => 320 * MIB,
            Self::RunProbes => 20_000,
            Self::RunTerminals | Self::RunPorts => 1000,
            Self::RunRunnerCalls => 100_000,
            Self::RunFloodBytes => 32 * GIB,
            Self::RunScratchBytes => 256 * MIB,
        }
    }

    /// The limit on the sum of this one over all of a pack's cases.
    fn per_run(self) -> Option<Self> {
        Some(match self {
            Self::Probes => Self::RunProbes,
            Self::Terminals => Self::RunTerminals,
            Self::Ports => Self::RunPorts,
            Self::RunnerCalls => Self::RunRunnerCalls,
            Self::FloodBytes => Self::RunFloodBytes,
            Self::ScratchBytes => Self::RunScratchBytes,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the pack went past the limit `{limit}` ({value}); `--limit {limit}=N` changes it")]
pub struct Exceeded {
    pub limit: Limit,
    pub value: u64,
}

/// The value of every limit for one run.
#[derive(Clone, Debug)]
pub struct Limits([u64; Limit::COUNT]);

impl Default for Limits {
    fn default() -> Self {
        let mut limits = Self([0; Limit::COUNT]);
        Limit::iter().for_each(|limit| limits.set(limit, limit.default_value()));
        limits
    }
}

impl Limits {
    pub fn get(&self, limit: Limit) -> u64 {
        self.0[limit as usize]
    }

    pub fn size(&self, limit: Limit) -> usize {
        usize::try_from(self.get(limit)).unwrap_or(usize::MAX)
    }

    pub fn set(&mut self, limit: Limit, value: u64) {
        self.0[limit as usize] = value;
    }

    pub fn exceeded(&self, limit: Limit) -> Exceeded {
        Exceeded { limit, value: self.get(limit) }
    }

    pub fn check(&self, limit: Limit, amount: impl TryInto<u64>) -> Result<(), Exceeded> {
        match amount.try_into() {
            Ok(amount) if amount <= self.get(limit) => Ok(()),
            _ => Err(self.exceeded(limit)),
        }
    }
}

/// Running totals, for one case or for one pass over a pack.
#[derive(Debug)]
pub struct Usage([AtomicU64; Limit::COUNT]);

impl Default for Usage {
    fn default() -> Self {
        Self([const { AtomicU64::new(0) }; Limit::COUNT])
    }
}

impl Usage {
    pub fn total(&self, limit: Limit) -> u64 {
        self.0[limit as usize].load(Ordering::Relaxed)
    }

    /// Adds to a total, unless that would pass the limit.
    pub fn add(&self, limits: &Limits, limit: Limit, amount: u64) -> Result<(), Exceeded> {
        let within = |total: u64| total.checked_add(amount).filter(|sum| *sum <= limits.get(limit));
        self.0[limit as usize]
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, within)
            .map(drop)
            .map_err(|_| limits.exceeded(limit))
    }

    pub fn give_back(&self, limit: Limit, amount: u64) {
        self.0[limit as usize].fetch_sub(amount, Ordering::Relaxed);
    }

    /// Adds to a case's total, and to the run's where there is a limit on that too.
    pub fn charge(&self, run: &Self, limits: &Limits, limit: Limit, amount: u64) -> Result<(), Exceeded> {
        self.add(limits, limit, amount)?;
        limit.per_run().map_or(Ok(()), |limit| run.add(limits, limit, amount))
    }
}

/// A pack's limits, and what its cases have used so far in one pass over it.
#[derive(Debug, Default)]
pub struct Budget {
    pub limits: Limits,
    pub usage: Usage,
}

impl Budget {
    pub fn unspent(limits: &Limits) -> std::sync::Arc<Self> {
        Self { limits: limits.clone(), ..Self::default() }.into()
    }
}
