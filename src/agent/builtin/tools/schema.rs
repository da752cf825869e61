//! A tool's definition from its type, without the words that would cost tokens and tell nothing.

use genai::chat::Tool;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use crate::agent::json::Lenient;

pub(super) fn define<T: JsonSchema>(name: &str, supplement: &str) -> Tool {
    let mut settings = SchemaSettings::default().with_transform(RecursiveTransform(trim));
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let description = schema.remove("description").unwrap_or_default();
    Tool::new(name)
        .with_description(format!("{}{supplement}", description.text()))
        .with_schema(schema.to_value())
        // Or the Responses API makes every optional argument required.
        .with_strict(false)
}

fn trim(schema: &mut Schema) {
    for noise in ["title", "format", "minimum", "default"] {
        schema.remove(noise);
    }
    // An argument that may be null may as well be left out.
    if let Some(kind) = schema.get_mut("type")
        && let Some(first) = kind.get(0).cloned()
    {
        *kind = first;
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
