//! One word of a command, as far as it can be known before the shell expands it.

pub(super) const WILDCARDS: [char; 2] = ['*', '?'];

/// A leading `~` in `text` always stands for the home directory.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Word {
    pub text: String,
    pub form: Form,
}

/// Ordered from most known to least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    #[default]
    Literal,
    /// The names of the files that `text` matches.
    Glob,
    /// One word that starts with `text` and holds no variable but `$?`.
    Status,
    /// One word that starts with `text`.
    Computed,
    /// Any number of any words.
    Split,
}

impl Word {
    pub fn new(text: &str, form: Form) -> Self {
        let text = text.to_owned();
        Self { text, form }
    }

    pub fn literal(text: &str) -> Self {
        Self::new(text, Form::Literal)
    }

    pub fn known(&self) -> Option<&str> {
        (self.form == Form::Literal).then_some(&self.text)
    }

    pub fn is(&self, text: &str) -> bool {
        self.known() == Some(text)
    }

    pub fn is_computed(&self) -> bool {
        self.form > Form::Glob
    }

    pub fn may_be_several(&self) -> bool {
        matches!(self.form, Form::Glob | Form::Split)
    }

    pub fn could_be(&self, text: &str) -> bool {
        match self.form {
            Form::Literal => self.text == text,
            Form::Glob => fits(&self.text, text),
            Form::Status | Form::Computed | Form::Split => text.starts_with(self.start()),
        }
    }

    pub fn is_option(&self) -> bool {
        self.start().starts_with('-') && !self.is("-")
    }

    pub fn could_be_option(&self) -> bool {
        self.is_option() || self.form != Form::Literal && self.start().is_empty()
    }

    /// The name in `NAME=value`.
    pub fn assigned_name(&self) -> Option<&str> {
        let (name, _) = self.start().split_once('=')?;
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        is_name.then_some(name)
    }

    /// What every expansion of it starts with.
    fn start(&self) -> &str {
        match self.form {
            Form::Glob => self.text.split(WILDCARDS).next().unwrap_or_default(),
            Form::Split => "",
            Form::Literal | Form::Status | Form::Computed => &self.text,
        }
    }
}

/// Whether a shell's `glob` could match `name`. It errs towards yes: `?` counts as `*`.
pub(super) fn fits(glob: &str, name: &str) -> bool {
    let mut pieces = glob.split(WILDCARDS);
    let start = pieces.next().unwrap_or_default();
    let end = pieces.next_back().unwrap_or_default();
    let middle = name
        .strip_prefix(start)
        .and_then(|rest| rest.strip_suffix(end));
    middle
        .and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

/// `/usr/bin/git` is `git`, and so is `Git` where the file system ignores case.
pub(super) fn program_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

/// The name of a program that is found on `PATH` or is the system's own, unlike `./ls`.
pub(super) fn system_name(path: &str) -> Option<&str> {
    match path.rsplit_once('/') {
        None => Some(path),
        Some(("/bin" | "/usr/bin", name)) => Some(name),
        Some(_) => None,
    }
}

/// Whether `list`, which is separated by spaces, has `item`.
pub(super) fn has(list: &str, item: &str) -> bool {
    list.split_whitespace().any(|listed| listed == item)
}

/// How many words `name`, such as `git log`, takes up, if the command starts with it.
pub(super) fn starts_with(words: &[Word], name: &str) -> Option<usize> {
    let mut parts = name.split(' ');
    let (program, rest) = words.split_first()?;
    let mut rest = rest.iter();
    let is_it = parts.next()? == program_name(program.known()?)
        && parts.all(|part| rest.next().is_some_and(|word| word.is(part)));
    is_it.then_some(words.len() - rest.len())
}
