#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| shell_contract_fuzz::probe::wire::check_any_input(bytes));
