//! How a command reaches the process that holds its task's lock.
//!
//! A call is one connection: the command as a line of JSON, an empty line back to say that it is
//! being carried out, then its result. Without the empty line it certainly was not, and can be
//! tried again.

use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::net::{SendFlags, Shutdown};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use crate::model::{Command, Message, Refusal, RefusalCode};

/// The longest message, with every character escaped.
const COMMAND_BYTES: u64 = 8 * Message::MAX_BYTES as u64;
/// The least that any system allows for a socket's path.
const ADDRESS_BYTES: usize = 103;
const TAKEN: &[u8] = b"\n";

/// The holder's end. Removing its file is left to one who is sure to hold the lock still.
pub(super) struct Socket {
    listener: UnixListener,
    callers: JoinSet<io::Result<(Vec<u8>, UnixStream)>>,
}

/// One that waits for a result.
pub(super) struct Caller(UnixStream);

pub(super) enum Call {
    Answered(Result<(), Refusal>),
    /// Nothing was done.
    NotTaken,
    /// The holder died with the command in hand.
    Lost,
}

impl Socket {
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::remove_file(path).ok();
        let listener = UnixListener::bind(&Address::of(path)?.path)?;
        fs::set_permissions(path, PermissionsExt::from_mode(0o600))?;
        Ok(Self {
            listener,
            callers: JoinSet::new(),
        })
    }

    /// A caller that is slow to speak holds up no other. Dropping the future loses nothing.
    pub async fn next(&mut self) -> io::Result<(Result<Command, Refusal>, Caller)> {
        loop {
            tokio::select! {
                accepted = self.listener.accept() => drop(self.callers.spawn(read_line(accepted?.0))),
                Some(read) = self.callers.join_next() => {
                    // The write fails if the caller has given up, and told its user so.
                    if let Ok(Ok((line, stream))) = read
                        && rustix::net::send(&stream, TAKEN, SendFlags::empty()).is_ok()
                    {
                        return Ok((parse(&line), Caller(stream)));
                    }
                }
            }
        }
    }
}

impl Caller {
    pub async fn reply(mut self, result: Result<(), Refusal>) -> io::Result<()> {
        self.0.write_all(&serde_json::to_vec(&result)?).await
    }
}

async fn read_line(mut stream: UnixStream) -> io::Result<(Vec<u8>, UnixStream)> {
    let mut line = Vec::new();
    let mut reader = BufReader::new((&mut stream).take(COMMAND_BYTES));
    reader.read_until(b'\n', &mut line).await?;
    Ok((line, stream))
}

fn parse(line: &[u8]) -> Result<Command, Refusal> {
    serde_json::from_slice(line).map_err(|error| {
        RefusalCode::Unsupported.because(format!(
            "agent-tui {}, which runs this task, cannot read that command ({error}). Close the task there first.",
            env!("CARGO_PKG_VERSION")
        ))
    })
}

/// `deadline` is for the holder to take the command, which may then take as long as it needs.
pub(super) async fn call(path: &Path, command: &Command, deadline: Instant) -> Call {
    let connect = async { UnixStream::connect(&Address::of(path)?.path).await };
    let Ok(mut stream) = connect.await else {
        return Call::NotTaken;
    };
    let offer = async {
        let line = serde_json::to_string(command)? + "\n";
        stream.write_all(line.as_bytes()).await?;
        stream.read_u8().await
    };
    if !matches!(timeout_at(deadline, offer).await, Ok(Ok(_))) {
        // After this the holder cannot take it, but it may just have.
        rustix::net::shutdown(&stream, Shutdown::Both).ok();
        return match rustix::io::read(&stream, &mut [0]) {
            Ok(1) => Call::Lost,
            _ => Call::NotTaken,
        };
    }
    let mut result = Vec::new();
    stream.read_to_end(&mut result).await.ok();
    serde_json::from_slice(&result).map_or(Call::Lost, Call::Answered)
}

/// A path to a socket that is short enough to use, through a link if need be.
struct Address {
    path: PathBuf,
    _link: Option<tempfile::TempDir>,
}

impl Address {
    fn of(socket: &Path) -> io::Result<Self> {
        let (mut path, mut _link) = (socket.to_owned(), None);
        if let (Some(dir), Some(name)) = (socket.parent(), socket.file_name())
            && socket.as_os_str().len() > ADDRESS_BYTES
        {
            let short = _link
                .insert(tempfile::tempdir_in("/tmp")?)
                .path()
                .join("task");
            symlink(dir, &short)?;
            path = short.join(name);
        }
        Ok(Self { path, _link })
    }
}
