//! The launch file's keys as a JSON Schema, for an editor to complete and to check.
//!
//! It accepts every file that the reader does. The reader is stricter.

use serde_json::{Map, Value, json};

use super::Element;
use super::keys::{self, Keys};

/// The whole schema.
pub fn schema() -> Value {
    let definitions: Map<String, Value> =
        Keys::ALL.iter().map(|keys| (id(keys), mapping(keys))).collect();
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A wavebench launch file",
        "allOf": [reference(&keys::FILE)],
        "definitions": definitions,
    })
}

fn id(keys: &Keys) -> String {
    keys.what.rsplit(' ').next().unwrap_or_default().replace('`', "")
}

fn reference(keys: &Keys) -> Value {
    json!({"$ref": format!("#/definitions/{}", id(keys))})
}

fn mapping(keys: &Keys) -> Value {
    let property = |&(key, meaning): &(&str, &str)| {
        (key.to_owned(), json!({"description": meaning, "anyOf": forms(keys, key)}))
    };
    let mut properties: Map<String, Value> = keys.keys.iter().map(property).collect();
    // Some editors leave YAML's merge key in place.
    properties.insert("<<".into(), json!({}));
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

/// The forms that a key's value may take.
fn forms(within: &Keys, key: &str) -> Vec<Value> {
    let scalar = || json!({"type": ["string", "number", "boolean"]});
    let nothing = || json!({"type": "null"});
    let list = |item: Value| json!({"type": "array", "items": item});
    let by_name = |value: Value| json!({"type": "object", "additionalProperties": value});
    // A list of one needs no brackets.
    let some = |item: Value| vec![list(item.clone()), item, nothing()];
    let words = |words: Vec<&str>| vec![json!({"enum": words}), scalar()];
    match key {
        "launches" => some(reference(&keys::LAUNCH)),
        "steps" => some(reference(&keys::STEP)),
        "args" => some(reference(&keys::ARGUMENT)),
        "buffers" | "variables" => {
            [some(reference(&keys::ARGUMENT)), vec![by_name(reference(&keys::ARGUMENT))]].concat()
        }
        "pointers" => {
            let address = json!({"anyOf": [reference(&keys::POINTER), scalar(), nothing()]});
            vec![list(address.clone()), by_name(address), scalar()]
        }
        "define" => vec![by_name(scalar()), nothing()],
        "include" | "silence" | "grid" | "workgroup" | "shape" => some(scalar()),
        "values" => vec![json!({"type": "array"}), scalar()],
        "expect" => vec![reference(&keys::EXPECT), json!({"type": "array"}), scalar()],
        "file" if within.what == keys::ARGUMENT.what => vec![reference(&keys::EXPECT), scalar()],
        "tolerance" => vec![reference(&keys::TOLERANCE), json!({"const": "bits"})],
        "reference" => vec![reference(&keys::REFERENCE), scalar()],
        "work" => vec![reference(&keys::WORK), nothing()],
        "type" => words(Element::NAMES.map(|it| it.0).into_iter().chain(["fp8", "bf8"]).collect()),
        "fill" => words(vec!["zero", "iota", "random", "randn"]),
        "gpu" => words(timing::GPUS.iter().map(|gpu| gpu.name).collect()),
        _ => vec![scalar()],
    }
}
