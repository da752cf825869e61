//! The image of a container, and how the engine comes by it.

use std::io;
use std::path::PathBuf;

use uuid::Uuid;

use super::{Engine, way};
use crate::runner::Invocation;
use crate::store;

#[derive(Clone, Debug)]
pub enum Image {
    Named(String),
    Built {
        dockerfile: String,
        /// The directory that it may copy from.
        context: Option<PathBuf>,
    },
}

impl Image {
    /// A changed Dockerfile gets a new name, and so a new build.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Named(name) => name.clone(),
            Self::Built { .. } => format!("localhost/agent-tui:{}", self.digest()),
        }
    }

    fn digest(&self) -> impl std::fmt::Display {
        Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{self:?}").as_bytes()).simple()
    }

    /// The command that builds or pulls it, if the engine does not have it.
    pub(super) fn fetch(&self, engine: &Engine) -> io::Result<Option<Invocation>> {
        let name = self.name();
        if engine.ask(&["image", "inspect", "--", &name]).is_ok() {
            return Ok(None);
        }
        let argv = match self {
            Self::Named(_) => engine.argv(&["pull", "--", &name]),
            Self::Built {
                dockerfile,
                context,
            } => {
                let dir = (engine.installation.join("images")).join(self.digest().to_string());
                let file = dir.join("Dockerfile");
                (store::create_dir(&dir))
                    .and_then(|()| store::replace(&file, dockerfile.as_bytes()))
                    .map_err(io::Error::other)?;
                let context = context.as_ref().unwrap_or(&dir).to_string_lossy();
                let file = file.to_string_lossy();
                engine.argv(&["build", "--tag", &name, "--file", &file, &context])
            }
        };
        way::installed(&argv).map(Some)
    }
}
