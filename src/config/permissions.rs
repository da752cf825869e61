//! The `[permissions]` table, and edits to it that keep its layout.

use std::path::Path;

use serde::Deserialize;
use toml_edit::{Array, DocumentMut, Item, RawString, Table, Value};

use super::editing::edit;
use crate::model::{Refusal, Rule, RuleList};

const TABLE: &str = "permissions";

/// Rules, such as `shell(cargo test *)`. An unknown key is an error here, because a misspelt `deny`
/// would fail open.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// Calls that run unasked.
    #[schemars(with = "Vec<String>")]
    pub allow: Vec<Rule>,
    /// Calls that are asked about in every mode.
    #[schemars(with = "Vec<String>")]
    pub ask: Vec<Rule>,
    /// Calls that never run.
    #[schemars(with = "Vec<String>")]
    pub deny: Vec<Rule>,
}

/// Appends to `allow` those of `rules` that it lacks.
pub fn save_rules(config_file: &Path, rules: &[Rule]) -> Result<(), Refusal> {
    edit(config_file, "rules", |document| {
        for rule in rules {
            if let Some(list) = allow_list(document)
                && position(list, rule).is_none()
            {
                append(list, rule);
            }
        }
    })
}

/// Removes every spelling of `rule` from `list`. It is no fault if there is none.
pub fn remove_rule(config_file: &Path, list: RuleList, rule: &Rule) -> Result<(), Refusal> {
    edit(config_file, "rules", |document| {
        let table = document.get_mut(TABLE).and_then(Item::as_table_like_mut);
        if let Some(list) = table.and_then(|table| table.get_mut(list.name())?.as_array_mut()) {
            while let Some(index) = position(list, rule) {
                remove(list, index);
            }
        }
    })
}

fn allow_list(document: &mut DocumentMut) -> Option<&mut Array> {
    if !document.contains_key(TABLE) {
        // The comments that end the file would otherwise slide under the new table.
        let mut above = blank(Some(document.trailing())).to_owned();
        if !above.is_empty() || !document.is_empty() {
            above.push('\n');
        }
        let mut table = Table::new();
        table.decor_mut().set_prefix(above);
        document.set_trailing("");
        document.insert(TABLE, table.into());
    }
    let table = document.get_mut(TABLE)?.as_table_like_mut()?;
    let list = table.entry(RuleList::Allow.name());
    list.or_insert(Array::new().into()).as_array_mut()
}

fn position(list: &Array, rule: &Rule) -> Option<usize> {
    let parse = |value: &Value| value.as_str()?.parse::<Rule>().ok();
    list.iter()
        .position(|value| parse(value).as_ref() == Some(rule))
}

/// The spaces and comments that `toml_edit` keeps beside a value.
fn blank(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

/// Follows the list's layout, and leaves a comment on the line of the rule that it is about.
fn append(list: &mut Array, rule: &Rule) {
    let mut tail = blank(Some(list.trailing())).to_owned();
    let mut indent = "    ".to_owned();
    if let Some(last) = list.iter_mut().last() {
        tail.insert_str(0, blank(last.decor().suffix()));
        last.decor_mut().set_suffix("");
        if let Some((_, own)) = blank(last.decor().prefix()).rsplit_once('\n') {
            indent = own.to_owned();
        }
    }
    let (before, after) = match tail.rsplit_once('\n') {
        Some((comments, end)) => (format!("{comments}\n{indent}"), format!("\n{end}")),
        None if list.is_empty() => (String::new(), tail),
        None => (" ".to_owned(), tail),
    };
    list.push_formatted(Value::from(rule.to_string()).decorated(before, ""));
    list.set_trailing(after);
}

/// Hands the comments around a rule to whatever follows it.
fn remove(list: &mut Array, index: usize) {
    let removed = list.remove(index);
    let before = blank(removed.decor().prefix());
    let next = list.get(index).map(|next| next.decor().prefix());
    let after = blank(next.unwrap_or(Some(list.trailing())));
    let after = format!("{}{after}", blank(removed.decor().suffix()));
    let merged = match before.rsplit_once('\n') {
        Some((above, _)) if after.trim_start_matches(' ').starts_with('\n') => {
            format!("{above}{after}")
        }
        None if next.is_none() || after.contains('\n') => after,
        _ => format!("{before}{}", after.trim_start()),
    };
    match list.get_mut(index) {
        Some(next) => next.decor_mut().set_prefix(merged),
        None => list.set_trailing(merged),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn rule(text: &str) -> Rule {
        text.parse().unwrap()
    }

    fn after(text: &str, act: impl Fn(&Path) -> Result<(), Refusal>) -> (String, bool) {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("config.toml");
        fs::write(&file, text).unwrap();
        let succeeded = act(&file).is_ok();
        (fs::read_to_string(file).unwrap(), succeeded)
    }

    fn save(file: &Path) -> Result<(), Refusal> {
        save_rules(file, &[rule("mcp"), rule("mcp")])
    }

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn saving_adds_the_rule_and_nothing_else() {
        // The braces mark what is added.
        for marked in [
            "{[permissions]\nallow = [\"mcp\"]\n}",
            "# mine\n{\n[permissions]\nallow = [\"mcp\"]\n}",
            "[z]\n[a] # a\n# end\n{\n[permissions]\nallow = [\"mcp\"]\n}",
            "[permissions]\ndeny = ['edit']\n{allow = [\"mcp\"]\n}\n[a]\n",
            "permissions.allow = [ 'read'{, \"mcp\"} ] # why\n",
            "[permissions]\nallow = [\n  'read', # why\n{  \"mcp\",\n}]\n",
            "[permissions]\nallow = [\n  'read'{,} # why\n{  \"mcp\"\n}]\n",
            "\u{feff}# mine\r\n[permissions]\r\nallow = [{\"mcp\"}]\r\n",
            "[permissions]\nallow = [' MCP ']",
        ] {
            let old: String = marked.split(['{', '}']).step_by(2).collect();
            assert_eq!(after(&old, save), (marked.replace(['{', '}'], ""), true));
        }
    }

    #[test]
    fn removing_keeps_the_comments() {
        for (old, new) in [
            ("['mcp', 'read', 'MCP']", "['read']"),
            ("['mcp']", "[]"),
            ("['read']", "['read']"),
            ("[\n 'read', # a\n 'mcp',\n]", "[\n 'read', # a\n]"),
            ("[\n 'mcp', # a\n 'read'\n]", "[\n # a\n 'read'\n]"),
            ("[\n # a\n 'mcp' # b\n]", "[\n # a\n # b\n]"),
        ] {
            let file = |list| format!("[permissions]\nallow = ['mcp']\ndeny = {list}\n");
            let remove = |file: &Path| remove_rule(file, RuleList::Deny, &rule("mcp"));
            assert_eq!(after(&file(old), remove), (file(new), true));
        }
    }

    #[test]
    fn a_faulty_file_is_left_alone() {
        for text in [
            "[permissions",
            "permissions = 1",
            "[permissions]\nallow = 'read'",
            "[permissions]\ndeny = ['shel']",
            "[permissions]\ndney = ['shell']",
        ] {
            assert_eq!(after(text, save), (text.to_owned(), false));
        }
    }

    #[test]
    fn a_symlink_and_its_targets_mode_survive() {
        let dir = tempfile::tempdir().unwrap();
        let (link, real) = (dir.path().join("link"), dir.path().join("dotfiles/real"));
        symlink("dotfiles/real", &link).unwrap();
        save(&link).unwrap();
        assert_eq!(mode(&real), 0o600);

        fs::set_permissions(&real, PermissionsExt::from_mode(0o644)).unwrap();
        save_rules(&link, &[rule("read")]).unwrap();
        assert!(link.is_symlink());
        assert_eq!(mode(&real), 0o644);
        let text = fs::read_to_string(real).unwrap();
        assert_eq!(text, "[permissions]\nallow = [\"mcp\", \"read\"]\n");
    }

    #[test]
    fn windows_that_save_at_once_lose_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let file = &dir.path().join("config.toml");
        std::thread::scope(|scope| {
            for n in 0..8 {
                scope.spawn(move || save_rules(file, &[rule(&format!("tool({n})"))]).unwrap());
            }
        });
        assert_eq!(fs::read_to_string(file).unwrap().matches("tool").count(), 8);
    }
}
