//! Packs: loading them, and running their fixtures under limits.

mod admission;
mod cache;
pub mod compile;
mod guest;
mod imports;
mod metadata;
mod room;
mod source;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use sha2::{Digest, Sha256};
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine, WasmFeatures};

pub use self::guest::Instance;
use self::metadata::{Checked, Described};
pub use self::metadata::{Fixture, name_like};
pub use self::room::Need;
use self::room::{Memory, Room};
pub use self::source::Source;
use crate::model::contract::FixturePackPre;
use crate::model::limits::{Limit, Limits};
use crate::model::report::{About, PackRecord};
use crate::model::text;

const BUILTIN_PACK: &[u8] = include_bytes!("../../packs/builtin.wasm");
/// How often a running guest is interrupted, so that it yields and its time can be counted.
const EPOCH: Duration = Duration::from_millis(10);

pub struct Pack {
    pub record: PackRecord,
    pub about: About,
    pub source: Source,
    pub fixtures: Vec<Fixture>,
    linked: FixturePackPre<guest::Guest>,
    limits: Limits,
    memory: Memory,
    /// The memory that it used to describe itself.
    usual_bytes: u64,
}

pub struct Loader {
    engine: Engine,
    linker: Linker<guest::Guest>,
    binary: PathBuf,
    limits: Limits,
    /// What the guests of all outside packs share.
    memory: Memory,
    /// Why a compiled pack could not be kept.
    pub cache_problem: OnceLock<String>,
}

fn engine(limits: &Limits) -> wasmtime::Result<Engine> {
    // What Rust, C, Python, JavaScript and Go emit, and nothing more.
    let wanted = WasmFeatures::WASM2.difference(WasmFeatures::GC_TYPES)
        | WasmFeatures::COMPONENT_MODEL
        | WasmFeatures::MULTI_MEMORY
        | WasmFeatures::EXTENDED_CONST;
    let stack = limits.size(Limit::StackBytes).clamp(1, 1 << 30);
    let mut config = Config::new();
    config.wasm_features(WasmFeatures::all().difference(wanted), false).wasm_features(wanted, true);
    config.epoch_interruption(true).max_wasm_stack(stack).async_stack_size(stack + (1 << 20));
    // A guest computes next to nothing, so the time to compile it counts for more than its speed.
    config.cranelift_opt_level(wasmtime::OptLevel::None);
    Engine::new(&config)
}

fn hex(digest: &[u8]) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Loader {
    /// `binary` is this program, which compiles in a process of its own.
    pub fn new(binary: &Path, limits: &Limits) -> Result<Self, String> {
        let set_up = || {
            let engine = engine(limits)?;
            wasmtime::Result::Ok((imports::linker(&engine)?, engine))
        };
        let (linker, engine) =
            set_up().map_err(|error: wasmtime::Error| format!("cannot start the WebAssembly engine: {error:#}"))?;
        let weak = engine.weak();
        std::thread::spawn(move || {
            while weak.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                std::thread::sleep(EPOCH);
            }
        });
        Ok(Self {
            engine,
            linker,
            binary: binary.to_owned(),
            limits: limits.clone(),
            memory: Memory::shared(limits),
            cache_problem: OnceLock::new(),
        })
    }

    /// Loads packs. `compiling` is called before a compile, and what it returns is dropped after.
    pub async fn load_all<T>(
        &self,
        sources: &[Source],
        compiling: impl Fn(&Source) -> T,
    ) -> Result<Vec<Arc<Pack>>, String> {
        let mut packs: Vec<Arc<Pack>> = Vec::new();
        for source in sources {
            let loaded = self.load(source, &compiling).await;
            let pack = loaded.map_err(|problem| {
                format!("cannot load the pack {source}: {}", text::defang(&text::line(&problem, 3000)))
            })?;
            match packs.iter().find(|other| other.record.name == pack.record.name) {
                Some(same) if same.record == pack.record => {}
                Some(other) => {
                    return Err(format!(
                        "{} and {source} are both named `{}`. Run them apart",
                        other.source, pack.record.name
                    ));
                }
                None => packs.push(Arc::new(pack)),
            }
        }
        Ok(packs)
    }

    async fn load<T>(&self, source: &Source, compiling: impl Fn(&Source) -> T) -> Result<Pack, String> {
        // The limits are for strangers' packs, and must not keep the suite's own from loading.
        let limits = if *source == Source::Builtin { Limits::default() } else { self.limits.clone() };
        let (sha256, linked) = self.link(source, &limits, &compiling).await?;
        let (described, usual_bytes) = guest::describe(&linked, &limits).await?;
        let builtin = match source {
            Source::File { .. } if described.refers_to_other_rules() => Some(self.describe_builtin(&compiling).await?),
            _ => None,
        };
        let builtin_ids: Vec<&str> = builtin.iter().flat_map(|it| &it.pack.fixtures).map(|it| it.id.as_str()).collect();
        let Checked { name, about, fixtures } =
            metadata::check(described, *source == Source::Builtin, &builtin_ids, &limits)?;
        Ok(Pack {
            record: PackRecord { name, sha256, baseline_sha256: None },
            about,
            source: source.clone(),
            fixtures,
            linked,
            limits,
            memory: if *source == Source::Builtin { Memory::of(u64::MAX) } else { self.memory.clone() },
            usual_bytes,
        })
    }

    async fn describe_builtin<T>(&self, compiling: impl Fn(&Source) -> T) -> Result<Described, String> {
        let (_, linked) = self.link(&Source::Builtin, &Limits::default(), compiling).await?;
        guest::describe(&linked, &Limits::default()).await.map(|(described, _)| described)
    }

    /// Reads, checks and compiles a pack, and gives its hash beside it.
    async fn link<T>(
        &self,
        source: &Source,
        limits: &Limits,
        compiling: impl Fn(&Source) -> T,
    ) -> Result<(String, FixturePackPre<guest::Guest>), String> {
        let bytes = source.file().map_or_else(|| Ok(BUILTIN_PACK.to_vec()), |path| self.read(path))?;
        let sha256 = hex(&Sha256::digest(&bytes));
        source.check_hash(&sha256)?;
        let slot = cache::Slot::find(&self.engine, &sha256);
        let component = match slot.open().and_then(|entry| self.map(entry)) {
            Some(component) => component,
            None => {
                admission::check(&bytes, limits)?;
                let _progress = compiling(source);
                let artefact = compile::in_worker(&self.binary, &bytes, limits).await?;
                if let Err(problem) = slot.write(&artefact) {
                    self.cache_problem.get_or_init(|| problem);
                }
                self.deserialize(&artefact)?
            }
        };
        drop(bytes);
        let linked = self.linker.instantiate_pre(&component).and_then(FixturePackPre::new).map_err(|error| {
            format!("it does not fit this host's WIT: {error:#}. Build it against the WIT that `new pack` writes")
        })?;
        Ok((sha256, linked))
    }

    /// Mapping spares a large pack two copies. Where code cannot be run from that folder, it is read.
    fn map(&self, (mut entry, path): (std::fs::File, PathBuf)) -> Option<Component> {
        // SAFETY: as for `deserialize`, and nothing writes to an entry once it has its name.
        let mapped = unsafe { Component::deserialize_file(&self.engine, path) };
        mapped.ok().or_else(|| {
            let mut artefact = Vec::new();
            entry.read_to_end(&mut artefact).ok().and_then(|_| self.deserialize(&artefact).ok())
        })
    }

    fn deserialize(&self, artefact: &[u8]) -> Result<Component, String> {
        // SAFETY: the bytes are our own worker's output, either fresh or from a cache entry that only
        // this user can write and whose checksum ties it to this pack and engine.
        unsafe { Component::deserialize(&self.engine, artefact) }.map_err(|error| format!("{error:#}"))
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, String> {
        let unreadable = |error: std::io::Error| error.to_string();
        let metadata = std::fs::metadata(path).map_err(unreadable)?;
        if !metadata.is_file() {
            return Err("it is not a file. `pack build DIR --out FILE` makes a pack from a project".into());
        }
        self.limits.check(Limit::PackBytes, metadata.len()).map_err(|exceeded| exceeded.to_string())?;
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        std::fs::File::open(path)
            .and_then(|file| file.take(metadata.len()).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        Ok(bytes)
    }
}

impl Pack {
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Waits until one more guest of this pack fits in memory.
    pub async fn room_for(&self, need: Need) -> Room {
        let bytes = match need {
            Need::Usual => self.usual_bytes,
            Need::Most => self.limits.get(Limit::MemoryBytes),
        };
        self.memory.reserve(bytes).await
    }
}

/// The built-in rules, for tests that have no binary to compile them with.
#[cfg(test)]
pub fn builtin_fixtures() -> Vec<Fixture> {
    let (limits, runtime) =
        (Limits::default(), tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    let engine = engine(&limits).unwrap();
    let linked = imports::linker(&engine).unwrap().instantiate_pre(&Component::new(&engine, BUILTIN_PACK).unwrap());
    let (described, _) =
        runtime.block_on(guest::describe(&FixturePackPre::new(linked.unwrap()).unwrap(), &limits)).unwrap();
    metadata::check(described, true, &[], &limits).unwrap().fixtures
}
