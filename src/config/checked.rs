//! An entry whose mistakes disable only itself.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use toml::de::{DeTable, DeValue};

#[derive(Clone, Debug)]
pub struct Checked<T>(pub Result<T, String>);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Checked<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entry = toml::Value::deserialize(deserializer)?.try_into();
        Ok(Self(entry.map_err(|error| {
            error.to_string().trim().replace('\n', " ")
        })))
    }
}

impl<T: JsonSchema> JsonSchema for Checked<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// The line of the key at `path`, where a number stands for a place in an array.
pub(super) fn line_of(text: &str, path: &[String]) -> usize {
    let Ok(document) = DeTable::parse(text) else {
        return 1;
    };
    let root = DeValue::Table(document.into_inner());
    let (mut value, mut start) = (&root, 0);
    for key in path {
        let Some(inner) = value
            .get(key.as_str())
            .or_else(|| value.get(key.parse::<usize>().ok()?))
        else {
            break;
        };
        (value, start) = (inner.get_ref(), inner.span().start);
    }
    text[..start].matches('\n').count() + 1
}
