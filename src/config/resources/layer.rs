//! Gathers the resources of one layer, from directories and from declarations.

use std::fs;
use std::path::{Path, PathBuf};

use super::entries::{InstructionsEntry, SkillEntry};
use super::markdown::Document;
use super::{Declarations, Hook, Item, Provenance, Resource, Role, ServiceEntry, Skill, is_plain};
use crate::config::Places;
use crate::model::{Overrides, Standing, SupplyKind, text};

const FILE_BYTES: u64 = 1024 * 1024;
const NAME_CHARS: usize = 40;
const SKILL_FILE: &str = "SKILL.md";

pub struct Layer<'a> {
    origin: Provenance,
    /// What its relative paths start from.
    base: &'a Path,
    places: &'a Places,
    /// Someone else wrote it, so no path or link may leave `base`.
    is_confined: bool,
    /// Each with where it was found.
    found: Vec<(String, Resource)>,
}

impl<'a> Layer<'a> {
    pub fn new(origin: Provenance, base: &'a Path, places: &'a Places) -> Self {
        Self {
            origin,
            base,
            places,
            is_confined: false,
            found: Vec::new(),
        }
    }

    pub fn confined(self) -> Self {
        Self {
            is_confined: true,
            ..self
        }
    }

    /// Two of one name leave no way to tell which was meant.
    pub fn finish(self) -> Vec<Resource> {
        let judged = self.found.iter().map(|(_, resource)| {
            let twins = self
                .found
                .iter()
                .filter(|(_, other)| other.is_same(resource));
            let sources: Vec<_> = twins.map(|(source, _)| source.as_str()).collect();
            let mut resource = resource.clone();
            if sources.len() > 1 {
                resource.item = Err((
                    Standing::Faulty,
                    format!("{} both define it", sources.join(" and ")),
                ));
            }
            resource
        });
        judged.collect()
    }

    pub fn add(
        &mut self,
        kind: SupplyKind,
        name: &str,
        required: bool,
        item: Result<Item, String>,
    ) {
        self.add_from("the config".to_owned(), kind, name, required, item);
    }

    pub fn add_hook(&mut self, hook: Result<Hook, String>) {
        let name = hook.as_ref().map_or("?".to_owned(), |hook| hook.on.name());
        self.add(SupplyKind::Hook, &name, false, hook.map(Item::Hook));
    }

    fn add_from(
        &mut self,
        source: String,
        kind: SupplyKind,
        name: &str,
        required: bool,
        mut item: Result<Item, String>,
    ) {
        if !matches!(kind, SupplyKind::Instructions | SupplyKind::Hook) && !is_plain(name) {
            item = Err("a name must be up to 64 letters, digits, `-` and `_`".to_owned());
        }
        let resource = Resource {
            kind,
            name: name.to_owned(),
            origin: self.origin.clone(),
            required,
            is_asked_for: false,
            item: item.map_err(|fault| (Standing::Faulty, fault)),
        };
        self.found.push((source, resource));
    }

    pub fn declare(&mut self, declared: &Declarations) {
        match declared.instructions.clone().map(|entry| entry.0) {
            Some(Ok(instructions)) => instructions
                .entries()
                .into_iter()
                .for_each(|entry| self.instructions(entry)),
            Some(Err(fault)) => self.add(SupplyKind::Instructions, "?", false, Err(fault)),
            None => {}
        }
        for (name, server) in &declared.mcp {
            let required = server.0.as_ref().is_ok_and(|server| server.required);
            self.add(
                SupplyKind::McpServer,
                name,
                required,
                server.0.clone().map(Item::Server),
            );
        }
        for (name, entry) in &declared.services {
            let service = entry.0.clone().and_then(ServiceEntry::checked);
            self.add(SupplyKind::Service, name, false, service.map(Item::Service));
        }
        for (name, entry) in &declared.skills {
            let required = entry.0.as_ref().is_ok_and(|entry| entry.required);
            let skill = entry
                .0
                .clone()
                .and_then(|entry| self.declared_skill(name, entry));
            // To mark a skill that was found anyway is not to define another.
            self.found.retain(|(_, found)| match (&found.item, &skill) {
                (Ok(Item::Skill(found)), Ok(skill)) => {
                    found.dir != skill.dir || found.dir.is_none()
                }
                _ => true,
            });
            self.add(SupplyKind::Skill, name, required, skill.map(Item::Skill));
        }
        for (name, entry) in &declared.subagents {
            let role = entry.0.clone().map(|entry| Role {
                name: name.clone(),
                description: entry.description,
                instructions: entry.instructions,
                model: entry.model,
                tools: entry.tools,
                denied_tools: entry.denied_tools,
            });
            self.add(SupplyKind::Subagent, name, false, role.map(Item::Role));
        }
        declared
            .hooks
            .iter()
            .for_each(|hook| self.add_hook(hook.0.clone()));
    }

    pub fn add_own(&mut self, task: &Overrides) {
        let files = task
            .instruction_files
            .iter()
            .map(|file| (None, Some(file.clone())));
        let texts = task
            .instructions
            .iter()
            .map(|text| (Some(text.clone()), None));
        for (text, file) in files.chain(texts) {
            self.instructions(InstructionsEntry {
                text,
                file,
                replace: false,
            });
        }
        task.skill_dirs.iter().for_each(|dir| self.skill_at(dir));
    }

    pub fn instructions_in(&mut self, file: &Path) {
        if file.exists() {
            let file = Some(file.to_owned());
            self.instructions(InstructionsEntry {
                file,
                ..InstructionsEntry::default()
            });
        }
    }

    fn instructions(
        &mut self,
        InstructionsEntry {
            text,
            file,
            replace,
        }: InstructionsEntry,
    ) {
        let (name, text) = match (text, file) {
            (Some(text), None) => (opening_of(&text), Ok(text)),
            (None, Some(file)) => (self.places.abbreviate(&file), self.read(&file)),
            _ => (
                "?".to_owned(),
                Err("it needs either `text` or `file`".to_owned()),
            ),
        };
        self.add(
            SupplyKind::Instructions,
            &name,
            false,
            text.map(|text| Item::Instructions { text, replace }),
        );
    }

    fn declared_skill(&self, name: &str, entry: SkillEntry) -> Result<Skill, String> {
        let dir = entry.path.map(|path| self.path(&path));
        let document = match (&dir, entry.text) {
            (Some(dir), None) => self.document(&dir.join(SKILL_FILE))?,
            (None, Some(text)) => Document::parse(&text)?,
            _ => return Err("it needs either `path` or `text`".to_owned()),
        };
        Ok(Skill {
            name: name.to_owned(),
            description: entry.description.unwrap_or_else(|| document.description()),
            body: document.body,
            dir,
        })
    }

    /// `skills`, `commands` and `agents`, as in a plugin.
    pub fn usual_dirs(&mut self, dir: &Path) {
        self.skills_in(&dir.join("skills"));
        self.commands_in(&dir.join("commands"));
        self.roles_in(&dir.join("agents"));
    }

    /// A skill's own directory, or one that holds several.
    pub fn skills_in(&mut self, path: &Path) {
        let is_skill = |dir: &PathBuf| dir.join(SKILL_FILE).exists();
        let own = Some(path.to_owned()).filter(is_skill);
        for dir in own
            .map_or_else(|| children(path), |own| vec![own])
            .into_iter()
            .filter(is_skill)
        {
            self.skill_at(&dir);
        }
    }

    fn skill_at(&mut self, dir: &Path) {
        self.markdown(
            SupplyKind::Skill,
            &dir.join(SKILL_FILE),
            dir,
            |name, document| match document.is_set("disable-model-invocation") {
                true => Item::Command(skill(name, document, Some(dir.to_owned()))),
                false => Item::Skill(skill(name, document, Some(dir.to_owned()))),
            },
        );
    }

    pub fn commands_in(&mut self, path: &Path) {
        for file in markdown_files(path) {
            self.markdown(SupplyKind::Command, &file, &file, |name, document| {
                Item::Command(skill(name, document, None))
            });
        }
    }

    pub fn roles_in(&mut self, path: &Path) {
        for file in markdown_files(path) {
            self.markdown(SupplyKind::Subagent, &file, &file, |name, document| {
                Item::Role(Role {
                    name,
                    description: document.description(),
                    model: document.text("model").filter(|model| model != "inherit"),
                    tools: document.list("tools").filter(|tools| tools != &["*"]),
                    denied_tools: document.list("disallowedTools").unwrap_or_default(),
                    instructions: document.body,
                })
            });
        }
    }

    /// It is named by its front matter if that gives a usable name, and else after `namesake`.
    fn markdown(
        &mut self,
        kind: SupplyKind,
        file: &Path,
        namesake: &Path,
        make: impl FnOnce(String, Document) -> Item,
    ) {
        let document = self.document(file);
        let own = document
            .as_ref()
            .ok()
            .and_then(|document| document.text("name"));
        let stem = namesake.file_name().unwrap_or_default().to_string_lossy();
        let name = own
            .filter(|name| is_plain(name))
            .unwrap_or_else(|| stem.trim_end_matches(".md").replace([' ', '.'], "-"));
        let item = document.map(|document| make(name.clone(), document));
        self.add_from(self.places.abbreviate(namesake), kind, &name, false, item);
    }

    fn document(&self, file: &Path) -> Result<Document, String> {
        let document = Document::parse(&self.read(file)?);
        let document = document.and_then(|document| match document.body.is_empty() {
            true => Err("it has no instructions".to_owned()),
            false => Ok(document),
        });
        document.map_err(|fault| format!("{}: {fault}", self.places.abbreviate(file)))
    }

    fn path(&self, given: &Path) -> PathBuf {
        self.base.join(self.places.expand(given))
    }

    pub fn read(&self, file: &Path) -> Result<String, String> {
        let path = self.path(file);
        let attempt = || {
            let (real, metadata) = (path.canonicalize()?, path.metadata()?);
            let fault = match () {
                () if self.is_confined && !real.starts_with(self.base.canonicalize()?) => {
                    "it leads out of its directory"
                }
                () if !metadata.is_file() => "it is not a file",
                () if metadata.len() > FILE_BYTES => "it is over 1 MiB",
                () => return fs::read_to_string(real),
            };
            Err(std::io::Error::other(fault))
        };
        let text = attempt()
            .map_err(|error| format!("cannot read {}: {error}", self.places.abbreviate(&path)))?;
        Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }
}

fn opening_of(instructions: &str) -> String {
    let line = text::headline(instructions);
    match line.chars().count() > NAME_CHARS {
        true => format!("{line:.NAME_CHARS$}…"),
        false => line,
    }
}

fn skill(name: String, document: Document, dir: Option<PathBuf>) -> Skill {
    Skill {
        name,
        description: document.description(),
        body: document.body,
        dir,
    }
}

fn children(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The file itself, or those in the directory and in the ones just under it.
fn markdown_files(path: &Path) -> Vec<PathBuf> {
    let with_children = |path: PathBuf| [children(&path), vec![path]].concat();
    let paths = children(path)
        .into_iter()
        .flat_map(with_children)
        .chain([path.to_owned()]);
    paths
        .filter(|path| {
            path.extension().is_some_and(|ending| ending == "md") && !path.ends_with("README.md")
        })
        .collect()
}
