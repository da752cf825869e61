//! The benchmark. `benches/run` starts it offline; `docs/performance.md` has the method.

mod documents;
mod features;
mod headless;
mod home;
mod load;
mod peers;
mod processes;
mod pty;
mod runners;
mod scale;
mod stream_agent;
mod table;
mod user;

// The tests use more of these three than the benchmark does.
#[allow(dead_code)]
#[path = "../../tests/suite/pinned.rs"]
mod pinned;
#[allow(dead_code)]
#[path = "../../tests/suite/runners/places.rs"]
mod places;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/suite/scripted_model/mod.rs"]
mod scripted_model;

use std::io::{self, Write};

use anyhow::Result;
use clap::{Parser, ValueEnum};

/// Prints a table of medians for each part. It needs a quiet machine.
#[derive(Parser)]
#[command(name = "benches/run")]
struct Options {
    /// All of them by default
    parts: Vec<Part>,
    #[arg(long, default_value = "3", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    runs: usize,
    /// A subject or case to keep, such as `agent-tui` or `100 MB`; may be repeated
    #[arg(long)]
    only: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    Peers,
    Headless,
    Scale,
    Load,
    Features,
    Runners,
}

impl Options {
    fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|wanted| wanted == name)
    }
}

fn main() -> Result<()> {
    if std::env::args().nth(1).as_deref() == Some(stream_agent::COMMAND) {
        return stream_agent::serve();
    }
    let options = Options::parse();
    processes::adopt_orphans()?;
    for part in Part::value_variants()
        .iter()
        .filter(|part| options.parts.is_empty() || options.parts.contains(part))
    {
        let table = match part {
            Part::Peers => peers::measure(&options),
            Part::Headless => headless::measure(&options),
            Part::Features => features::measure(&options),
            Part::Runners => runners::measure(&options),
            Part::Scale => scale::measure(&options),
            Part::Load => load::measure(&options),
        };
        writeln!(io::stdout(), "## {part:?}\n\n{}", table?)?;
    }
    Ok(())
}

fn say(progress: &str) {
    writeln!(io::stderr(), "{progress}").ok();
}
