//! What to run on this machine in order to get a program started somewhere else.

use std::io;
use std::path::Path;

use super::{Container, script, ssh};
use crate::runner::Invocation;

/// In a template, the program and its arguments as one string for a shell.
const COMMAND: &str = "{command}";

pub enum Way {
    Container(Box<Container>),
    Ssh {
        host: String,
        options: Vec<String>,
    },
    /// The program follows as more arguments, unless the template has `{command}`.
    Template(Vec<String>),
    /// There is none, for this reason. Nothing then runs at all.
    Closed(String),
}

impl Way {
    pub(super) fn groundwork(&self) -> io::Result<Option<Invocation>> {
        match self {
            Self::Container(container) => container.image.fetch(&container.engine),
            _ => Ok(None),
        }
    }

    /// To follow a complaint that only the user can do something about.
    pub(super) fn advice(&self, complaint: &str) -> Option<String> {
        let is_refusal = ["Host key verification failed", "Permission denied"]
            .iter()
            .any(|words| complaint.contains(words));
        match self {
            Self::Ssh { host, .. } if is_refusal => {
                Some(format!(". Make `ssh {host}` work with no prompt"))
            }
            _ => None,
        }
    }

    pub(super) fn entrance(&self, program: &[&str], has_terminal: bool) -> io::Result<Invocation> {
        let words = program.iter().map(ToString::to_string).collect();
        let quoted: Vec<_> = program.iter().map(|word| script::quote(word)).collect();
        let quoted = quoted.join(" ");
        let argv = match self {
            Self::Container(container) => [container.exec(has_terminal)?, words].concat(),
            Self::Ssh { host, options } => {
                let terminal = if has_terminal { "-t" } else { "-T" };
                [ssh::client(host, options, &[terminal])?, vec![quoted]].concat()
            }
            Self::Template(template) if template.iter().any(|word| word.contains(COMMAND)) => {
                let fill = |word: &String| word.replace(COMMAND, &quoted);
                template.iter().map(fill).collect()
            }
            Self::Template(template) => [template.clone(), words].concat(),
            Self::Closed(reason) => return Err(io::Error::other(reason.clone())),
        };
        installed(&argv)
    }
}

/// A command for this machine, if it has the program.
pub(super) fn installed(argv: &[String]) -> io::Result<Invocation> {
    let invocation = Invocation::of(argv, Path::new("/"));
    match invocation.locate() {
        Some(_) => Ok(invocation),
        None => Err(io::Error::other(format!(
            "this machine has no program `{}`",
            invocation.program.display()
        ))),
    }
}
