use std::process::ExitCode;

fn main() -> ExitCode {
    wavebench::main()
}
