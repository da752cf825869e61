//! Looks up what a [`Reference`] names. A failure names the reference, and nothing that it gave.
//!
//! Each secret is remembered, so that it can be masked wherever it turns up.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use super::masking::remember;
use crate::config::{Placeholder, Reference, Setting, Variables, names_a_secret};

use crate::runner::{Invocation, Place};

/// Long enough for a password manager to ask for a fingerprint.
const PATIENCE: Duration = Duration::from_secs(30);
const SECRET_BYTES: u64 = 64 * 1024;

/// Fills in each `${NAME}`.
pub fn fill(text: &str, env: &BTreeMap<String, String>) -> Result<String, String> {
    Placeholder::all(text).try_fold(text.to_owned(), |text, it| {
        let value = match to_pass_on(it.name, env).filter(|value| !value.is_empty()) {
            Some(value) => value,
            None => it
                .default
                .ok_or_else(|| format!("the variable {} is not set", it.name))?
                .to_owned(),
        };
        Ok(text.replace(it.whole, &value))
    })
}

pub async fn resolve_all(
    variables: &Variables,
    env: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, String> {
    let mut resolved = BTreeMap::new();
    for (name, setting) in variables {
        let value = match setting {
            Setting::Text(text) if names_a_secret(name) => {
                fill(text, env).map(|value| remember(&value))
            }
            Setting::Text(text) => fill(text, env),
            Setting::Secret(reference) => resolve(reference, env).await,
        };
        resolved.insert(
            name.clone(),
            value.map_err(|fault| format!("for {name}, {fault}"))?,
        );
    }
    Ok(resolved)
}

/// As a program would see it that was started with `env` added to our environment.
pub fn variable(name: &str, env: &BTreeMap<String, String>) -> Option<String> {
    env.get(name).cloned().or_else(|| std::env::var(name).ok())
}

/// The same for one that we hand to a program. It is masked from now on if it is named as a secret.
pub fn to_pass_on(name: &str, env: &BTreeMap<String, String>) -> Option<String> {
    let value = variable(name, env)?;
    Some(if names_a_secret(name) {
        remember(&value)
    } else {
        value
    })
}

pub async fn resolve(
    reference: &Reference,
    env: &BTreeMap<String, String>,
) -> Result<String, String> {
    let found = timeout(PATIENCE, look_up(reference, env)).await;
    match found.unwrap_or_else(|_| Err("gave nothing in 30 s".to_owned())) {
        Ok(secret) if secret.trim().is_empty() => Err(format!("{reference} is empty")),
        Ok(secret) => Ok(remember(secret.trim_start_matches('\u{feff}').trim())),
        Err(fault) => Err(format!("{reference} {fault}")),
    }
}

async fn look_up(reference: &Reference, env: &BTreeMap<String, String>) -> Result<String, String> {
    // Never the task's directory, where a repository could stand in for what the user meant.
    let home = std::env::home_dir().unwrap_or_default();
    match reference {
        Reference::Env(name) => variable(name, env).ok_or_else(|| "is not set".to_owned()),
        Reference::File(path) => {
            let mut secret = String::new();
            let read = async {
                let file = tokio::fs::File::open(home.join(expand(path))).await?;
                file.take(SECRET_BYTES).read_to_string(&mut secret).await
            };
            read.await
                .map_err(|error| format!("cannot be read: {error}"))?;
            Ok(secret)
        }
        Reference::Command(words) => {
            let (program, args) = words.split_first().ok_or("is empty")?;
            let invocation = Invocation {
                program: expand(program.as_ref()),
                args: args.to_vec(),
                env: env.clone(),
                dir: home,
            };
            let printed = Place::HOST.output(&invocation).await;
            let printed = printed.map_err(|_| "failed; run it yourself to see why")?;
            Ok(String::from_utf8_lossy(&printed).into_owned())
        }
    }
}

/// Resolves a leading `~`.
pub fn expand(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
