//! Running the binary in a folder of its own, with no environment.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const MOCK: &str = env!("CARGO_BIN_EXE_mock-engine");

/// The folder of `lojfer` and the examples, which are first brought up to date. They belong to another package, so
/// Cargo does not build them for these tests.
fn programs() -> &'static Path {
    static FOLDER: OnceLock<&Path> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = Path::new(MOCK).parent().unwrap();
        let profile = if folder.ends_with("debug") { "dev".as_ref() } else { folder.file_name().unwrap() };
        let mut build = Command::new(env!("CARGO"));
        build.args(["build", "--locked", "--quiet", "--bins", "--examples", "--profile"]).arg(profile);
        build.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
        assert!(build.status().unwrap().success(), "the programs could not be built");
        folder
    })
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn read_json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.bytes(name)).unwrap()
    }

    /// The paths of the files in a folder and below it, in order.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let names = entries.map(|entry| format!("{folder}/{}", entry.file_name().display()));
        let mut files: Vec<_> =
            names.flat_map(|name| if self.path(&name).is_dir() { self.files(&name) } else { vec![name] }).collect();
        files.sort();
        files
    }

    /// Starts `lojfer` with a command line as a shell would split it.
    pub fn spawn(&self, line: &str) -> Running {
        self.spawn_under(&[], line)
    }

    /// The same, with the binary and its arguments after the words of another command.
    pub fn spawn_under(&self, wrapper: &[&str], line: &str) -> Running {
        let mut command = Command::new("env");
        command.args(wrapper).arg(programs().join("lojfer"));
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path()).env_clear();
        command.env("XDG_STATE_HOME", self.path("state")).env("PATH", "/usr/bin:/bin");
        Running(Some(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    /// Runs one of the example programs in the place of `lojfer`, and checks that it succeeds.
    pub fn example(&self, name: &str, line: &str, input: &str) -> Ran {
        let program = programs().join("examples").join(name);
        // The shell drops the path of `lojfer`, which comes as its first argument.
        let mut running = self.spawn_under(&["sh", "-c", r#"shift; exec "$0" "$@""#, program.to_str().unwrap()], line);
        if !input.is_empty() {
            running.send(input);
        }
        let ran = running.finish();
        assert_eq!(ran.code, Some(0), "{line}: {ran:?}");
        ran
    }

    pub fn run(&self, line: &str) -> Ran {
        self.spawn(line).finish()
    }

    pub fn ok(&self, line: &str) -> Ran {
        let ran = self.run(line);
        assert_eq!(ran.code, Some(0), "{line}\n{}", ran.stderr);
        ran
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json")).stdout).unwrap()
    }

    /// Checks that the command exits as for bad input, with a message that holds `cause`.
    pub fn refuses(&self, line: &str, cause: &str) {
        let ran = self.run(line);
        assert!(ran.code == Some(2) && ran.stderr.contains(cause) && ran.stdout.is_empty(), "{line}: {ran:?}");
    }
}

/// A process that is killed if its test fails.
pub struct Running(Option<Child>);

impl Running {
    pub fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    pub fn send(&mut self, lines: &str) {
        self.child().stdin.as_mut().unwrap().write_all(format!("{lines}\n").as_bytes()).unwrap();
    }

    pub fn signal(mut self, name: &str) -> Ran {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child().id())]).status().unwrap().success()
        );
        self.finish()
    }

    pub fn finish(mut self) -> Ran {
        let Output { status, stdout, stderr } = self.0.take().unwrap().wait_with_output().unwrap();
        Ran {
            code: status.code(),
            stdout: String::from_utf8(stdout).unwrap(),
            stderr: String::from_utf8(stderr).unwrap(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A folder of the public test files. A test that needs one is ignored unless `./run test --all` finds them.
pub fn public_data(folder: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data").join(folder);
    path.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// An outside program. A test that needs one is ignored unless `./run test --all` finds them all.
pub fn program(name: &str) -> String {
    let path = lojfer_arena::Ladder::find_program(name).unwrap_or_else(|| panic!("{name} is not installed"));
    path.display().to_string()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}
