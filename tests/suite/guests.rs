//! Builds small packs from WebAssembly text, for guests that no SDK would let anyone write.
//!
//! In a guest's code, `{name 1 2}` calls the host function of that name with those arguments, as the
//! canonical ABI flattens them, padded with zeros. A quoted argument is a string or a list of bytes.
//! Results are dropped unless the name starts with `=`. Handles count from 0 in each table.
//! `{store 96 "text"}` puts a string's address and length at that address.

use wit_parser::abi::{AbiVariant, WasmType};
use wit_parser::{Resolve, WorldItem};

use crate::support::in_checkout;

/// The parts of WASI that the guests here reach for, and one that no pack may have.
const WASI: &str = "
package test:guests;
world guest {
    include shell-contract:suite/fixture-pack@1.1.0;
    import wasi:cli/environment@0.2.0;
    import wasi:cli/stdout@0.2.0;
    import wasi:cli/exit@0.2.0;
    import wasi:clocks/monotonic-clock@0.2.0;
    import wasi:filesystem/preopens@0.2.0;
    import wasi:random/random@0.2.0;
    import wasi:sockets/tcp-create-socket@0.2.0;
    import wasi:http/outgoing-handler@0.2.0;
}
package wasi:io@0.2.0 {
    interface poll { resource pollable { block: func(); } }
    interface error { resource error; }
    interface streams {
        use error.{error};
        variant stream-error { last-operation-failed(error), closed }
        resource output-stream { write: func(contents: list<u8>) -> result<_, stream-error>; }
    }
}
package wasi:cli@0.2.0 {
    interface environment {
        get-environment: func() -> list<tuple<string, string>>;
        get-arguments: func() -> list<string>;
    }
    interface stdout { use wasi:io/streams@0.2.0.{output-stream}; get-stdout: func() -> output-stream; }
    interface exit { exit: func(status: result); }
}
package wasi:clocks@0.2.0 {
    interface monotonic-clock { use wasi:io/poll@0.2.0.{pollable}; subscribe-duration: func(when: u64) -> pollable; }
}
package wasi:filesystem@0.2.0 {
    interface types { resource descriptor; }
    interface preopens { use types.{descriptor}; get-directories: func() -> list<tuple<descriptor, string>>; }
}
package wasi:random@0.2.0 { interface random { get-random-bytes: func(len: u64) -> list<u8>; } }
package wasi:sockets@0.2.0 {
    interface network {
        enum ip-address-family { ipv4, ipv6 }
        enum error-code {
            unknown, access-denied, not-supported, invalid-argument, out-of-memory, timeout, concurrency-conflict,
            not-in-progress, would-block, invalid-state, new-socket-limit, address-not-bindable, address-in-use,
            remote-unreachable, connection-refused, connection-reset, connection-aborted, datagram-too-large,
            name-unresolvable, temporary-resolver-failure, permanent-resolver-failure,
        }
    }
    interface tcp { resource tcp-socket; }
    interface tcp-create-socket {
        use network.{ip-address-family, error-code};
        use tcp.{tcp-socket};
        create-tcp-socket: func(family: ip-address-family) -> result<tcp-socket, error-code>;
    }
}
package wasi:http@0.2.0 { interface outgoing-handler { handle: func(); } }
";

/// Where a host function may write its result.
pub const RESULT: u32 = 128;
const DATA: usize = 1024;

/// Ends the case as `skip`, which shows that all before it was allowed.
pub const REACHED_THE_END: &str = r#"{conclude 5 "reached the end"}"#;

#[derive(Clone)]
pub struct Guest {
    pub name: String,
    pub ids: Vec<String>,
    /// Every text of every fixture.
    pub words: String,
    pub sources: usize,
    pub rounds: u32,
    pub pages: u32,
    /// More fields of the module.
    pub fields: String,
    pub describe: String,
    /// The body of `run`, where `$fixture` is the fixture's index and `$n` is free.
    pub run: String,
}

pub fn guest(run: &str) -> Guest {
    let (name, words) = ("evil".into(), "words".into());
    Guest {
        name,
        ids: vec!["attack".into()],
        words,
        sources: 1,
        rounds: 1,
        pages: 16,
        fields: String::new(),
        describe: String::new(),
        run: run.into(),
    }
}

pub fn times(count: u64, code: &str) -> String {
    format!(
        "(local.set $n (i32.const {count})) (loop $again {code} (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))"
    )
}

#[derive(Default)]
struct Memory(Vec<u8>);

impl Memory {
    /// Stores bytes, and returns their address and length.
    fn store(&mut self, bytes: &[u8]) -> [u32; 2] {
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        self.0.extend(bytes);
        [(DATA + self.0.len() - bytes.len()) as u32, bytes.len() as u32]
    }

    fn list(&mut self, fields: &[u32], length: usize) -> [u32; 2] {
        [self.store(&fields.iter().flat_map(|field| field.to_le_bytes()).collect::<Vec<_>>())[0], length as u32]
    }
}

impl Guest {
    fn metadata(&self, memory: &mut Memory) -> u32 {
        let words = memory.store(self.words.as_bytes());
        let sources = memory.list(&words.repeat(self.sources), self.sources);
        let scenarios = memory.list(&[words[0], words[1], self.rounds], 1);
        let mut fixtures = Vec::new();
        for id in &self.ids {
            let id = memory.store(id.as_bytes());
            fixtures.extend([&id[..], &[1], &words, &[0], &words.repeat(4), &sources, &[0, 0], &scenarios].concat());
        }
        let pack = [memory.store(self.name.as_bytes()), memory.list(&fixtures, self.ids.len())].concat();
        memory.list(&pack, 1)[0]
    }

    pub fn build(&self) -> Vec<u8> {
        let mut resolve = Resolve::default();
        resolve.push_dir(in_checkout("wit")).unwrap();
        let package = resolve.push_str("guests.wit", WASI).unwrap();
        let world = resolve.select_world(&[package], Some("guest")).unwrap();

        let (mut memory, mut imports) = (Memory::default(), std::collections::BTreeSet::new());
        let metadata = self.metadata(&mut memory);
        let mut call = |call: &str| {
            let (head, arguments) = call.split_once(' ').unwrap_or((call, ""));
            if let ("store", Some((at, string))) = (head, arguments.split_once(' ')) {
                let [address, length] = memory.store(string.trim_matches('"').as_bytes()).map(u64::from);
                return format!("(i64.store (i32.const {at}) (i64.const {}))", address + (length << 32));
            }
            let name = head.trim_start_matches('=');
            let (interface, function) = resolve.worlds[world]
                .imports
                .values()
                .filter_map(|item| if let WorldItem::Interface { id, .. } = item { Some(*id) } else { None })
                .find_map(|id| Some((id, resolve.interfaces[id].functions.get(name)?)))
                .unwrap_or_else(|| panic!("there is no function {name}"));
            let signature = resolve.wasm_signature(AbiVariant::GuestImport, function);
            let kind =
                |kind: &WasmType| if matches!(kind, WasmType::I64 | WasmType::PointerOrI64) { "i64" } else { "i32" };
            let kinds = |kinds: &[WasmType]| kinds.iter().map(kind).collect::<Vec<_>>().join(" ");
            let (module, id) = (resolve.id_of(interface).unwrap(), name.replace(['[', ']'], "_"));
            let (params, results) = (kinds(&signature.params), kinds(&signature.results));
            imports
                .insert(format!("(import \"{module}\" \"{name}\" (func ${id} (param {params}) (result {results})))"));
            let mut values = Vec::new();
            for (index, part) in arguments.split('"').enumerate() {
                match index % 2 {
                    0 => values.extend(part.split_whitespace().map(str::to_owned)),
                    _ => values.extend(memory.store(part.as_bytes()).map(|field| field.to_string())),
                }
            }
            values.resize(signature.params.len() - usize::from(signature.retptr), "0".into());
            values.push(RESULT.to_string());
            let push = |(kind_of, value): (&WasmType, &String)| match value.as_str() {
                "$n" => "(local.get $n)".to_owned(),
                _ => format!("({}.const {value})", kind(kind_of)),
            };
            let call = format!("(call ${id} {})", signature.params.iter().zip(&values).map(push).collect::<String>());
            if signature.results.is_empty() || head.starts_with('=') { call } else { format!("(drop {call})") }
        };
        let mut expand = |code: &str| -> String {
            code.split(['{', '}'])
                .enumerate()
                .map(|(index, part)| if index % 2 == 0 { part.to_owned() } else { call(part) })
                .collect()
        };
        let (describe, run) = (expand(&self.describe), expand(&self.run));
        let data: String = memory.0.iter().map(|byte| format!("\\{byte:02x}")).collect();
        let (imports, pages, fields) = (imports.into_iter().collect::<String>(), self.pages, &self.fields);
        let text = format!(
            r#"(module {imports} (memory (export "memory") {pages}) (data (i32.const {DATA}) "{data}") {fields}
                (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (i32.const 0x80000))
                (func (export "shell-contract:suite/fixtures@1.1.0#describe") (result i32) (local $n i32)
                    {describe} (i32.const {metadata}))
                (func (export "shell-contract:suite/fixtures@1.1.0#run") (param $fixture i32) (param i32 i32) (local $n i32)
                    {run}))"#
        );
        let mut module = wat::parse_str(text).unwrap();
        wit_component::embed_component_metadata(&mut module, &resolve, world, wit_component::StringEncoding::UTF8)
            .unwrap();
        wit_component::ComponentEncoder::default().module(&module).unwrap().encode().unwrap()
    }
}

/// Opens session 0 in folder 0, and makes probe 0.
pub const ARRANGE: &str = r#"{new-folder} {open} {new-probe "victim"}"#;
/// Makes probe 0 idle, runs it as call 0, and waits for it to come to rest.
pub const RUN_IDLE_PROBE: &str = "{add-step 0 14} {compose} {launch} {assume 2 0}";
