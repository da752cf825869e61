//! `runner`: what a runner needs once, before its first task.

use std::io;

use super::{Context, Exit, console};
use crate::config::Runners;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The agent to do it for, in place of the usual one
    #[arg(long, global = true)]
    agent: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Run the agent's own login there. Your credentials on this machine are never copied
    Login {
        #[arg(default_value = Runners::CONTAINER)]
        runner: String,
    },
    /// Print the Dockerfile that is built for a container runner that names no image
    Dockerfile,
}

pub fn run(context: &Context, args: Args) -> anyhow::Result<Exit> {
    let manager = &context.manager;
    let usual = manager.defaults(&context.project_root()?).0;
    let agent = manager.config().agents.get(&args.agent.unwrap_or(usual))?;
    match args.action {
        Action::Login { runner } => context.runtime.block_on(manager.log_in(&runner, agent))?,
        Action::Dockerfile => console::line(&mut io::stdout(), agent.dockerfile()?.trim_end())?,
    }
    Ok(Exit::Done)
}
