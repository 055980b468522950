fn main() -> std::process::ExitCode {
    shell_contract::main()
}
