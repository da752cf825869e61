//! The built-in agent in the real binary, beyond the scenes that every agent plays.

mod memory;
mod models;
mod tools;
mod wires;

use serde_json::Value;

use crate::pinned::Pinned;
use crate::real_agents::Stage;
use crate::scripted_model::Step;
use crate::support::Finished;

pub fn stage() -> Stage {
    Stage::new(Pinned::Builtin("openai"))
}

impl Stage {
    pub fn say(&self, prompt: &str, flags: &[&str]) -> Finished {
        self.sandbox.run(
            &[
                &["run", "task", prompt, "--agent", self.agent.name()],
                flags,
            ]
            .concat(),
        )
    }

    /// Plays the steps and a closing one, with nobody to ask.
    pub fn run(&self, flags: &[&str], steps: impl IntoIterator<Item = Step>) -> Finished {
        self.model
            .scene("scene", steps.into_iter().chain([Step::say("END")]));
        self.say("play scene", flags)
    }

    /// The results of calls that the model was last sent, on the chat wire.
    pub fn results(&self) -> Vec<String> {
        let request = self.model.requests().pop().unwrap();
        let messages = request["messages"].as_array().unwrap().iter();
        let results = messages.filter(|message| message["role"] == "tool");
        results
            .map(|result| result["content"].as_str().unwrap().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn assert_results(&self, parts: &[&str]) {
        let results = self.results();
        let fits = results
            .iter()
            .zip(parts)
            .all(|(result, part)| result.contains(part));
        assert!(fits && results.len() == parts.len(), "{results:#?}");
    }

    /// Adds to the end of the config, whose last table is the scripted model's.
    pub fn configure(&self, more: &str) {
        let file = self.sandbox.config_file();
        let config = std::fs::read_to_string(&file).unwrap();
        self.sandbox.write(&file, &format!("{config}\n{more}\n"));
    }

    /// The files of ours that hold `text`.
    pub fn files_holding(&self, text: &str) -> Vec<std::path::PathBuf> {
        let files = ignore::WalkBuilder::new(self.sandbox.data_dir())
            .standard_filters(false)
            .build();
        let holds = |path: &std::path::PathBuf| {
            path.is_file() && String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text)
        };
        files
            .map(|entry| entry.unwrap().into_path())
            .filter(holds)
            .collect()
    }
}

pub fn call(name: &str, arguments: Value) -> Step {
    Step::say("").tool(name, arguments)
}
