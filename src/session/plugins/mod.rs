//! Installs and removes plugins.
//!
//! A plan holds a private copy of the files, so what is installed is exactly what was shown. Each
//! version has a directory of its own, so an open task keeps the one that it began with.

mod marketplace;
mod tree;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use self::marketplace::Marketplace;
use self::tree::Source;
use super::Manager;
use crate::config::plugins::{self, Installation, Installations, MANIFEST, Plugin, PluginState};
use crate::model::{Process, Refusal, RefusalCode};
use crate::store;

pub struct Plan {
    pub state: PluginState,
    pub bytes: u64,
    /// The version that is installed now.
    pub replaces: Option<Installation>,
    staged: Option<TempDir>,
}

impl Manager {
    /// `wanted` gives the source, and any entry, reference and link. Installs and runs nothing.
    pub fn plan_plugin(&self, wanted: Installation) -> Result<Plan, Refusal> {
        let name = wanted
            .entry
            .clone()
            .unwrap_or_else(|| "that plugin".to_owned());
        let refuse =
            |fault| RefusalCode::InvalidInput.because(format!("Cannot install {name}: {fault}."));
        self.try_plan(wanted).map_err(refuse)
    }

    fn try_plan(&self, mut it: Installation) -> Result<Plan, String> {
        let (config, places) = (self.config(), &self.config().places);
        if !tree::is_url(&it.source) {
            let dir = places
                .expand(it.source.as_ref())
                .canonicalize()
                .ok()
                .filter(|dir| dir.is_dir());
            it.source = dir
                .ok_or_else(|| format!("{} is neither a directory nor a git URL", it.source))?
                .display()
                .to_string();
        }
        config.plugins.check(&it.source, places)?;
        let mut source = Source::fetch(&it.source, it.reference.as_deref())?;
        let marketplace = Marketplace::read(&source.dir, places)?;
        let entry = it
            .entry
            .as_deref()
            .map(|name| marketplace.entry(name))
            .transpose()?;
        if entry.is_none() && !marketplace.names().is_empty() && !source.dir.join(MANIFEST).exists()
        {
            return Err(format!(
                "it is a marketplace. Give it with --from, and name one of {}",
                marketplace.names().join(", ")
            ));
        }
        it.fetched_from = entry.as_ref().and_then(|entry| entry.url.clone());
        if let (Some(url), Some(entry)) = (&it.fetched_from, &entry) {
            config.plugins.check(url, places)?;
            source = Source::fetch(url, entry.reference.as_deref())?;
        }
        let path = entry.as_ref().map_or("", |entry| &entry.path);
        let dir = source
            .dir
            .join(path)
            .canonicalize()
            .ok()
            .filter(|dir| dir.starts_with(&source.dir));
        let dir =
            dir.ok_or_else(|| format!("its path `{path}` is not a directory inside its source"))?;
        tree::note_origin(&dir, &mut it);

        if it.is_linked && !dir.starts_with(&it.source) {
            return Err("only a local directory can be linked".to_owned());
        }
        let staged = (!it.is_linked).then(|| self.stage(&dir)).transpose()?;
        it.dir = staged
            .as_ref()
            .map_or(dir, |staged| staged.path().to_owned());
        // Only once its links are known to stay inside is anything written into the copy.
        (it.digest, _) = tree::measure(&it.dir)?;
        let manifest = it.dir.join(MANIFEST);
        if let Some(entry) = entry.filter(|_| staged.is_some() && !manifest.exists()) {
            manifest
                .parent()
                .map(store::create_dir)
                .transpose()
                .map_err(|error| error.to_string())?;
            store::replace(&manifest, entry.manifest.to_string().as_bytes())
                .map_err(|error| error.to_string())?;
        }
        let bytes;
        (it.digest, bytes) = tree::measure(&it.dir)?;

        let namesake = it
            .source
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .rsplit(['/', ':'])
            .next();
        let plugin = Plugin::read(
            &it.dir,
            it.entry.as_deref().or(namesake).unwrap_or_default(),
            places,
        )?;
        if plugin.resources.is_empty() {
            return Err("it has no skills, commands, subagents, MCP servers or hooks".to_owned());
        }
        Ok(Plan {
            replaces: plugins::installations(places)?.remove(&plugin.name),
            state: PluginState {
                name: plugin.name.clone(),
                installation: it,
                condition: plugins::Condition::Active(plugin),
            },
            bytes,
            staged,
        })
    }

    fn stage(&self, dir: &Path) -> Result<TempDir, String> {
        store::create_dir(&self.plugins_dir()).map_err(|error| error.to_string())?;
        let staged = TempDir::new_in(self.plugins_dir()).map_err(|error| error.to_string())?;
        tree::copy(dir, staged.path()).map(|()| staged)
    }

    pub fn install_plugin(&self, plan: Plan) -> Result<(), Refusal> {
        let PluginState {
            name,
            mut installation,
            ..
        } = plan.state;
        self.change_plugins(|all| {
            if all.get(&name) != plan.replaces.as_ref() {
                return Err(RefusalCode::Conflict
                    .because(format!("`{name}` has changed meanwhile. Try again.")));
            }
            installation.is_disabled = plan.replaces.is_some_and(|old| old.is_disabled);
            if let Some(staged) = plan.staged {
                installation.dir = self
                    .plugins_dir()
                    .join(format!("{name}-{:.12}", installation.digest));
                if tree::measure(&installation.dir)
                    .ok()
                    .is_none_or(|(digest, _)| digest != installation.digest)
                {
                    fs::remove_dir_all(&installation.dir).ok();
                    let moved = fs::rename(staged.path(), &installation.dir);
                    moved.map_err(|error| {
                        RefusalCode::Storage.because(format!("Cannot install `{name}`: {error}."))
                    })?;
                }
            }
            all.insert(name, installation);
            Ok(())
        })
    }

    pub fn enable_plugin(&self, name: &str, is_enabled: bool) -> Result<(), Refusal> {
        self.change_plugins(|all| {
            all.get_mut(name).ok_or_else(|| no_such(name))?.is_disabled = !is_enabled;
            Ok(())
        })
    }

    /// Also takes the name of a stray directory. A linked plugin is only unlinked.
    pub fn remove_plugin(&self, name: &str, force: bool) -> Result<(), Refusal> {
        let needs_force = |why: &str| {
            RefusalCode::UnsavedWork
                .because(format!("`{name}` {why}. --force removes it all the same."))
        };
        if let Some(stray) = self
            .stray_plugins()
            .into_iter()
            .find(|path| path.file_name() == Some(name.as_ref()))
        {
            return match force {
                true => fs::remove_dir_all(stray)
                    .map_err(|error| RefusalCode::Storage.because(error.to_string())),
                false => Err(needs_force("was not installed by agent-tui")),
            };
        }
        self.change_plugins(|all| match all.remove(name).ok_or_else(|| no_such(name))? {
            gone if has_local_changes(&gone) && !force => Err(needs_force("has local changes")),
            _ => Ok(()),
        })
    }

    pub fn plugin(&self, name: &str) -> Result<PluginState, Refusal> {
        let mut all = self.plugins().into_iter();
        all.find(|state| state.name == name)
            .ok_or_else(|| no_such(name))
    }

    /// A linked one is described as its directory is now.
    pub fn plugins(&self) -> Vec<PluginState> {
        let mut all = plugins::installed(self.config());
        let installations = all.iter_mut().map(|state| &mut state.installation);
        for linked in installations.filter(|it| it.is_linked) {
            tree::note_origin(&linked.dir.clone(), linked);
        }
        all
    }

    /// Directories among the plugins that are not ours.
    pub fn stray_plugins(&self) -> Vec<PathBuf> {
        self.plugin_dirs().filter(|dir| !is_version(dir)).collect()
    }

    pub fn plugins_dir(&self) -> PathBuf {
        self.config().places.data_dir.join("plugins")
    }

    fn plugin_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(self.plugins_dir())
            .into_iter()
            .flatten()
            .flatten();
        let visible =
            entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        visible
            .map(|entry| entry.path())
            .filter(|path| path.is_dir())
    }

    /// Writing the list is the one step that makes a change.
    fn change_plugins(
        &self,
        change: impl FnOnce(&mut Installations) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let (store, places) = (&self.shared.store, &self.config().places);
        let _lock = store.lock_registry()?;
        let mut all =
            plugins::installations(places).map_err(|fault| RefusalCode::Storage.because(fault))?;
        change(&mut all)?;
        let text = toml::to_string(&all)
            .map_err(|error| RefusalCode::Storage.because(error.to_string()))?;
        store::create_dir(&self.plugins_dir())?;
        store::replace(&plugins::list_file(places), text.as_bytes())?;

        let is_in_use = |task: &crate::model::Task| {
            task.process != Process::Absent && !task.supplies.is_empty()
        };
        if !store.tasks()?.tasks.iter().any(is_in_use) {
            let unused = self
                .plugin_dirs()
                .filter(|dir| is_version(dir) && all.values().all(|kept| kept.dir != *dir));
            unused.for_each(|dir| drop(fs::remove_dir_all(dir)));
        }
        Ok(())
    }
}

pub fn has_local_changes(it: &Installation) -> bool {
    !it.is_linked
        && it.dir.exists()
        && !tree::measure(&it.dir).is_ok_and(|(digest, _)| digest == it.digest)
}

fn is_version(dir: &Path) -> bool {
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('-').is_some_and(|(_, digest)| {
        digest.len() == 12 && digest.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

fn no_such(name: &str) -> Refusal {
    RefusalCode::NotFound.because(format!(
        "There is no plugin `{name}`. `agent-tui plugin list` names them."
    ))
}
