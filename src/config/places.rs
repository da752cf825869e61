use std::path::{Path, PathBuf};

use directories::{BaseDirs, ProjectDirs};

use crate::model::{Refusal, RefusalCode};

/// Where our files live.
#[derive(Clone, Debug)]
pub struct Places {
    pub home: PathBuf,
    pub config_dir: PathBuf,
    pub data_dir: PathBuf,
}

impl Places {
    pub fn of_user() -> Result<Self, Refusal> {
        let (Some(base), Some(ours)) = (BaseDirs::new(), ProjectDirs::from("", "", "agent-tui"))
        else {
            let message = "There is no home directory to keep tasks in. Set HOME.";
            return Err(RefusalCode::InvalidConfiguration.because(message));
        };
        Ok(Self {
            home: base.home_dir().to_owned(),
            config_dir: ours.config_dir().to_owned(),
            data_dir: ours.data_dir().to_owned(),
        })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config_dir.join("config.toml")
    }

    pub fn themes_dir(&self) -> PathBuf {
        self.config_dir.join("themes")
    }

    /// Resolves a leading `~`, and the way that Windows names a path in the WSL distribution that we run in.
    pub fn expand(&self, path: &Path) -> PathBuf {
        if let Some((distribution, inside)) = in_wsl(path)
            && std::env::var("WSL_DISTRO_NAME")
                .is_ok_and(|ours| ours.eq_ignore_ascii_case(distribution))
        {
            return inside;
        }
        match path.strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => path.to_owned(),
        }
    }

    /// A path for display, with `~` for the home directory.
    pub fn abbreviate(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }
}

/// The distribution and the path in it, for one such as `\\wsl.localhost\Ubuntu\srv`.
pub fn in_wsl(path: &Path) -> Option<(&str, PathBuf)> {
    let mut parts = path.to_str()?.strip_prefix(r"\\")?.split('\\');
    let server = parts.next()?.to_ascii_lowercase();
    let distribution = parts
        .next()
        .filter(|name| !name.is_empty() && (server == "wsl$" || server == "wsl.localhost"))?;
    Some((distribution, ["/"].into_iter().chain(parts).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_names_a_path_in_a_distribution_in_two_ways() {
        for path in [r"\\wsl.localhost\Ubuntu\srv\app", r"\\WSL$\Ubuntu\srv\app\"] {
            assert_eq!(in_wsl(path.as_ref()), Some(("Ubuntu", "/srv/app".into())));
        }
        for path in [r"\\server\share\app", r"\\wsl$\", r"C:\app", "/srv/app"] {
            assert_eq!(in_wsl(path.as_ref()), None);
        }
    }
}
