//! Just enough HTTP: one thread and one request for each connection.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::Value;

use super::director;
use super::scene::Scenes;
use super::upset::Upset;
use super::wires::{self, Frame, Response};

/// How long a held stream may outlive its server.
const STOP_CHECK: Duration = Duration::from_millis(50);

pub struct Server {
    pub address: SocketAddr,
    pub state: Arc<State>,
    acceptor: Option<JoinHandle<()>>,
}

#[derive(Default)]
pub struct State {
    pub scenes: Mutex<Scenes>,
    pub requests: Mutex<Vec<Value>>,
    pub heads: Mutex<Vec<String>>,
    pub upsets: Mutex<VecDeque<Upset>>,
    stopped: AtomicBool,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port on loopback");
        let state = Arc::new(State::default());
        Self {
            address: listener.local_addr().unwrap(),
            state: Arc::clone(&state),
            acceptor: Some(thread::spawn(move || accept(&listener, &state))),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state.stopped.store(true, Ordering::SeqCst);
        // Only a connection wakes a blocked `accept`.
        if let (Ok(_), Some(acceptor)) = (TcpStream::connect(self.address), self.acceptor.take()) {
            acceptor.join().ok();
        }
    }
}

fn accept(listener: &TcpListener, state: &Arc<State>) {
    for stream in listener.incoming().flatten() {
        if state.stopped.load(Ordering::SeqCst) {
            return;
        }
        let state = Arc::clone(state);
        // An I/O error is no failure: an interrupted agent hangs up.
        thread::spawn(move || serve(&stream, &state).ok());
    }
}

fn serve(stream: &TcpStream, state: &State) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (path, body) = read_request(stream, state)?;
    let upset = state
        .upsets
        .lock()
        .unwrap()
        .pop_front()
        .unwrap_or(Upset::None);
    send(stream, upset.spoil(answer(&path, &body, state)), state)
}

fn read_request(stream: &TcpStream, state: &State) -> io::Result<(String, Vec<u8>)> {
    let mut reader = BufReader::new(stream);
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    state
        .heads
        .lock()
        .unwrap()
        .push(String::from_utf8_lossy(&head).into_owned());
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;

    let length = (request.headers.iter())
        .find(|header| header.name.eq_ignore_ascii_case("content-length"))
        .and_then(|header| str::from_utf8(header.value).ok()?.parse().ok());
    let mut body = Vec::new();
    reader.take(length.unwrap_or(0)).read_to_end(&mut body)?;

    let target = request.path.unwrap_or_default();
    let path = target.split_once('?').map_or(target, |(path, _query)| path);
    Ok((path.to_owned(), body))
}

fn answer(path: &str, body: &[u8], state: &State) -> Response {
    let Some(wire) = wires::at(path) else {
        return wires::listing(path).unwrap_or_else(|| wires::error(404));
    };
    let Ok(request) = serde_json::from_slice::<Value>(body) else {
        return wires::error(400);
    };
    let conversation = (wire.read)(&request);
    if !conversation.tools.is_empty() {
        state.requests.lock().unwrap().push(request.clone());
    }
    match director::direct(&conversation, &state.scenes.lock().unwrap()) {
        Ok(reply) => (wire.write)(&request, &reply),
        Err(status) => wires::error(status),
    }
}

/// Closing the connection ends the body, so neither kind needs a length.
fn send(mut stream: &TcpStream, response: Response, state: &State) -> io::Result<()> {
    let mut header = String::new();
    let (status, content_type, frames) = match response {
        Response::Json(status, body) => {
            let frames = vec![Frame::Text(body.to_string())];
            (status, "application/json", frames)
        }
        Response::Headed(status, extra, body) => {
            header = extra.lines().map(|line| line.to_owned() + "\r\n").collect();
            (
                status,
                "application/json",
                vec![Frame::Text(body.to_string())],
            )
        }
        Response::Events(frames) => (200, "text/event-stream", frames),
    };
    let head = format!(
        "HTTP/1.1 {status} Scripted\r\n{header}Content-Type: {content_type}\r\nConnection: close\r\n\r\n"
    );
    stream.write_all(head.as_bytes())?;
    for frame in frames {
        match frame {
            Frame::Text(text) => stream.write_all(text.as_bytes())?,
            Frame::Hold(gate) => {
                while !gate.opens_within(STOP_CHECK) {
                    if state.stopped.load(Ordering::SeqCst) {
                        return Ok(());
                    }
                }
            }
        }
    }
    Ok(())
}
