//! A model API on loopback that plays scenes, so that real agents run whole turns with no key.
//!
//! - A prompt that holds `play NAME` plays that scene, one [`Step`] for each model reply.
//! - Any other prompt is answered with `echo: PROMPT`.
//! - A steer that arrives during a scene is added to its closing text as `\nheard: TEXT`.
//! - A request without tools, such as one for a title, is answered with `Scripted title`.
//!
//! To add an action, extend `scene::Action` and `tools::call`. To add an API, see `wires`.

mod conversation;
mod director;
mod errands;
mod gate;
mod prompts;
mod scene;
mod server;
mod tools;
mod upset;
mod wires;

use serde_json::Value;

pub use gate::Gate;
pub use scene::Step;
use server::Server;
pub use upset::Upset;

/// Serves until it is dropped.
pub struct ScriptedModel {
    server: Server,
}

impl ScriptedModel {
    pub fn start() -> Self {
        Self {
            server: Server::start(),
        }
    }

    /// `http://127.0.0.1:PORT`, with no path.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    /// Registers a scene, or replaces it. A name is made of letters, digits, `_` and `-`. One of
    /// several words is a cue: any prompt that holds it plays the scene.
    pub fn scene(&self, name: &str, steps: impl IntoIterator<Item = Step>) {
        let mut scenes = self.server.state.scenes.lock().unwrap();
        scenes.insert(name.to_owned(), steps.into_iter().collect());
    }

    /// Spoils the next requests, one each.
    pub fn upset(&self, upsets: impl IntoIterator<Item = Upset>) {
        self.server.state.upsets.lock().unwrap().extend(upsets);
    }

    /// The first line and the headers of every request, oldest first.
    pub fn heads(&self) -> Vec<String> {
        self.server.state.heads.lock().unwrap().clone()
    }

    /// The body of each request that offered tools, oldest first.
    pub fn requests(&self) -> Vec<Value> {
        self.server.state.requests.lock().unwrap().clone()
    }
}
