//! Every command that a shell script would run, and every file that it is known to touch.

mod options;
mod quoting;
mod read_only;
mod syntax;
mod usage;
mod wrappers;

use self::usage::Usage;
use self::wrappers::{Inner, Wrapping};
use super::call::Access;
use super::word::{Form, Word, has};

/// Bounds on the work for one script, nested ones included. Past them it is `Partial`.
const MAX_BYTES: usize = 128 * 1024;
const MAX_WORDS: usize = 5_000;
const MAX_WRAPPERS: usize = 12;

#[derive(Default)]
pub(super) struct Script {
    pub commands: Vec<Command>,
    pub redirections: Vec<Access>,
    /// Where each `cd` goes, in order.
    pub moves: Vec<Word>,
    /// Text that some program may run by rules of its own.
    pub foreign: Vec<String>,
    pub clarity: Clarity,
    bytes: usize,
    words: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Clarity {
    /// Its commands say all that it does.
    #[default]
    Plain,
    /// We see every command, but it does more than rules can describe, as a redirection does.
    Intricate,
    /// It may run commands that we do not see.
    Partial,
}

#[derive(Default)]
pub(super) struct Command {
    /// Starts with its assignments, if it has any.
    pub words: Vec<Word>,
    pub usage: Usage,
    /// What it wraps, as `sudo` does.
    pub runs: Vec<Command>,
    /// How many words come before what it wraps.
    pub own_words: usize,
    /// It adds nothing of concern to what it wraps, as with `time`.
    pub is_transparent: bool,
}

#[derive(Clone, Copy)]
struct Context<'a> {
    source: &'a str,
    depth: usize,
    /// In a loop or function.
    repeats: bool,
}

impl Script {
    pub fn parse(source: &str) -> Self {
        let mut script = Self::default();
        script.commands = script.read(Context {
            source,
            depth: 0,
            repeats: false,
        });
        script
    }

    /// Wrapped ones too.
    pub fn all_commands(&self) -> Vec<&Command> {
        let mut all: Vec<_> = self.commands.iter().collect();
        let mut next = 0;
        while let Some(&command) = all.get(next) {
            all.extend(&command.runs);
            next += 1;
        }
        all
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        let commands = self.all_commands().into_iter();
        let used = commands.flat_map(|command| &command.usage.accesses);
        used.chain(&self.redirections)
    }

    fn blur(&mut self, clarity: Clarity) {
        self.clarity = self.clarity.max(clarity);
    }

    fn read(&mut self, context: Context) -> Vec<Command> {
        self.bytes += context.source.len();
        let syntax = (self.bytes <= MAX_BYTES).then(|| syntax::parse(context.source));
        let Some(syntax) = syntax.flatten() else {
            self.blur(Clarity::Partial);
            return Vec::new();
        };
        self.blur(syntax.clarity);
        self.redirections.extend(syntax.redirections);
        let commands = syntax.commands.into_iter().map(|simple| {
            let repeats = context.repeats || simple.repeats;
            self.command(simple.words, Context { repeats, ..context })
        });
        commands.collect()
    }

    fn command(&mut self, words: Vec<Word>, context: Context) -> Command {
        self.words += words.len();
        if self.words > MAX_WORDS || context.depth > MAX_WRAPPERS {
            self.blur(Clarity::Partial);
            return Command::default();
        }
        self.note_move(&words, context);
        let usage = usage::of(&words);
        let wrapping = match usage.only_reads {
            true => Wrapping::default(),
            false => wrappers::unwrap(&words, context.source),
        };
        self.blur(wrapping.clarity);
        if let Some(code) = wrapping.foreign
            && !self.foreign.contains(&code)
        {
            self.foreign.push(code);
        }

        let depth = context.depth + 1;
        let context = Context { depth, ..context };
        let mut runs = Vec::new();
        for inner in &wrapping.inner {
            match inner {
                Inner::Command(words) => runs.push(self.command(words.clone(), context)),
                Inner::Script(source) => runs.extend(self.read(Context { source, ..context })),
            }
        }
        Command {
            words,
            usage,
            is_transparent: wrapping.is_transparent && !runs.is_empty(),
            runs,
            own_words: wrapping.own_words,
        }
    }

    fn note_move(&mut self, words: &[Word], context: Context) {
        if let [program, arguments @ ..] = words
            && has("cd chdir pushd", &program.text)
        {
            self.moves.push(match arguments {
                [to] if !to.text.starts_with(['-', '+']) && !context.repeats => to.clone(),
                _ => Word::new("", Form::Computed),
            });
        }
    }
}
