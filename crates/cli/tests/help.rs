//! The command's help.
//!
//! Having a test here also makes Cargo build the binary, which the end-to-end tests in `tests/` run.

use std::process::Command;

#[test]
fn every_command_has_help_and_needs_no_environment() {
    let help = |arguments: &[&str]| {
        let output =
            Command::new(env!("CARGO_BIN_EXE_lojfer")).args(arguments).env_clear().current_dir("/").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let overview = help(&["--help"]);
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help").collect();
    assert!(commands.contains(&"train"));
    for command in commands {
        assert!(help(&[command, "--help"]).contains(&format!("Usage: lojfer {command}")));
    }
}
