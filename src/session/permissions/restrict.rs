//! Whether a deny or ask rule names a call. Doubt counts against the call.

use std::path::Path;

use ignore::WalkBuilder;

use super::call::{Access, Call, Extent, Subject};
use super::glob::{PathGlob, Reading, matches_name};
use super::shell::{Clarity, Command, Script};
use super::terrain::Target;
use super::word::{Form, Word, program_name};
use crate::model::{Pattern, Rule, RuleKind};

/// How far into the arguments of an unknown program to look for a command that it may wrap.
const WRAPPER_REACH: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hit {
    #[default]
    No,
    Maybe,
    Yes,
}

impl Hit {
    fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::No }
    }

    fn worst(hits: impl IntoIterator<Item = Self>) -> Self {
        hits.into_iter().max().unwrap_or_default()
    }
}

pub(super) fn hit(rule: &Rule, call: &Call) -> Hit {
    if rule.kind == call.kind && rule.pattern == Pattern::Any {
        return Hit::Yes;
    }
    let is_about_files = matches!(rule.kind, RuleKind::Read | RuleKind::Edit);
    let is_hidden = match &call.subject {
        Subject::Unknown => {
            rule.kind == call.kind || call.kind == RuleKind::Shell && is_about_files
        }
        Subject::Script(script) => {
            script.clarity == Clarity::Partial && (rule.kind == RuleKind::Shell || is_about_files)
        }
        Subject::Files(_) | Subject::Name(..) => false,
    };
    let seen = match (&rule.pattern, &call.subject) {
        _ if is_about_files => hit_on_files(rule, call),
        (Pattern::Command { words, is_open }, Subject::Script(script)) => {
            Sought::new(words, *is_open).map_or(Hit::No, |sought| sought.in_script(script))
        }
        (Pattern::Glob(glob), Subject::Name(kind, name)) if *kind == rule.kind => {
            let matches = matches_name(*kind, glob, name, Reading::Generous);
            // Some agents join a server and its tool with a hyphen, which either may also have.
            let joined = glob.replace('/', "-");
            let may_match = *kind == RuleKind::Mcp
                && !name.contains('/')
                && [format!("{joined}-*"), joined]
                    .iter()
                    .any(|glob| matches_name(*kind, glob, name, Reading::Generous) != Some(false));
            matches.map_or(Hit::Maybe, |matches| {
                Hit::Yes.when(matches).max(Hit::Maybe.when(may_match))
            })
        }
        _ => Hit::No,
    };
    seen.max(Hit::Maybe.when(is_hidden))
}

fn hit_on_files(rule: &Rule, call: &Call) -> Hit {
    let mut accesses = call.accesses();
    accesses.retain(|access| access.kind == rule.kind);
    match &rule.pattern {
        _ if accesses.is_empty() => Hit::No,
        Pattern::Glob(glob) => match PathGlob::new(glob, Reading::Generous, &call.terrain) {
            Some(glob) => {
                let hits = accesses.iter().map(|access| hit_on(access, &glob, call));
                Hit::worst(hits.map(|hit| hit.unwrap_or(Hit::Maybe)))
            }
            None => Hit::Maybe,
        },
        Pattern::Any | Pattern::Command { .. } => Hit::Yes,
    }
}

fn hit_on(access: &Access, glob: &PathGlob, call: &Call) -> Option<Hit> {
    let targets = call.targets(access)?;
    let mut paths = targets.iter().flat_map(|to| [&to.named, &to.real]);
    if paths.any(|path| glob.matches(path)) {
        return Some(Hit::Yes);
    }
    if !matches!(access.extent, Extent::Name | Extent::Content) {
        let may_be_dir = |target: &&Target| {
            call.terrain
                .sight
                .entry(&target.real)
                .is_none_or(|it| it.is_dir)
        };
        for target in targets.iter().filter(may_be_dir) {
            let bases = glob.bases.clone();
            let leads_there = move |path: &Path| {
                let mut bases = bases.iter();
                bases.any(|base| base.starts_with(path) || path.starts_with(base))
            };
            let is_selective = access.extent == Extent::Search;
            let mut walk = WalkBuilder::new(&target.real);
            walk.standard_filters(is_selective)
                .hidden(false)
                .filter_entry(move |entry| {
                    leads_there(entry.path()) && !(is_selective && entry.file_name() == ".git")
                });
            if call
                .terrain
                .finds(&target.real, &walk, |path| glob.matches(path))?
            {
                return Some(Hit::Maybe);
            }
        }
    }
    Some(Hit::No)
}

/// The command in a rule. Its operands must come in order, but its options may be anywhere, so
/// that `git push --force *` finds `git -C app push origin --force`.
struct Sought<'a> {
    program: String,
    options: Vec<&'a str>,
    operands: Vec<&'a str>,
    is_open: bool,
}

impl<'a> Sought<'a> {
    fn new(words: &'a [String], is_open: bool) -> Option<Self> {
        let (program, arguments) = words.split_first()?;
        let arguments = arguments.iter().map(String::as_str);
        let (options, operands) = arguments.partition(|word| Word::literal(word).is_option());
        Some(Self {
            program: program_name(program),
            options,
            operands,
            is_open,
        })
    }

    fn in_script(&self, script: &Script) -> Hit {
        let is_mentioned = script.foreign.iter().any(|code| self.is_mentioned(code));
        let hits = script.all_commands().into_iter();
        Hit::worst(hits.map(|command| self.in_command(command))).max(Hit::Maybe.when(is_mentioned))
    }

    fn in_command(&self, command: &Command) -> Hit {
        let words = &command.words;
        if self.fits(words, false) {
            return Hit::Yes;
        }
        if !command.runs.is_empty() {
            return Hit::No;
        }
        // A lone word proves too little: `git rm` and `apt install curl` wrap nothing.
        let is_telling = !self.options.is_empty() || !self.operands.is_empty();
        let mut starts = 1..words.len().min(WRAPPER_REACH);
        let may_wrap = is_telling
            && !command.usage.only_reads
            && starts.any(|start| self.fits(&words[start..], false));
        Hit::Maybe.when(may_wrap || self.fits(words, true))
    }

    /// With `guessing`, a word that is not literal becomes whatever would match.
    fn fits(&self, words: &[Word], guessing: bool) -> bool {
        let Some((program, arguments)) = words.split_first() else {
            return false;
        };
        let has_option = |option: &&str| {
            is_cluster_of(option, arguments.iter().filter_map(Word::known))
                || arguments.iter().any(|word| match word.known() {
                    Some(text) => spells(text, option),
                    None => guessing && word.could_be(option),
                })
        };
        program.known().map(program_name).as_ref() == Some(&self.program)
            && self.options.iter().all(has_option)
            && self.has_operands(arguments, guessing)
    }

    /// We do not know which options take a value, so we follow every possibility at once.
    fn has_operands(&self, arguments: &[Word], guessing: bool) -> bool {
        let all = self.operands.len();
        // How many operands may have been matched so far.
        let mut counts = vec![0];
        let mut may_be_value = false;
        for word in arguments {
            let is_guess = guessing && word.form != Form::Literal;
            let is_option = word.is_option() || is_guess && word.could_be_option();
            let mut next = Vec::new();
            for count in counts {
                let stays = match self.operands.get(count) {
                    Some(operand) => {
                        let is_same = tidy(&word.text) == tidy(operand) && !word.is_computed();
                        if is_same || is_guess && word.could_be(operand) {
                            next.push(count + 1);
                        }
                        // `+nightly` is an option in all but its sign.
                        is_option || may_be_value || word.text.starts_with('+')
                    }
                    None => self.is_open || self.names_option(word) || is_guess && is_option,
                };
                if stays {
                    next.push(count);
                }
                if is_guess && word.form == Form::Split {
                    next.extend(count..=all);
                }
            }
            next.sort_unstable();
            next.dedup();
            counts = next;
            may_be_value = is_option && !word.text.contains('=');
        }
        counts.contains(&all)
    }

    fn names_option(&self, word: &Word) -> bool {
        is_cluster_of(&word.text, self.options.iter().copied())
            || self.options.iter().any(|option| spells(&word.text, option))
    }

    /// Whether its words appear, in order, in code that we cannot parse.
    fn is_mentioned(&self, code: &str) -> bool {
        let code = code.replace(['\'', '"', '\\'], "");
        let tokens = code.split(|c: char| !c.is_alphanumeric() && !"-_./~".contains(c));
        let mut tokens = tokens.skip_while(|token| program_name(token) != self.program);
        let mut operands = self.operands.iter();
        tokens.next().is_some()
            && operands.all(|operand| tokens.any(|token| tidy(token) == tidy(operand)))
    }
}

/// Whether `word` is short options, such as `-rf`, that are all somewhere among `others`.
fn is_cluster_of<'a>(word: &'a str, others: impl Iterator<Item = &'a str>) -> bool {
    let letters = |word: &'a str| word.strip_prefix('-').filter(|rest| !rest.starts_with('-'));
    let others: String = others.filter_map(letters).collect();
    letters(word).is_some_and(|own| !own.is_empty() && own.chars().all(|c| others.contains(c)))
}

/// A long option can be abbreviated, and can carry its value.
fn spells(word: &str, option: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    let is_long = name.len() > 2 && name.starts_with("--");
    word == option || is_long && option.starts_with(name) && !option.contains('=')
}

/// `./build/` is `build`.
fn tidy(operand: &str) -> &Path {
    Path::new(operand.strip_prefix("./").unwrap_or(operand))
}
