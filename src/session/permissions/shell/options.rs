//! Splits arguments into options and operands.
//!
//! A specification lists the options that we know, separated by spaces:
//!
//! - `-abc` and `--name` take no value, though a long one may have `=value` attached;
//! - `-abc=` and `--name=` take one, attached or as the next word;
//! - `-abc?` take one only if it is attached;
//! - `-#` stands for digits, as in `head -20`.

use crate::session::permissions::word::{Form, Word};

#[derive(Default)]
pub(super) struct Arguments {
    options: Vec<(String, Option<Word>)>,
    pub operands: Vec<Word>,
    /// An option is not in the specification, or a computed word could be one.
    pub has_unknown: bool,
    /// An option follows an operand, where BSD tools take it for another.
    pub is_permuted: bool,
}

#[derive(PartialEq)]
enum Takes {
    Nothing,
    Attached,
    Value,
}

impl Arguments {
    /// Options may be anywhere before `--`.
    pub fn parse(specification: &str, mut words: &[Word]) -> Self {
        let mut arguments = Self::default();
        while let [word, rest @ ..] = words {
            words = rest;
            if word.is("--") {
                arguments.operands.extend_from_slice(rest);
                break;
            } else if word.is_option() {
                arguments.is_permuted |= !arguments.operands.is_empty();
                words = arguments.option(specification, word, rest);
            } else {
                arguments.has_unknown |= word.is_computed() && word.could_be_option();
                arguments.operands.push(word.clone());
            }
        }
        arguments
    }

    /// Options end at the first operand.
    pub fn parse_leading(specification: &str, mut words: &[Word]) -> Self {
        let mut arguments = Self::default();
        while let [word, rest @ ..] = words
            && word.is_option()
        {
            if word.is("--") {
                words = rest;
                break;
            }
            words = arguments.option(specification, word, rest);
        }
        arguments.operands = words.to_vec();
        arguments
    }

    /// `names` is separated by spaces, here and in [`Self::values`].
    pub fn has(&self, names: &str) -> bool {
        self.named(names).next().is_some()
    }

    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Word> {
        self.named(names).flatten()
    }

    fn named<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Option<Word>> {
        let options = self.options.iter();
        let named = options.filter(|(name, _)| names.split(' ').any(|wanted| wanted == name));
        named.map(|(_, value)| value)
    }

    /// Takes the options in `word`, and returns what is left of `rest`.
    fn option<'w>(&mut self, specification: &str, word: &Word, rest: &'w [Word]) -> &'w [Word] {
        let attached = |text: &str| Word::new(text, word.form);
        let (name, value, takes) = if word.text.starts_with("--") {
            let (name, value) = match word.text.split_once('=') {
                Some((name, value)) => (name, Some(attached(value))),
                None => (word.text.as_str(), None),
            };
            let takes = lookup(specification, name);
            if takes.is_none() {
                // It may well name a file.
                self.operands.extend(value.clone());
            }
            (name.to_owned(), value, takes)
        } else {
            let mut letters = word.text[1..].chars();
            loop {
                let name = format!("-{}", letters.next().unwrap_or(' '));
                let takes = lookup(specification, &name);
                let remainder = letters.as_str();
                if remainder.is_empty() {
                    break (name, None, takes);
                } else if takes.as_ref().is_some_and(|takes| *takes != Takes::Nothing) {
                    break (name, Some(attached(remainder)), takes);
                }
                self.has_unknown |= takes.is_none();
                self.options.push((name, None));
            }
        };
        self.has_unknown |= takes.is_none() || value.is_none() && word.form != Form::Literal;
        match rest {
            [next, rest @ ..] if value.is_none() && takes == Some(Takes::Value) => {
                self.has_unknown |= next.may_be_several();
                self.options.push((name, Some(next.clone())));
                rest
            }
            _ => {
                self.options.push((name, value));
                rest
            }
        }
    }
}

fn lookup(specification: &str, name: &str) -> Option<Takes> {
    specification.split_whitespace().find_map(|entry| {
        let takes = match entry.chars().next_back()? {
            '=' => Takes::Value,
            '?' => Takes::Attached,
            _ => Takes::Nothing,
        };
        let entry = entry.trim_end_matches(['=', '?']);
        let is_it = if entry.starts_with("--") || name.starts_with("--") {
            entry == name
        } else {
            let letter = name.chars().nth(1)?;
            entry[1..].contains(letter) || letter.is_ascii_digit() && entry.contains('#')
        };
        is_it.then_some(takes)
    })
}
