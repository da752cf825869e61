//! Reads a directory in Claude Code's plugin layout into our own resources.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::config::Provenance;
use crate::config::resources::{Layer, is_plain};
use crate::config::{
    Field, Handler, Hook, Item, Matcher, Moment, Places, Resource, Server, ServerKind, Setting,
    Variables,
};
use crate::model::{Standing, SupplyKind};

pub const MANIFEST: &str = ".claude-plugin/plugin.json";
pub const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const ROOT: &str = "CLAUDE_PLUGIN_ROOT";

pub struct Plugin {
    pub name: String,
    pub version: Option<String>,
    pub description: Option<String>,
    pub publisher: Option<String>,
    pub resources: Vec<Resource>,
}

/// Null if there is no such file.
pub fn read_json(dir: &Path, file: &str, places: &Places) -> Result<Value, String> {
    if !dir.join(file).exists() {
        return Ok(Value::Null);
    }
    let text = Layer::new(Provenance::User, dir, places)
        .confined()
        .read(file.as_ref())?;
    match serde_json::from_str(&text) {
        Ok(Value::Object(fields)) => Ok(fields.into()),
        Ok(_) => Err(format!("{file} must hold a JSON object")),
        Err(error) => Err(format!("{file} is not JSON: {error}")),
    }
}

impl Plugin {
    /// It goes by `fallback` if it has no manifest.
    pub fn read(dir: &Path, fallback: &str, places: &Places) -> Result<Self, String> {
        if !dir.is_dir() {
            return Err(format!("{} is gone", dir.display()));
        }
        let manifest = read_json(dir, MANIFEST, places)?;
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let name = text(&manifest["name"]).unwrap_or_else(|| fallback.replace([' ', '.'], "-"));
        if !is_plain(&name) {
            return Err(format!(
                "its name, `{name}`, must be up to 64 letters, digits, `-` and `_`"
            ));
        }
        let reader = Reader {
            dir,
            manifest: &manifest,
            places,
        };
        let mut layer = Layer::new(Provenance::Plugin(name.to_owned()), dir, places).confined();
        if dir.join("SKILL.md").exists() {
            layer.skills_in(dir);
        }
        reader
            .paths("skills")?
            .iter()
            .for_each(|path| layer.skills_in(path));
        reader
            .paths("commands")?
            .iter()
            .for_each(|path| layer.commands_in(path));
        reader
            .paths("agents")?
            .iter()
            .for_each(|path| layer.roles_in(path));
        for (name, entry) in reader.tables("mcpServers", ".mcp.json")? {
            layer.add(
                SupplyKind::McpServer,
                &name,
                false,
                reader.server(&entry).map(Item::Server),
            );
        }
        let mut foreign = Vec::new();
        for (event, groups) in reader.tables("hooks", "hooks/hooks.json")? {
            match Moment::from_claude_name(&event) {
                Some(on) => reader
                    .hooks(on, &groups)
                    .into_iter()
                    .for_each(|hook| layer.add_hook(hook)),
                None if groups.is_array() => foreign.push(Resource {
                    kind: SupplyKind::Hook,
                    name: event,
                    origin: Provenance::Plugin(name.to_owned()),
                    required: false,
                    is_asked_for: false,
                    item: Err((
                        Standing::Unused,
                        "only Claude Code has that event".to_owned(),
                    )),
                }),
                None => {}
            }
        }
        let mut resources = [layer.finish(), foreign].concat();
        resources
            .iter_mut()
            .for_each(|resource| reader.root_in(resource));
        Ok(Self {
            name,
            version: text(&manifest["version"]),
            description: text(&manifest["description"]),
            publisher: text(&manifest["author"]["name"]).or(text(&manifest["author"])),
            resources,
        })
    }
}

struct Reader<'a> {
    dir: &'a Path,
    manifest: &'a Value,
    places: &'a Places,
}

impl Reader<'_> {
    /// The manifest gives one value or a list of them.
    fn given(&self, key: &str) -> &[Value] {
        match &self.manifest[key] {
            Value::Null => &[],
            Value::Array(list) => list,
            one => std::slice::from_ref(one),
        }
    }

    fn inside(&self, path: &str) -> Result<PathBuf, String> {
        let mut parts = Path::new(path).components();
        match parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            true => Ok(self.dir.join(path).components().collect()),
            false => Err(format!("its path `{path}` leaves its directory")),
        }
    }

    /// Those that the manifest names, else the directory named `key`.
    fn paths(&self, key: &str) -> Result<Vec<PathBuf>, String> {
        let given = self.given(key).iter().filter_map(Value::as_str);
        match given
            .map(|path| self.inside(path))
            .collect::<Result<Vec<_>, _>>()?
        {
            none if none.is_empty() => Ok(vec![self.dir.join(key)]),
            paths => Ok(paths),
        }
    }

    /// The entries in the usual file, in the files that the manifest names, and in the manifest.
    fn tables(&self, key: &str, usual: &str) -> Result<Vec<(String, Value)>, String> {
        let mut tables = vec![read_json(self.dir, usual, self.places)?];
        for given in self.given(key) {
            match given.as_str() {
                Some(file) if self.inside(file)? == self.dir.join(usual) => {}
                Some(file) => tables.push(read_json(self.dir, file, self.places)?),
                None => tables.push(given.clone()),
            }
        }
        let entries = tables
            .iter()
            .filter_map(|table| table.get(key).unwrap_or(table).as_object());
        Ok(entries.flat_map(Clone::clone).collect())
    }

    fn rooted(&self, text: &str) -> String {
        text.replace(&format!("${{{ROOT}}}"), &self.dir.to_string_lossy())
    }

    fn root_in(&self, resource: &mut Resource) {
        if let Ok(Item::Skill(skill) | Item::Command(skill)) = &mut resource.item {
            skill.body = self.rooted(&skill.body);
        }
    }

    fn variables(&self, table: &Value) -> Variables {
        let setting = |(name, value): (&String, &Value)| {
            Some((name.clone(), Setting::Text(self.rooted(value.as_str()?))))
        };
        table
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(setting)
            .collect()
    }

    fn server(&self, entry: &Value) -> Result<Server, String> {
        let (kind, first, variables) =
            match (entry["command"].is_string(), entry["url"].is_string()) {
                (true, _) => (ServerKind::Stdio, "command", "env"),
                (_, true) if entry["type"] == "sse" => (ServerKind::Sse, "url", "headers"),
                (_, true) => (ServerKind::Http, "url", "headers"),
                _ => return Err("it has neither a command nor a URL".to_owned()),
            };
        let words =
            std::iter::once(&entry[first]).chain(entry["args"].as_array().into_iter().flatten());
        Ok(Server {
            kind,
            target: words
                .filter_map(Value::as_str)
                .map(|word| self.rooted(word))
                .collect(),
            variables: self.variables(&entry[variables]),
            required: false,
        })
    }

    fn hooks(&self, on: Moment, groups: &Value) -> Vec<Result<Hook, String>> {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let of_group = |group: Value| {
            let pattern = group["matcher"]
                .as_str()
                .filter(|pattern| !matches!(*pattern, "" | "*"));
            // Claude Code ignores a matcher on the other events.
            let pattern =
                pattern.filter(|_| on.usual_field() != Field::Prompt && on != Moment::TurnEnd);
            // Plain names must match whole, and anything else is a regular expression.
            let anchored = |pattern: &str| match pattern
                .chars()
                .all(|c| c.is_alphanumeric() || "_-|".contains(c))
            {
                true => format!("^({pattern})$"),
                false => pattern.to_owned(),
            };
            let matcher = pattern
                .map(|pattern| Matcher::new(None, &anchored(pattern)))
                .transpose();
            let hook = |entry: Value| {
                Ok(Hook {
                    on,
                    on_host: false,
                    matcher: matcher.clone()?,
                    handler: self
                        .handler(&entry)
                        .ok_or("it has no command, URL or prompt")?,
                    timeout: entry["timeout"]
                        .as_u64()
                        .map_or(Hook::TIMEOUT, Duration::from_secs),
                    fail_closed: false,
                })
            };
            list(&group["hooks"])
                .into_iter()
                .map(hook)
                .collect::<Vec<_>>()
        };
        list(groups).into_iter().flat_map(of_group).collect()
    }

    fn handler(&self, entry: &Value) -> Option<Handler> {
        let text = |key: &str| entry[key].as_str().map(str::to_owned);
        Some(match entry["type"].as_str().unwrap_or("command") {
            "command" => {
                let root = Setting::Text(self.dir.to_string_lossy().into_owned());
                Handler::Command {
                    words: vec![
                        "bash".to_owned(),
                        "-c".to_owned(),
                        quote_root(&text("command")?),
                    ],
                    env: Variables::from([(ROOT.to_owned(), root)]),
                }
            }
            "http" => Handler::Post {
                url: text("url")?,
                headers: self.variables(&entry["headers"]),
            },
            kind => Handler::Judge {
                question: text("prompt")?,
                may_read: kind == "agent",
            },
        })
    }
}

/// Plugins often leave the path bare, and ours has a space in it on macOS.
fn quote_root(command: &str) -> String {
    match command.contains(['"', '\'']) {
        true => command.to_owned(),
        false => command.replace(&format!("${{{ROOT}}}"), &format!("\"${{{ROOT}}}\"")),
    }
}
