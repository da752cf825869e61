//! Syntax highlighting, which is too slow for the thread that draws.
//!
//! Rendering looks lines up in [`Highlights`] and leaves a note of what it missed; a
//! [`Highlighter`] on another thread works those off. A line's key hashes its language and all the
//! lines up to it, so a block that grows keeps the colours it has.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

const LINES_KEPT: usize = 20_000;
/// Longer lines are data, and can take a grammar seconds.
const LINE_BYTES: usize = 2_000;
/// What is left of a block after this stays plain.
const BUDGET: Duration = Duration::from_secs(2);

/// The innermost scope that one of these begins decides.
const SCOPES: &[(&str, Token)] = &[
    ("comment", Token::Comment),
    ("string", Token::String),
    ("constant", Token::Constant),
    ("keyword.operator", Token::Plain),
    ("keyword", Token::Keyword),
    ("storage", Token::Keyword),
    ("entity.name.function", Token::Function),
    ("support.function", Token::Function),
    ("support.macro", Token::Function),
    ("variable.function", Token::Function),
    ("entity", Token::Type),
    ("support.type", Token::Type),
    ("support.class", Token::Type),
    ("markup.heading", Token::Keyword),
    ("markup.inserted", Token::Inserted),
    ("markup.deleted", Token::Deleted),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    Plain,
    Comment,
    String,
    Constant,
    Keyword,
    Function,
    Type,
    Inserted,
    Deleted,
}

/// Where in a line each token ends.
pub type Runs = Vec<(usize, Token)>;

#[derive(Debug, Default)]
pub struct Highlighted(Vec<(u64, Runs)>);

/// Whole lines of code.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Job<S> {
    pub language: S,
    pub source: S,
}

impl<S: AsRef<str>> Job<S> {
    fn keyed_lines(&self) -> impl Iterator<Item = (u64, &str)> {
        let mut hasher = DefaultHasher::new();
        self.language.as_ref().hash(&mut hasher);
        self.source.as_ref().split_inclusive('\n').map(move |line| {
            line.hash(&mut hasher);
            (hasher.finish(), line)
        })
    }
}

#[derive(Default)]
pub struct Highlights {
    lines: HashMap<u64, Runs>,
    missed: BTreeSet<Job<String>>,
    misses: usize,
    /// Counts arrivals, so that rows laid out with a miss know when to try again.
    generation: u64,
}

impl Highlights {
    /// The runs of as many of the first lines as are known.
    pub fn lookup(&mut self, job: &Job<&str>) -> Vec<&[(usize, Token)]> {
        let known = job.keyed_lines().map_while(|(key, _)| self.lines.get(&key));
        let known: Vec<_> = known.map(Vec::as_slice).collect();
        if known.len() < job.source.lines().count() {
            let (language, source) = (job.language.to_owned(), job.source.to_owned());
            self.missed.insert(Job { language, source });
            self.misses += 1;
        }
        known
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn misses(&self) -> usize {
        self.misses
    }

    pub fn take_missed(&mut self) -> Vec<Job<String>> {
        Vec::from_iter(std::mem::take(&mut self.missed))
    }

    pub fn learn(&mut self, highlighted: Highlighted) {
        if self.lines.len() > LINES_KEPT {
            self.lines.clear();
        }
        self.lines.extend(highlighted.0);
        self.generation += 1;
    }
}

pub struct Highlighter {
    syntaxes: SyntaxSet,
    scopes: Vec<(Scope, Token)>,
    /// Where the last job ended, since the next is often the same block a line longer.
    resume: Option<(u64, ParseState, ScopeStack)>,
}

impl Highlighter {
    pub fn load() -> Self {
        let scope = |&(name, token)| Some((Scope::new(name).ok()?, token));
        Self {
            syntaxes: two_face::syntax::extra_newlines(),
            scopes: SCOPES.iter().filter_map(scope).collect(),
            resume: None,
        }
    }

    pub fn run(&mut self, jobs: &[Job<String>]) -> Highlighted {
        Highlighted(jobs.iter().flat_map(|job| self.highlight(job)).collect())
    }

    fn highlight(&mut self, job: &Job<String>) -> Vec<(u64, Runs)> {
        let lines: Vec<_> = job.keyed_lines().collect();
        let syntax = self.syntaxes.find_syntax_by_token(&job.language);
        let syntax = syntax.unwrap_or_else(|| self.syntaxes.find_syntax_plain_text());
        let resumed = self.resume.take().and_then(|(last, state, stack)| {
            let done = lines.iter().position(|(key, _)| *key == last)? + 1;
            // With nothing new in it, the job is for lines that have been forgotten.
            (done < lines.len()).then_some((done, state, stack))
        });
        let (done, mut state, mut stack) =
            resumed.unwrap_or_else(|| (0, ParseState::new(syntax), ScopeStack::new()));

        let deadline = Instant::now() + BUDGET;
        let highlighted = lines[done..].iter().map(|&(key, line)| {
            let is_affordable = line.len() <= LINE_BYTES && Instant::now() < deadline;
            let runs = is_affordable.then(|| self.runs(line, &mut state, &mut stack));
            (key, runs.flatten().unwrap_or_default())
        });
        let highlighted = highlighted.collect();
        self.resume = lines.last().map(|&(key, _)| (key, state, stack));
        highlighted
    }

    fn runs(&self, line: &str, state: &mut ParseState, stack: &mut ScopeStack) -> Option<Runs> {
        let operations = state.parse_line(line, &self.syntaxes).ok()?;
        let length = line.trim_end_matches('\n').len();
        let mut runs = Runs::new();
        for (range, operation) in ScopeRangeIterator::new(&operations, line) {
            stack.apply(operation).ok()?;
            if !range.is_empty() {
                let token = self.token(stack);
                runs.pop_if(|(_, last)| *last == token);
                runs.push((range.end.min(length), token));
            }
        }
        Some(runs)
    }

    fn token(&self, stack: &ScopeStack) -> Token {
        let of = |&scope| {
            self.scopes
                .iter()
                .find(|(prefix, _)| prefix.is_prefix_of(scope))
        };
        let known = stack.as_slice().iter().rev().find_map(of);
        known.map_or(Token::Plain, |&(_, token)| token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_growing_block_keeps_its_colours_and_its_context() {
        let (mut highlights, mut highlighter) = (Highlights::default(), Highlighter::load());
        let job = |source| Job {
            language: "rust",
            source,
        };
        for (source, known) in [("/* one\n", 0), ("/* one\ntwo */ fn\n", 1)] {
            assert_eq!(highlights.lookup(&job(source)).len(), known);
            let highlighted = highlighter.run(&highlights.take_missed());
            highlights.learn(highlighted);
        }
        let runs = highlights.lookup(&job("/* one\ntwo */ fn\n"));
        assert_eq!(
            runs[1][..3],
            [(6, Token::Comment), (7, Token::Plain), (9, Token::Keyword)]
        );
    }
}
