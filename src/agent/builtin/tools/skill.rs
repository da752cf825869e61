//! Skills: only their descriptions are in the prompt, until the model asks for one.

use std::{fs, io};

use schemars::JsonSchema;
use serde::Deserialize;

use super::read::{EDITABLE_BYTES, regular_size};
use super::{Action, Call, Mishap, Output};
use crate::agent::Kit;
use crate::config::Skill;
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
        let skill = skills
            .find(|skill| skill.name == self.name)
            .ok_or("There is no such skill.")?;
        let (dir, file) = match (skill.dir.clone(), self.file.filter(|file| !file.is_empty())) {
            (Some(dir), Some(file)) => (dir, file),
            (Some(dir), None) => {
                return Ok(format!("{}\n\nIts files are in {}.", skill.body, dir.display()).into());
            }
            (None, _) => return Ok(skill.body.as_str().into()),
        };
        let read = move || {
            let attempt = || {
                let path = dir.join(&file).canonicalize()?;
                if !path.starts_with(dir.canonicalize()?) || regular_size(&path)? > EDITABLE_BYTES {
                    return Err(io::Error::other("it is outside the skill, or too large"));
                }
                fs::read_to_string(path)
            };
            attempt()
                .map(Output::from)
                .map_err(|error| format!("Cannot read {file}: {error}."))
        };
        call.aside(read).await
    }
}
