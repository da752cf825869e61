//! Writes a kit out as files, anew for each launch.
//!
//! Front matter is written by us, so nothing in a skill can grant itself tools or bring hooks.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Kit;
use crate::config::{Role, Skill};
use crate::runner::Place;
use crate::store;

pub const PLUGIN: &str = "agent-tui";

/// Returns where the agent finds them.
pub(super) fn write(kit: &Kit, place: &Place) -> Result<PathBuf, String> {
    fs::remove_dir_all(&kit.dir).ok();
    let mut files = Vec::from_iter(
        kit.instructions_file()
            .map(|file| (file, kit.instructions.clone())),
    );
    for skill in &kit.skills {
        let head = json!({"name": skill.name, "description": skill.description});
        // Claude Code would run such a command as it loads the skill.
        let text = markdown(
            &head,
            &skill.body.replace("!`", "! `").replace("```!", "```"),
        );
        files.push((
            kit.dir.join("skills").join(&skill.name).join("SKILL.md"),
            text,
        ));
    }
    for role in &kit.roles {
        let file = kit.dir.join("agents").join(&role.name);
        files.push((
            file.with_extension("md"),
            markdown(&head_of(role), &role.instructions),
        ));
        files.push((file.with_extension("toml"), for_codex(role)));
    }
    if files.is_empty() {
        return Ok(place.path_of(&kit.dir));
    }
    files.push((
        kit.dir.join(crate::config::plugins::MANIFEST),
        json!({"name": PLUGIN}).to_string(),
    ));
    for (path, text) in files {
        path.parent()
            .map(store::create_dir)
            .transpose()
            .map_err(|error| error.to_string())?;
        fs::write(&path, text)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    let dir = place
        .deliver(&kit.dir)
        .map_err(|error| format!("cannot send its resources: {error}"))?;
    for skill in &kit.skills {
        add_files(skill, place, &kit.files_of(skill, place))?;
    }
    Ok(dir)
}

/// The skill's other files. Hidden ones could make it a plugin of its own.
pub(super) fn add_files(skill: &Skill, place: &Place, staged: &Path) -> Result<(), String> {
    link_or_copy(skill, place, staged)
        .map_err(|error| format!("cannot write out the skill `{}`: {error}", skill.name))
}

fn link_or_copy(skill: &Skill, place: &Place, staged: &Path) -> std::io::Result<()> {
    let Some(dir) = &skill.dir else {
        return Ok(());
    };
    let names = fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<std::io::Result<Vec<_>>>()?;
    names.retain(|name| name != "SKILL.md" && !name.as_encoded_bytes().starts_with(b"."));
    match place.destination() {
        Some(_) => place.copy_in(dir, names.iter().map(Path::new), staged),
        None => names
            .iter()
            .try_for_each(|name| symlink(dir.join(name), staged.join(name))),
    }
}

fn head_of(role: &Role) -> Value {
    let denied = Some(&role.denied_tools).filter(|tools| !tools.is_empty());
    json!({
        "name": role.name, "description": role.description, "model": role.model,
        "tools": role.tools.as_deref().map(claude_names), "disallowedTools": denied.map(|tools| claude_names(tools)),
    })
}

fn claude_names(tools: &[String]) -> String {
    let name = |tool: &String| match tool.as_str() {
        "shell" => "Bash".to_owned(),
        "fetch" => "WebFetch".to_owned(),
        "read" | "glob" | "grep" | "edit" | "write" | "skill" => {
            tool[..1].to_uppercase() + &tool[1..]
        }
        _ => tool.clone(),
    };
    tools.iter().map(name).collect::<Vec<_>>().join(", ")
}

fn for_codex(role: &Role) -> String {
    let model = role.model.iter().map(|model| ("model", model));
    let settings = model.chain([("developer_instructions", &role.instructions)]);
    toml::Table::from_iter(settings.map(|(key, value)| (key.to_owned(), value.as_str().into())))
        .to_string()
}

/// A JSON string is a YAML one too. Some readers end the front matter at any three dashes.
fn markdown(head: &Value, body: &str) -> String {
    let fields = head
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null());
    let head: String = fields
        .map(|(key, value)| format!("{key}: {value}\n").replace("---", "--"))
        .collect();
    format!("---\n{head}---\n\n{body}\n")
}
