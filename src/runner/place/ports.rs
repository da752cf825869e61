//! Reaches, from this machine, a port that is open on a place's own loopback.
//!
//! Each connection goes the way that a process does. So nothing has to be published when a
//! container starts, and it works in one that has no network at all.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use uuid::Uuid;

use super::{Place, Way, ssh, way};
use crate::runner::{Invocation, Pipes, Process};

/// Below the range from which systems give out ports by themselves.
const UNASSIGNED: std::ops::Range<u16> = 20_000..32_000;
const LOOPBACK_PATIENCE: Duration = Duration::from_secs(1);
/// Out of descriptors, for now.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Joins stdin and stdout to port `$1`, with whatever the place has.
const RELAY: &str = r#"
has() { command -v "$1" >/dev/null; }
has socat && exec socat - "TCP:localhost:$1"
has bash && exec bash -c 'exec 3<>"/dev/tcp/localhost/$0" || exit; cat <&0 >&3 2>&- & exec cat <&3' "$1"
exec nc localhost "$1"
"#;

/// Dropping it closes the port, and the connections through it.
pub struct Forward {
    port: u16,
    _listening: JoinSet<()>,
}

impl Forward {
    /// On this machine's loopback.
    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Place {
    /// One that nothing there listens on now. It blocks.
    pub fn free_port(&self) -> io::Result<u16> {
        if self.destination().is_none() {
            let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            return Ok(listener.local_addr()?.port());
        }
        let sockets = self.sockets()?;
        let is_free = |port: &u16| !names_port(&sockets, *port);
        let start = Uuid::new_v4().as_fields().1.into();
        let ports = UNASSIGNED.cycle().skip(start);
        let free = ports.take(UNASSIGNED.len()).find(is_free);
        free.ok_or_else(|| io::Error::other(format!("{self} has no free port")))
    }

    /// It blocks.
    pub fn is_listening(&self, port: u16) -> io::Result<bool> {
        if self.destination().is_none() {
            let loopbacks = [
                IpAddr::from(Ipv4Addr::LOCALHOST),
                Ipv6Addr::LOCALHOST.into(),
            ];
            let answers = |ip| {
                std::net::TcpStream::connect_timeout(&(ip, port).into(), LOOPBACK_PATIENCE).is_ok()
            };
            return Ok(loopbacks.into_iter().any(answers));
        }
        let listens = |socket: &&str| socket.contains(":0000 0A ") || socket.contains("LISTEN");
        Ok(self
            .sockets()?
            .lines()
            .filter(listens)
            .any(|socket| names_port(socket, port)))
    }

    fn sockets(&self) -> io::Result<String> {
        let list = "cat /proc/net/tcp /proc/net/tcp6 2>/dev/null || netstat -an 2>/dev/null || :";
        Ok(String::from_utf8_lossy(&self.script(list, &[], &[])?).into_owned())
    }

    /// A connection is accepted whether or not anything listens there, and is closed if nothing does.
    pub fn forward(&self, port: u16) -> io::Result<Forward> {
        let mut listening = JoinSet::new();
        let mut near_port = port;
        if self.destination().is_some() {
            // Never the same number: a place that shares our network needs that one itself.
            let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            near_port = listener.local_addr()?.port();
            listening.spawn(self.clone().serve(TcpListener::from_std(listener)?, port));
        }
        Ok(Forward {
            port: near_port,
            _listening: listening,
        })
    }

    async fn serve(self, listener: TcpListener, port: u16) {
        let mut connections = JoinSet::new();
        loop {
            while connections.try_join_next().is_some() {}
            match listener.accept().await {
                Ok((stream, _)) => drop(connections.spawn(self.clone().relay(stream, port))),
                Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
            }
        }
    }

    async fn relay(self, mut stream: TcpStream, port: u16) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let (process, mut pipes) = tokio::task::spawn_blocking(move || self.dial(port)).await??;
        let (mut requests, mut answers) = stream.split();
        let send = async {
            copy(&mut requests, &mut pipes.stdin).await.ok();
            drop(pipes.stdin);
            copy(&mut pipes.stderr, &mut sink()).await.ok();
            std::future::pending().await
        };
        tokio::select! {
            _ = copy(&mut pipes.stdout, &mut answers) => {}
            () = send => {}
        }
        answers.shutdown().await.ok();
        process.end(Duration::ZERO).await;
        Ok(())
    }

    fn dial(&self, port: u16) -> io::Result<(Process, Pipes)> {
        match self.destination().map(|there| &there.way) {
            Some(Way::Ssh { host, options }) => {
                let client = ssh::client(host, options, &["-W", &format!("localhost:{port}")])?;
                Process::spawn_unguarded(&way::installed(&client)?)
            }
            _ => {
                let args = ["-c", RELAY, "sh", &port.to_string()];
                self.spawn(&Invocation::new("sh", &args, Path::new("/")))
            }
        }
    }
}

/// As Linux or the `netstat` of BSD writes it.
fn names_port(sockets: &str, port: u16) -> bool {
    [format!(":{port:04X} "), format!(".{port} ")]
        .iter()
        .any(|it| sockets.contains(it))
}
