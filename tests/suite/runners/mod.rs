//! Tasks that run somewhere else. Those that need a real sshd or podman are ignored without
//! `tests/agents/run`, which gives them a network of their own.

mod agents;
mod command;
mod container;
mod elsewhere;
pub mod places;
mod services;
mod ssh;

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use agent_tui::runner::{Destination, Invocation, Place, Way};
use proptest::prelude::*;
use tokio::io::AsyncReadExt;
use tokio::runtime::Runtime;

use crate::support::{PATIENCE, Sandbox, eventually, seeded};

/// Answers each line with its reverse, on the port that it is given.
const MIRROR_SERVER: &str = r#"
use IO::Socket::INET;
my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ARGV[0]", Listen => 5) or die $!;
while (my $client = $server->accept) { chomp(my $line = <$client>); print $client reverse($line) . "\n" }
"#;

impl Sandbox {
    /// Adds to the end of config.toml.
    pub fn add_settings(&self, settings: &str) {
        let config = fs::read_to_string(self.config_file()).unwrap();
        self.write(&self.config_file(), &format!("{config}\n{settings}\n"));
    }

    fn runs(&self, word: &str) -> bool {
        let mut args = self.processes().into_iter().flat_map(|(_, args)| args);
        args.any(|arg| arg.to_string_lossy().contains(word))
    }

    #[track_caller]
    fn wait_for_the_end_of(&self, word: &str) {
        eventually(word, || (!self.runs(word)).then_some(()));
    }
}

fn place(way: Way) -> Place {
    Place::from(Destination {
        runner: "there".into(),
        title: "there".into(),
        way,
        env: BTreeMap::new(),
        home: PathBuf::new(),
        own_dir: PathBuf::new(),
        is_sandbox: false,
    })
}

/// Whatever is in them, a program gets its arguments, variables, directory and input as they were,
/// whether it is waited for or started.
fn assert_all_arrives_intact(place: &Place, cases: u32) {
    let (root, runtime) = (tempfile::tempdir().unwrap(), Runtime::new().unwrap());
    let text = "([ '\"$`\\\\\n\r\t\x01;&|*?!#~(){}<>=%-]|[a-z日é]|\\$nl|\\$\\(x\\)){0,12}";
    let inputs = (
        prop::collection::vec(text, 0..4),
        text,
        text,
        any::<Vec<u8>>(),
    );
    proptest!(seeded(cases), |((args, value, dir, input) in inputs)| {
        let dir = root.path().canonicalize().unwrap().join(format!("d{dir}"));
        fs::create_dir_all(&dir).unwrap();
        let print = r#"printf '%s\0' "$PWD" "$nl" "$@"; cat; printf %s "$nl." >&2; exit 3"#;
        let mut invocation = Invocation::new("sh", &["-c", print, "sh"], &dir);
        invocation.args.extend(args.clone());
        invocation.env.insert("nl".into(), value.clone());
        let fields = [dir.display().to_string(), value.clone()].into_iter().chain(args);
        let fields: String = fields.map(|field| field + "\0").collect();

        let output = place.run(&invocation, &input, PATIENCE).unwrap();
        prop_assert_eq!(output.stdout, [fields.as_bytes(), &input].concat());
        prop_assert_eq!((output.status.code(), output.stderr), (Some(3), format!("{value}.").into_bytes()));

        let printed = runtime.block_on(async {
            let (_process, mut outputs) = place.start(&invocation, value.clone()).unwrap();
            let mut printed = String::new();
            outputs.stdout.read_to_string(&mut printed).await.unwrap();
            printed
        });
        prop_assert!(printed.ends_with(&(fields + &value)), "{printed:?}");
    });
}

/// A server there can be reached from here, until it or the forward is dropped.
fn assert_a_port_is_forwarded(place: &Place) {
    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    let port = place.free_port().unwrap();
    let serve = ["-e", MIRROR_SERVER, &port.to_string()];
    let server = place.start(
        &Invocation::new("perl", &serve, Path::new("/")),
        String::new(),
    );
    let (server, forward) = (server.unwrap(), place.forward(port).unwrap());
    let address = ("127.0.0.1", forward.port());
    let ask = || {
        let mut stream = TcpStream::connect(address).ok()?;
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(b"stressed\n").ok()?;
        let (mut reader, mut answer) = (BufReader::new(stream), String::new());
        reader.read_line(&mut answer).ok()?;
        // The server's hanging up reaches us too.
        reader.read_to_string(&mut answer).ok()?;
        Some(answer).filter(|answer| !answer.is_empty())
    };
    assert_eq!(eventually("an answer", ask), "desserts\n");
    runtime.block_on(server.0.end(Duration::ZERO));
    eventually("the server to end", || ask().is_none().then_some(()));
    drop(forward);
    eventually("the port to close", || TcpStream::connect(address).err());
}
