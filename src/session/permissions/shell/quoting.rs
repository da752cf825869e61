//! Removes quotes from a word as the shell would, and notes what it would expand.

use tree_sitter::Node;

use crate::session::permissions::word::{Form, WILDCARDS, Word};

/// The word that these adjacent nodes spell. `None` if the shell would not take them as one.
pub(super) fn word(nodes: &[Node], source: &str) -> Option<Word> {
    let mut speller = Speller::default();
    for node in nodes {
        speller.node(*node, source)?;
    }
    let mut word = speller.finish();
    if nodes.first()?.kind() == "variable_assignment" {
        // The shell does not split the value.
        word.form = match word.form {
            Form::Glob | Form::Split => Form::Computed,
            form => form,
        };
    }
    Some(word)
}

#[derive(Default)]
struct Speller {
    word: Word,
    /// The word with `_` in place of whatever is quoted or expanded.
    bare: String,
}

impl Speller {
    fn node(&mut self, node: Node, source: &str) -> Option<()> {
        let text = source.get(node.byte_range())?;
        match node.kind() {
            "concatenation" | "command_name" | "variable_assignment" => {
                let mut cursor = node.walk();
                let mut children = node.children(&mut cursor);
                children.try_for_each(|child| self.node(child, source))?;
            }
            "raw_string" => self.quoted(text.strip_prefix('\'')?.strip_suffix('\'')?),
            "string" => self.double_quoted(text.strip_prefix('"')?.strip_suffix('"')?),
            // The grammar and the shell disagree on where `$'\\'` ends.
            "ansi_c_string" if text.contains(r"\'") => return None,
            "ansi_c_string" if text.contains('\\') => self.expansion(Form::Computed),
            "ansi_c_string" => self.quoted(text.strip_prefix("$'")?.strip_suffix('\'')?),
            "simple_expansion" if text == "$?" => self.expansion(Form::Status),
            "process_substitution" => {
                self.quoted("/dev/fd/");
                self.expansion(Form::Computed);
            }
            _ if node.child_count() == 0 || node.kind() == "word" => self.unquoted(text)?,
            _ => self.expansion(Form::Split),
        }
        Some(())
    }

    fn unquoted(&mut self, text: &str) -> Option<()> {
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            match c {
                '\\' => {
                    let escaped = chars.next().filter(|escaped| *escaped != '\n')?;
                    self.push(escaped, '_');
                }
                _ if " \t\n;&|<>()'\"`".contains(c) => return None,
                _ => self.push(c, c),
            }
        }
        Some(())
    }

    fn quoted(&mut self, text: &str) {
        self.bare.push('_');
        text.chars().for_each(|c| self.push(c, '_'));
    }

    fn double_quoted(&mut self, text: &str) {
        // `"$@"` and `"${list[@]}"` are many words, quotes or not.
        let is_list = text.contains("$@") || text.contains("${") && text.contains('@');
        let computed = if is_list { Form::Split } else { Form::Computed };
        self.bare.push('_');
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            match (c, chars.peek().copied()) {
                ('\\', Some(escaped @ ('\n' | '$' | '`' | '"' | '\\'))) => {
                    chars.next();
                    if escaped != '\n' {
                        self.push(escaped, '_');
                    }
                }
                ('$', Some('?')) => self.expansion(Form::Status),
                ('$', Some(next)) if !" |)/.,:".contains(next) => self.expansion(computed),
                ('`', _) => self.expansion(computed),
                _ => self.push(c, '_'),
            }
        }
    }

    fn push(&mut self, c: char, bare: char) {
        self.bare.push(bare);
        if !self.word.is_computed() {
            self.word.text.push(c);
        }
    }

    fn expansion(&mut self, form: Form) {
        self.bare.push('_');
        self.word.form = self.word.form.max(form);
    }

    fn finish(self) -> Word {
        let Self { mut word, bare } = self;
        let between = |open, close| Some(bare.split_once(open)?.1.rsplit_once(close)?.0);
        let has_braces = between('{', '}').is_some_and(|s| s.contains(',') || s.contains(".."));
        let has_class = between('[', ']').is_some();
        let has_variable = bare.trim_end_matches('$').contains('$');
        let has_wildcard = bare.contains(WILDCARDS);
        // In zsh, `**` descends and `=name` is a program's path.
        let is_zsh = bare.contains("**") || bare.starts_with('=') && !bare.ends_with(['=', '~']);
        let is_odd_tilde = word.text.starts_with('~') && bare != "~" && !bare.starts_with("~/");
        let is_odd_glob = has_wildcard && (word.is_computed() || is_odd_tilde);
        if has_braces || has_class || has_variable || is_zsh || is_odd_glob {
            word.form = Form::Split;
        } else if is_odd_tilde {
            word = Word::new("", word.form.max(Form::Computed));
        } else if has_wildcard {
            word.form = Form::Glob;
        }
        word
    }
}
