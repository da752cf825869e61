//! Skills: only their descriptions are in the prompt, until the model asks for one.

use std::{fs, io};

use schemars::JsonSchema;
use serde::Deserialize;

use super::read::{EDITABLE_BYTES, regular_size};
use super::{Action, Call, Mishap, Output};
use crate::agent::{Kit, Skill};
use crate::model::{Tool, ToolKind};

/// Load a skill's instructions before work that it fits, and follow them.
#[derive(Deserialize, JsonSchema)]
pub(super) struct UseSkill {
    name: String,
    /// Another file of the skill's, if it mentions one
    file: Option<String>,
}

impl Action for UseSkill {
    const NAME: &str = "skill";
    const IS_PARALLEL: bool = true;

    fn supplement(kit: &Kit) -> Option<String> {
        let line = |skill: &Skill| format!("\n- {}: {}", skill.name, skill.description);
        (!kit.skills.is_empty()).then(|| kit.skills.iter().map(line).collect())
    }

    fn describe(&self, _: &Call) -> Result<Tool, String> {
        let subject = format!("{} {}", self.name, self.file.as_deref().unwrap_or_default());
        Ok(Tool::new(Self::NAME, ToolKind::Other, subject.trim()))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        let mut skills = call.bench.team.launch.kit.skills.iter();
        let dir = skills
            .find(|skill| skill.name == self.name)
            .ok_or("There is no such skill.")?
            .dir
            .clone();
        let file = self
            .file
            .filter(|file| !file.is_empty())
            .unwrap_or("SKILL.md".to_owned());
        let read = move || {
            let attempt = || {
                let path = dir.join(&file).canonicalize()?;
                if !path.starts_with(dir.canonicalize()?) || regular_size(&path)? > EDITABLE_BYTES {
                    return Err(io::Error::other("it is outside the skill, or too large"));
                }
                fs::read_to_string(path)
            };
            let text = attempt().map_err(|error| format!("Cannot read {file}: {error}."))?;
            Ok(format!("The skill's files are in {}.\n\n{text}", dir.display()).into())
        };
        call.aside(read).await
    }
}
