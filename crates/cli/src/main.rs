//! The `lojfer` command.

fn main() -> std::process::ExitCode {
    lojfer_cli::main(lojfer_cli::Registry::default())
}
