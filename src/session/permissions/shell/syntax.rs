//! Finds the simple commands and redirections in a script.
//!
//! The grammar was made for highlighting, and here and there reads a script differently from a
//! shell. So the tree is checked against the source, and where they might part it is `Partial`.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::{Clarity, quoting};
use crate::session::permissions::call::{Access, Extent};
use crate::session::permissions::word::{Word, has};

const MAX_DEPTH: usize = 100;
const MAX_PARSE_TIME: Duration = Duration::from_millis(500);

/// Nodes that do no more than arrange their children, and may have line breaks between them.
const STRUCTURES: &str = "program list pipeline subshell negated_command do_group if_statement
    elif_clause else_clause while_statement for_statement case_statement case_item
    compound_statement";
/// The same, but doing something that a rule cannot describe.
const INTRICACIES: &str = "command_substitution process_substitution function_definition
    c_style_for_statement arithmetic_expansion array subscript heredoc_redirect";
/// Nodes that end at a line break.
const PHRASES: &str = "command command_name concatenation simple_expansion brace_expression
    number word translated_string variable_assignment variable_assignments declaration_command
    unset_command redirected_statement file_redirect herestring_redirect test_command";
const COMMANDS: &str = "command declaration_command unset_command variable_assignments";
const QUOTES: [char; 3] = ['\'', '"', '\\'];
const HARMLESS_FILES: &str = "/dev/null /dev/stdout /dev/stderr";

#[derive(Default)]
pub(super) struct Syntax {
    pub commands: Vec<Simple>,
    pub redirections: Vec<Access>,
    pub clarity: Clarity,
}

pub(super) struct Simple {
    pub words: Vec<Word>,
    /// In a loop or function.
    pub repeats: bool,
}

pub(super) fn parse(source: &str) -> Option<Syntax> {
    let tree = tree(source)?;
    let root = tree.root_node();
    let mut reader = Reader {
        source,
        ancestors: Vec::new(),
        syntax: Syntax::default(),
    };
    reader.visit(root);
    let margins = [
        source.get(..root.start_byte())?,
        source.get(root.end_byte()..)?,
    ];
    reader.require(!root.has_error() && margins.iter().all(|gap| is_blank(gap, true)));
    Some(reader.syntax)
}

fn tree(source: &str) -> Option<Tree> {
    // Unlike the grammar, a shell drops a NUL, and joins `$` to a `(` on the continued line.
    if source.contains('\0') || source.contains("$\\\n") {
        return None;
    }
    // To a shell these are letters. The grammar takes some for spaces, and the scanner of
    // tree-sitter-bash 0.25.1 passes others to `isdigit`, which is undefined for them.
    let is_safe = |byte: u8| byte.is_ascii_graphic() || b" \t\n".contains(&byte);
    let bytes = source
        .bytes()
        .map(|byte| if is_safe(byte) { byte } else { b'x' });
    let mut bytes: Vec<_> = bytes.collect();
    // The scanner also loses the dash in `python - <<EOF`.
    for (at, _) in source.match_indices(" - <") {
        bytes[at + 1] = b'x';
    }

    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()?;
    let start = Instant::now();
    let mut watch = |_: &ParseState| match start.elapsed() < MAX_PARSE_TIME {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut watch);
    let mut read = |offset: usize, _| bytes.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options))
}

struct Reader<'a> {
    source: &'a str,
    ancestors: Vec<Node<'a>>,
    syntax: Syntax,
}

impl<'a> Reader<'a> {
    fn visit(&mut self, node: Node<'a>) {
        if self.ancestors.len() > MAX_DEPTH {
            return self.require(false);
        }
        let (kind, text) = (node.kind(), self.text(node));
        let parent = self.ancestors.last().map_or("", Node::kind);
        match kind {
            _ if !node.is_named() => return,
            "comment" => {
                let starts_word = self.before(node).is_none_or(|c| " \t\n;&|(".contains(c));
                return self.require(starts_word);
            }
            "expansion" => return self.expansion(text),
            "heredoc_body" if self.is_in_quoted_heredoc() => return,
            "raw_string" | "ansi_c_string" => return self.require(!has_loaded_subscript(text)),
            "string_content" => self.require(!has_loaded_subscript(&text.replace('\\', ""))),
            "variable_assignment" if !has(COMMANDS, parent) => self.add_command(&[node]),
            "test_command" if !text.starts_with("[[") => self.bracket_test(node),
            "file_redirect" => self.redirect(node),
            "heredoc_redirect" => self.require(heredoc_ends_right(node, self.source) == Some(true)),
            "redirected_statement" => {
                let body = node.child_by_field_name("body");
                let is_simple = body.is_some_and(|body| body.kind() == "command");
                self.require(is_simple || stray_arguments(node).is_empty());
            }
            "for_statement" => {
                // The variable might be `PATH`, which zsh also calls `path`.
                let name = node
                    .child_by_field_name("variable")
                    .map_or("", |name| self.text(name));
                if !name.contains(char::is_lowercase) || name.ends_with("path") {
                    self.blur(Clarity::Intricate);
                }
            }
            _ if has(COMMANDS, kind) => self.command(node),
            _ => {}
        }
        let is_arithmetic = kind == "compound_statement" && text.starts_with("((");
        let is_test = kind == "test_command" && text.starts_with("[[");
        if has(INTRICACIES, kind) || kind == "herestring_redirect" || is_arithmetic || is_test {
            self.blur(Clarity::Intricate);
        }
        self.require(self.is_faithful(node));

        self.ancestors.push(node);
        children(node)
            .into_iter()
            .for_each(|child| self.visit(child));
        self.ancestors.pop();
    }

    /// Whether the text that is in `node` but in none of its children hides nothing.
    fn is_faithful(&self, node: Node) -> bool {
        let (kind, text) = (node.kind(), self.text(node));
        let mut start = node.start_byte();
        let mut gaps = Vec::new();
        for child in children(node) {
            gaps.push(self.source.get(start..child.start_byte()).unwrap_or("`"));
            start = child.end_byte();
        }
        gaps.push(self.source.get(start..node.end_byte()).unwrap_or("`"));
        let are_blank = |may_break| gaps.iter().all(|gap| is_blank(gap, may_break));
        match kind {
            "string" | "string_content" | "heredoc_body" | "heredoc_content" => {
                !gaps.iter().any(|gap| has_substitution(gap))
            }
            _ if node.child_count() == 0 && kind != "program" => {
                !has_substitution(text) && !text.contains('\n')
            }
            // The shell finds the closing backtick, and drops backslashes, before it parses.
            "command_substitution" if text.ends_with('`') => {
                text.matches('`').count() == 2 && !text.contains('\\') && are_blank(true)
            }
            "concatenation" if child_of_kind(node, "``").is_some() => false,
            _ if has(PHRASES, kind) => are_blank(false),
            _ if has(STRUCTURES, kind) || has(INTRICACIES, kind) => are_blank(true),
            _ => kind.ends_with("_expression") && are_blank(true),
        }
    }

    fn command(&mut self, node: Node<'a>) {
        let mut nodes = children(node);
        nodes.retain(|child| !child.kind().ends_with("_redirect") && child.kind() != "comment");
        nodes.extend(stray_arguments(node));
        if let Some(&parent) = self.ancestors.last()
            && parent.kind() == "redirected_statement"
        {
            nodes.extend(stray_arguments(parent));
        }
        // `time (...)` and zsh's `*(e:code:)` look alike.
        self.require(nodes.iter().all(|node| node.kind() != "subshell"));
        nodes.sort_by_key(Node::start_byte);
        self.add_command(&nodes);
    }

    /// `[` is an ordinary command, though the grammar makes an expression of it.
    fn bracket_test(&mut self, node: Node<'a>) {
        let mut tokens = Vec::new();
        let mut pending = vec![node];
        while let Some(next) = pending.pop() {
            if next == node || next.kind().ends_with("_expression") {
                pending.extend(children(next).into_iter().rev());
            } else {
                tokens.push(next);
            }
        }
        let has_statement = tokens
            .iter()
            .any(|token| token.kind() == "redirected_statement");
        self.require(!has_statement && !self.text(node).contains('\n'));
        self.add_command(&tokens);
    }

    fn add_command(&mut self, nodes: &[Node]) {
        let words = nodes.chunk_by(are_adjacent);
        let words: Option<_> = words
            .map(|nodes| quoting::word(nodes, self.source))
            .collect();
        let loops = "do_group while_statement c_style_for_statement function_definition";
        let repeats = self.ancestors.iter().any(|node| has(loops, node.kind()));
        match words {
            Some(words) => self.syntax.commands.push(Simple { words, repeats }),
            None => self.require(false),
        }
    }

    fn redirect(&mut self, node: Node) {
        // The grammar takes the descriptors in `0<file` and `{name}>file` for arguments.
        self.require(
            self.before(node)
                .is_none_or(|c| !c.is_ascii_digit() && c != '}'),
        );
        let (destination, _) = destination(node);
        if destination.is_empty() {
            return;
        }
        let Some(path) = quoting::word(&destination, self.source) else {
            return self.require(false);
        };
        let operator = operator(node);
        let is_harmless = path.known().is_some_and(|text| {
            let is_descriptor = text == "-" || text.bytes().all(|byte| byte.is_ascii_digit());
            has(HARMLESS_FILES, text) || operator.ends_with('&') && is_descriptor
        });
        if is_harmless {
            return;
        }
        if operator == "<" {
            self.syntax
                .redirections
                .push(Access::read(path, Extent::Content));
        } else {
            self.blur(Clarity::Intricate);
            self.syntax
                .redirections
                .push(Access::edit(path, Extent::Content));
        }
    }

    /// The grammar is least reliable inside `${...}`, so we go by the text.
    fn expansion(&mut self, text: &str) {
        let inside = text.trim_start_matches("${").trim_end_matches('}');
        if !inside
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            self.blur(Clarity::Intricate);
        }
        let is_balanced = text.matches('{').count() == text.matches('}').count();
        let may_run = inside.contains(['`', '(', '\'', '\\', '\n']) || inside.contains("@P");
        self.require(is_balanced && !may_run && !inside.starts_with([' ', '\t', '|']));
    }

    fn is_in_quoted_heredoc(&self) -> bool {
        let heredoc = self.ancestors.last();
        let start = heredoc.and_then(|heredoc| child_of_kind(*heredoc, "heredoc_start"));
        start.is_some_and(|start| self.text(start).contains(QUOTES))
    }

    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn before(&self, node: Node) -> Option<char> {
        self.source.get(..node.start_byte())?.chars().next_back()
    }

    fn require(&mut self, is_understood: bool) {
        if !is_understood {
            self.blur(Clarity::Partial);
        }
    }

    fn blur(&mut self, clarity: Clarity) {
        self.syntax.clarity = self.syntax.clarity.max(clarity);
    }
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

fn child_of_kind<'a>(node: Node<'a>, kind: &str) -> Option<Node<'a>> {
    children(node)
        .into_iter()
        .find(|child| child.kind() == kind)
}

fn field<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk())
        .collect()
}

fn are_adjacent(left: &Node, right: &Node) -> bool {
    left.end_byte() == right.start_byte()
}

fn operator<'a>(redirect: Node<'a>) -> &'a str {
    let operator = children(redirect)
        .into_iter()
        .find(|child| !child.is_named());
    operator.map_or("", |operator| operator.kind())
}

/// The nodes of a redirection's file, and those after it that the grammar adds to them.
fn destination(redirect: Node) -> (Vec<Node>, Vec<Node>) {
    let mut nodes = field(redirect, "destination");
    let own = match operator(redirect).ends_with('-') {
        true => 0,
        false => nodes.chunk_by(are_adjacent).next().map_or(0, <[_]>::len),
    };
    let rest = nodes.split_off(own);
    (nodes, rest)
}

/// Arguments that come after a redirection, as `push` does in `git >log push`.
fn stray_arguments(node: Node) -> Vec<Node> {
    let strays = children(node).into_iter().map(|child| match child.kind() {
        "file_redirect" => destination(child).1,
        "heredoc_redirect" => [field(child, "argument"), stray_arguments(child)].concat(),
        _ => Vec::new(),
    });
    strays.flatten().collect()
}

/// Whether the shell would end the here-document on the line where the grammar does.
fn heredoc_ends_right(heredoc: Node, source: &str) -> Option<bool> {
    let start = child_of_kind(heredoc, "heredoc_start")?;
    let end = child_of_kind(heredoc, "heredoc_end")?;
    let written = source.get(start.byte_range())?;
    let delimiter = written.replace(QUOTES, "");
    let is_plain = delimiter
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let spellings = ["{}", "'{}'", "\"{}\"", "\\{}"].map(|form| form.replace("{}", &delimiter));

    let mut text = source.get(start.end_byte()..end.end_byte())?.to_owned();
    if written == delimiter {
        text = text.replace("\\\n", "");
    }
    let indent: &[char] = if operator(heredoc) == "<<-" {
        &['\t']
    } else {
        &[]
    };
    let mut lines = text.split('\n').skip(1);
    let after = source.get(end.end_byte()..)?;
    Some(
        is_plain
            && spellings.iter().any(|spelling| spelling == written)
            && text.starts_with([' ', '\t', '\n'])
            && lines.any(|line| line.trim_start_matches(indent) == delimiter)
            && lines.next().is_none()
            && (after.is_empty() || after.starts_with('\n')),
    )
}

/// A continued line alone is no space: it joins the words on either side.
fn is_blank(gap: &str, may_break: bool) -> bool {
    let rest = gap.replace("\\\n", "");
    let is_space = |c| c == ' ' || c == '\t' || may_break && c == '\n';
    rest.chars().all(is_space) && rest.is_empty() == gap.is_empty()
}

fn has_substitution(text: &str) -> bool {
    let text = text.replace(r"\\", "_").replace("\\\n", "");
    let text = text.replace("\\$", "_").replace("\\`", "_");
    text.contains('`') || text.contains("$(")
}

/// Bash runs the command in `'a[$(command)]'` when it takes that text for a number or a variable.
fn has_loaded_subscript(text: &str) -> bool {
    text.split(']').any(|piece| {
        piece.split_once('[').is_some_and(|(name, index)| {
            name.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && has_substitution(index)
        })
    })
}
