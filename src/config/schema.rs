//! The JSON Schema of `config.toml`, made from its types. It is also what tells a stray key from a
//! setting, and what the reference page is written from.

use std::fmt::Write;
use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use super::file::File;
use crate::model::name;

/// In a path, any name that the user gives a table.
const ANY: &str = "NAME";

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let mut settings = SchemaSettings::draft07();
    settings.inline_subschemas = true;
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<File>()
        .to_value();
    close(&mut schema);
    schema
});

pub fn schema() -> &'static Value {
    &SCHEMA
}

/// An editor should flag a stray key, as we do.
fn close(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            fields.values_mut().for_each(close);
            if fields.get("type").is_some() && fields.contains_key("properties") {
                fields.entry("additionalProperties").or_insert(false.into());
            }
            if let Some(Value::String(description)) = fields.get_mut("description") {
                *description = description.replace('\n', " ");
            }
        }
        Value::Array(items) => items.iter_mut().for_each(close),
        _ => {}
    }
}

/// The schema itself, and each of the forms that it allows.
fn forms(schema: &Value) -> Vec<&Value> {
    let others = ["anyOf", "oneOf"]
        .into_iter()
        .filter_map(|key| schema[key].as_array());
    std::iter::once(schema)
        .chain(others.flatten().flat_map(forms))
        .collect()
}

/// Each key that is no setting, with advice.
pub(super) fn strays(document: &Value) -> Vec<(Vec<String>, String)> {
    let mut found = Vec::new();
    if document.as_object().is_some_and(|keys| !keys.is_empty()) {
        find_strays(document, schema(), &[], &mut found);
    }
    found
}

fn find_strays(
    value: &Value,
    schema: &Value,
    path: &[String],
    found: &mut Vec<(Vec<String>, String)>,
) {
    let forms = forms(schema);
    let under = |key: &str| {
        forms
            .iter()
            .map(|form| &form[key])
            .find(|inner| inner.is_object())
    };
    let to = |key: &dyn ToString| [path, &[key.to_string()]].concat();
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        find_strays(
            item,
            under("items").unwrap_or(&Value::Null),
            &to(&index),
            found,
        );
    }
    let known: Vec<_> = forms
        .iter()
        .filter_map(|form| form["properties"].as_object())
        .flatten()
        .collect();
    for (key, inner) in value.as_object().into_iter().flatten() {
        let named = known
            .iter()
            .find(|(name, _)| *name == key)
            .map(|(_, schema)| *schema);
        match named.or(under("additionalProperties")) {
            Some(schema) => find_strays(inner, schema, &to(key), found),
            None if known.is_empty() => {}
            None => found.push((
                to(key),
                advice(key, known.iter().map(|(name, _)| name.as_str()).collect()),
            )),
        }
    }
}

fn advice(key: &str, here: Vec<&str>) -> String {
    let homes = tables()
        .into_iter()
        .filter(|table| table.keys.contains_key(key));
    let homes: Vec<_> = homes.map(|table| table.place()).take(3).collect();
    match name::likely_meant(key, here.iter().copied()) {
        _ if !homes.is_empty() => format!("It belongs {}.", homes.join(" or ")),
        Some(meant) => format!("Did you mean `{meant}`?"),
        None => format!("The keys there are {}.", here.join(", ")),
    }
}

struct Table {
    /// Empty for the top of the file.
    header: String,
    description: &'static str,
    keys: &'static Map<String, Value>,
}

impl Table {
    fn place(&self) -> String {
        match self.header.as_str() {
            "" => "above the first table".to_owned(),
            header => format!("under {header}"),
        }
    }
}

/// The shallowest first, and one that can stand in several places only once.
fn tables() -> Vec<Table> {
    let mut tables: Vec<Table> = Vec::new();
    let mut queue = std::collections::VecDeque::from([(Vec::new(), false, schema())]);
    while let Some((path, is_list, schema)) = queue.pop_front() {
        let to = |key| [&path[..], &[key]].concat();
        for form in forms(schema) {
            if form["additionalProperties"].is_object() {
                queue.push_front((to(ANY), false, &form["additionalProperties"]));
            } else if form["items"].is_object() {
                queue.push_front((path.clone(), true, &form["items"]));
            }
            // A form with a single key, such as `{ env = "…" }`, is told of where it is used.
            let keys = form["properties"]
                .as_object()
                .filter(|keys| keys.len() > 1 || path.len() == 1);
            if let Some(keys) = keys.filter(|keys| tables.iter().all(|table| table.keys != *keys)) {
                queue.extend(
                    keys.iter()
                        .map(|(key, inner)| (to(key.as_str()), false, inner)),
                );
                let header = match (path.join("."), is_list) {
                    (path, _) if path.is_empty() => path,
                    (path, true) => format!("[[{path}]]"),
                    (path, false) => format!("[{path}]"),
                };
                let description = form["description"].as_str().unwrap_or_default();
                tables.push(Table {
                    header,
                    description,
                    keys,
                });
            }
        }
    }
    tables
}

/// Every setting, as Markdown.
pub fn reference() -> String {
    let mut page = "# Every setting\n\nGenerated from the types, as is [the JSON Schema](config.schema.json). [Configuration](config.md) is the introduction.\n".to_owned();
    for Table {
        header,
        description,
        keys,
    } in tables()
    {
        if !header.is_empty() {
            write!(page, "\n## `{header}`\n\n{description}\n").unwrap_or_default();
        }
        page += "\n| Key | Value | Meaning |\n|---|---|---|\n";
        for (key, schema) in keys {
            let meaning = forms(schema)
                .into_iter()
                .find_map(|form| form["description"].as_str());
            let meaning = meaning.unwrap_or_default().replace('|', "\\|");
            writeln!(
                page,
                "| `{key}` | {} | {meaning} |",
                kinds(schema).join(", ")
            )
            .unwrap_or_default();
        }
    }
    page
}

fn kinds(schema: &Value) -> Vec<String> {
    let mut all = Vec::new();
    for form in forms(schema) {
        let words = form["enum"]
            .as_array()
            .into_iter()
            .flatten()
            .chain(form.get("const"));
        let words: Vec<_> = words
            .filter_map(Value::as_str)
            .map(|word| format!("`{word}`"))
            .collect();
        all.extend(match form["type"].as_str().or(form["type"][0].as_str()) {
            _ if !words.is_empty() => words,
            Some("string") => vec!["text".to_owned()],
            Some("integer" | "number") => vec!["number".to_owned()],
            Some("boolean") => vec!["true or false".to_owned()],
            Some("array") => vec![format!("list of {}", kinds(&form["items"]).join(", "))],
            Some("object") => vec!["table".to_owned()],
            _ => Vec::new(),
        });
    }
    all.dedup();
    all
}
