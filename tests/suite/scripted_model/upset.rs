//! What goes wrong with one request, whatever the scene says.

use serde_json::Value;

use super::wires::{Frame, Response};

pub enum Upset {
    /// The request is answered as usual.
    None,
    /// A status, a header such as `Retry-After: 1`, and a body.
    Refusal(u16, String, Value),
    /// The connection closes before the reply's last event.
    Cut,
}

impl Upset {
    pub fn status(status: u16, header: &str, message: &str) -> Self {
        let body = serde_json::json!({ "error": { "message": message } });
        Self::Refusal(status, header.to_owned(), body)
    }

    pub(super) fn spoil(self, response: Response) -> Response {
        match (self, response) {
            (Self::Refusal(status, header, body), _) => Response::Headed(status, header, body),
            (Self::Cut, Response::Events(mut frames)) => {
                let last = frames.pop();
                // Half an event, as a dropped connection leaves.
                if let Some(Frame::Text(text)) = last.filter(|_| frames.len() % 2 == 0) {
                    frames.push(Frame::Text(text[..text.len() / 2].to_owned()));
                }
                Response::Events(frames)
            }
            (_, response) => response,
        }
    }
}
