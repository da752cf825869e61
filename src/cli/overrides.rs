//! The flags that give one task resources and limits of its own.

use std::path::{self, PathBuf};

use super::args::by_name;
use crate::model::{Access, Isolation, Overrides};

#[derive(clap::Args)]
#[command(next_help_heading = "For this task alone")]
pub struct OverrideFlags {
    /// Add to the agent's instructions
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: Vec<String>,
    /// The same from a file, which is read at each launch
    #[arg(long, value_name = "FILE")]
    instructions_file: Vec<PathBuf>,
    /// Add a skill: a declared one by name, or a directory such as ./review
    #[arg(long, value_name = "NAME|DIR")]
    skill: Vec<String>,
    /// Only these MCP servers and the required ones; '' for none
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    mcp: Option<Vec<String>>,
    /// Only these services; '' for none
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    services: Option<Vec<String>>,
    /// What it may change: read_only, workspace_write, unrestricted or inherit
    #[arg(long, value_name = "LEVEL", value_parser = by_name::<Isolation>)]
    isolation: Option<Isolation>,
    /// Searching the web and fetching pages: allow, deny or inherit
    #[arg(long, value_name = "ACCESS", value_parser = by_name::<Access>)]
    web_search: Option<Access>,
    /// Tools that drive a browser: allow, deny or inherit
    #[arg(long, value_name = "ACCESS", value_parser = by_name::<Access>)]
    browser: Option<Access>,
    /// Only these tools, by kind or name; '' for none
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    tools: Option<Vec<String>>,
}

impl OverrideFlags {
    /// Paths become absolute, as the task may next be launched from anywhere.
    pub fn overrides(&self) -> Overrides {
        let absolute = |given: &PathBuf| path::absolute(given).unwrap_or_else(|_| given.clone());
        let names = |given: &Vec<String>| {
            let names = given.iter().map(|name| name.trim().to_owned());
            names.filter(|name| !name.is_empty()).collect()
        };
        let (dirs, skills): (Vec<_>, _) = (self.skill.iter().cloned())
            .partition(|given| given.contains('/') || given.starts_with('.'));
        Overrides {
            instructions: self.instructions.clone(),
            instruction_files: self.instructions_file.iter().map(absolute).collect(),
            skills,
            skill_dirs: dirs.into_iter().map(|dir| absolute(&dir.into())).collect(),
            mcp: self.mcp.as_ref().map(names),
            services: self.services.as_ref().map(names),
            isolation: self.isolation,
            web_search: self.web_search,
            browser: self.browser,
            tools: self.tools.as_ref().map(names),
        }
    }
}
