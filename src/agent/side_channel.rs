//! HTTP to a server that an agent runs on a loopback port, beside its pipes.
//!
//! A driver makes [`SideCall`]s, and receives what comes of each as a message of its agent's:
//! `{"served": PATH, "body": JSON}`, or `{"served": PATH, "failure": TEXT, "status": CODE}`.
//!
//! The password stays here and in the agent's environment. No call goes through a proxy, or
//! follows a redirect.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::CONNECTION;
use reqwest::redirect::Policy;
use reqwest::{Response, StatusCode};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpSocket;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::{http, json};
use crate::runner::{Forward, Invocation, Line, LineReader, Place};

const MESSAGE_BYTES: usize = 64 * 1024 * 1024;
const PIPE_BYTES: usize = 64 * 1024;
/// A flood fills this and then waits in the socket.
const MESSAGES_WAITING: usize = 256;
const POST_PATIENCE: Duration = Duration::from_secs(60);

/// How an agent is told where to serve, and whom.
pub struct SideServer {
    pub(super) port_flag: &'static str,
    pub(super) user: &'static str,
    pub(super) password_variable: &'static str,
    /// Follows every path.
    pub(super) query: String,
}

/// To be made only once the agent has shown, on its pipes, that it is the one listening.
#[derive(Clone, Debug, PartialEq)]
pub enum SideCall {
    Get(String),
    /// Posts arrive in the order in which they were made.
    Post(String, Value),
    /// Each server-sent event is a body, and the end of the stream is a failure.
    Listen(String),
}

pub(super) struct SideChannel {
    client: Arc<Client>,
    posts: mpsc::UnboundedSender<(String, Value)>,
    messages: mpsc::Receiver<Value>,
    tasks: JoinSet<()>,
    _reservation: TcpSocket,
    _forward: Forward,
}

struct Client {
    server: SideServer,
    http: reqwest::Client,
    origin: String,
    password: String,
    outlet: mpsc::Sender<Value>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0}")]
    Refused(StatusCode),
    #[error("{0}")]
    Broken(String),
}

fn broken(cause: impl ToString) -> Error {
    Error::Broken(cause.to_string())
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        Self::Broken(http::root_cause(&error))
    }
}

impl SideChannel {
    /// Chooses a port and a password, and adds them to the agent's command.
    pub fn arrange(
        server: SideServer,
        place: &Place,
        invocation: &mut Invocation,
    ) -> io::Result<Self> {
        let reservation = reserve_port()?;
        let port = match place.destination() {
            None => reservation.local_addr()?.port(),
            Some(_) => place.free_port()?,
        };
        let forward = place.forward(port)?;
        let password = uuid::Uuid::new_v4().simple().to_string();
        (invocation.args).extend([server.port_flag.to_owned(), port.to_string()]);
        (invocation.env).insert(server.password_variable.to_owned(), password.clone());

        let (outlet, messages) = mpsc::channel(MESSAGES_WAITING);
        let origin = format!("http://{}:{}", Ipv4Addr::LOCALHOST, forward.port());
        let http = http::parse(&origin).and_then(|url| http::client_with(Policy::none(), &url));
        let client = Arc::new(Client {
            server,
            http: http.map_err(io::Error::other)?,
            origin,
            password,
            outlet,
        });
        let (posts, unposted) = mpsc::unbounded_channel();
        let mut tasks = JoinSet::new();
        tasks.spawn(Arc::clone(&client).post_in_order(unposted));
        Ok(Self {
            client,
            posts,
            messages,
            tasks,
            _reservation: reservation,
            _forward: forward,
        })
    }

    pub fn call(&mut self, call: SideCall) {
        while self.tasks.try_join_next().is_some() {}
        let client = Arc::clone(&self.client);
        match call {
            SideCall::Post(path, body) => drop(self.posts.send((path, body))),
            SideCall::Get(path) => drop(self.tasks.spawn(async move {
                let result = client.fetch(&path, None).await;
                client.deliver(&path, result).await;
            })),
            SideCall::Listen(path) => drop(self.tasks.spawn(async move {
                let end = client.listen(&path).await.err();
                let end = end.unwrap_or_else(|| broken("the stream ended"));
                client.deliver(&path, Err(end)).await;
            })),
        }
    }

    /// Waits for at least one. Dropping the future loses nothing.
    pub async fn messages(&mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        (self.messages.recv_many(&mut messages, MESSAGES_WAITING)).await;
        messages
    }

    /// The port of an agent that is leaving may pass to another program.
    pub fn hang_up(&mut self) {
        self.tasks.abort_all();
    }
}

/// While this socket lives, the system gives its port to nobody who asks for a free one. It never
/// listens, so the agent can still bind the port by number. The BSDs allow that only if the two
/// addresses differ, hence the wildcard.
fn reserve_port() -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::UNSPECIFIED, 0).into())?;
    socket.set_reuseaddr(true)?;
    Ok(socket)
}

impl Client {
    async fn post_in_order(self: Arc<Self>, mut posts: mpsc::UnboundedReceiver<(String, Value)>) {
        while let Some((path, body)) = posts.recv().await {
            let post = self.fetch(&path, Some(&body));
            let result = timeout(POST_PATIENCE, post).await.map_err(broken).flatten();
            self.deliver(&path, result).await;
        }
    }

    async fn fetch(&self, path: &str, posted: Option<&Value>) -> Result<Value, Error> {
        let mut response = self.request(path, posted).await?;
        let body = http::read_up_to(MESSAGE_BYTES, &mut response).await?;
        serde_json::from_str(&self.conceal(&body)).map_err(broken)
    }

    async fn listen(&self, path: &str) -> Result<(), Error> {
        let mut body = self.request(path, None).await?;
        let (mut inlet, pipe) = tokio::io::duplex(PIPE_BYTES);
        let download = async move {
            while let Some(bytes) = body.chunk().await? {
                inlet.write_all(&bytes).await.map_err(broken)?;
            }
            Ok(())
        };
        let split = async {
            let mut lines = LineReader::new(pipe, MESSAGE_BYTES);
            let (mut events, mut is_open) = (Vec::new(), true);
            while is_open {
                is_open = lines.read(|line| events.extend(self.event(line))).await;
                for event in events.drain(..) {
                    self.deliver(path, Ok(event?)).await;
                }
            }
            Ok(())
        };
        tokio::try_join!(download, split).map(drop)
    }

    /// One that cannot be read is not skipped: the agent might be waiting for an answer to it.
    fn event(&self, line: Line<'_>) -> Option<Result<Value, Error>> {
        let event = match line {
            Line::Whole(line) => json::parse(self.conceal(line.strip_prefix(b"data:")?).as_bytes()),
            Line::TooLong => None,
        };
        Some(event.ok_or_else(|| broken("an event could not be read")))
    }

    async fn request(&self, path: &str, posted: Option<&Value>) -> Result<Response, Error> {
        let url = format!("{}{path}?{}", self.origin, self.server.query);
        let request = match posted {
            Some(body) => self.http.post(url).json(body),
            None => self.http.get(url),
        };
        // A kept connection may be closed just as it is used again, and an answer must not be lost.
        let request = request.header(CONNECTION, "close");
        let response = request
            .basic_auth(self.server.user, Some(&self.password))
            .send()
            .await?;
        match response.status() {
            status if status.is_success() => Ok(response),
            status => Err(Error::Refused(status)),
        }
    }

    /// The agent's commands inherit the password, so one such as `env` would put it in our log.
    fn conceal(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(bytes).replace(&self.password, "[concealed]")
    }

    async fn deliver(&self, path: &str, result: Result<Value, Error>) {
        let mut message = json!({"served": path});
        match result {
            Ok(body) => message["body"] = body,
            Err(error) => {
                message["failure"] = error.to_string().into();
                if let Error::Refused(status) = error {
                    message["status"] = status.as_u16().into();
                }
            }
        }
        self.outlet.send(message).await.ok();
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, BufReader};
    use tokio::net::TcpListener;

    use super::*;

    /// Makes the call to a server that gives this response, in which `SECRET` is the password.
    async fn served(call: SideCall, response: &str) -> SideChannel {
        let server = SideServer {
            port_flag: "--port",
            user: "user",
            password_variable: "PASSWORD",
            query: String::new(),
        };
        let mut invocation = Invocation {
            program: "agent".into(),
            args: Vec::new(),
            env: Default::default(),
            dir: "/".into(),
        };
        let mut channel = SideChannel::arrange(server, &Place::HOST, &mut invocation).unwrap();
        let address = format!("127.0.0.1:{}", invocation.args[1]);
        let listener = TcpListener::bind(address).await.unwrap();
        channel.call(call);
        let mut lines = BufReader::new(listener.accept().await.unwrap().0).lines();
        while !lines.next_line().await.unwrap().unwrap().is_empty() {}
        let response = response.replace("SECRET", &invocation.env["PASSWORD"]);
        let stream = lines.get_mut();
        stream.write_all(response.as_bytes()).await.unwrap();
        channel
    }

    #[tokio::test]
    async fn a_stream_gives_its_events_without_the_password_and_then_its_end() {
        let response = "HTTP/1.1 200 OK\r\n\r\n: comment\ndata: {\"env\":\"P=SECRET\"}\n\n";
        let mut channel = served(SideCall::Listen("/event".into()), response).await;
        assert_eq!(
            channel.messages.recv().await.unwrap(),
            json!({"served": "/event", "body": {"env": "P=[concealed]"}})
        );
        assert_eq!(
            channel.messages().await,
            [json!({"served": "/event", "failure": "the stream ended"})]
        );
    }

    #[tokio::test]
    async fn a_redirect_is_a_failure() {
        let response = "HTTP/1.1 307 Temporary Redirect\r\nlocation: /other\r\n\r\n";
        let mut channel = served(SideCall::Get("/list".into()), response).await;
        assert_eq!(channel.messages().await[0]["status"], 307);
    }
}
