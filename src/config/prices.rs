//! Checks the prices of models, in either version's form. A price that is not a number would make every cost `NaN`.

use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::document::tree::{Node, Value};

const PRICE_KEYS: [&str; 6] = ["input", "output", "cache_read", "cache_write", "read", "write"];
/// These keys of a `cost` hold more prices.
const GROUP_KEYS: [&str; 3] = ["cache", "tiers", "context_over_200k"];

/// Warns of each price that is not a number. A number in quotes is converted, and any other value is removed.
pub fn check(layer: &mut Node, warnings: &mut Vec<Diagnostic>) {
    for section in ["provider", "providers"] {
        for provider in values_at(layer, section) {
            for model in values_at(provider, "models").filter_map(Node::as_map_mut) {
                model.retain(|key, value| key != "cost" || check_group(key, value, warnings));
            }
        }
    }
}

fn values_at<'a>(parent: &'a mut Node, key: &str) -> impl Iterator<Item = &'a mut Node> + use<'a> {
    parent.get_mut(key).and_then(Node::as_map_mut).into_iter().flat_map(|map| map.values_mut())
}

/// Checks an object of prices, or a list of such objects. Returns whether to keep it.
fn check_group(key: &str, group: &mut Node, warnings: &mut Vec<Diagnostic>) -> bool {
    match &mut group.value {
        Value::List(items) => items.retain_mut(|item| check_group(key, item, warnings)),
        Value::Map(entries) => entries.retain(|key, value| {
            if PRICE_KEYS.contains(&key.as_str()) {
                return check_price(key, value, warnings);
            }
            !GROUP_KEYS.contains(&key.as_str()) || check_group(key, value, warnings)
        }),
        _ => {
            let warning = Diagnostic::warning(
                Code::ConfigType,
                format!("`{key}` is not an object of prices, so it has no effect"),
            );
            warnings.push(warning.at(&group.origin).help(r#"Write an object, as in { "input": 3, "output": 15 }."#));
            return false;
        }
    }
    true
}

/// Returns whether to keep the price.
fn check_price(key: &str, price: &mut Node, warnings: &mut Vec<Diagnostic>) -> bool {
    if matches!(price.value, Value::Number(_)) {
        return true;
    }
    let quoted_number = price.as_str().and_then(|text| text.trim().parse().ok());
    let problem = if quoted_number.is_some() {
        "is a string, and should be a number"
    } else {
        "is not a number, so it has no effect"
    };
    let warning = Diagnostic::warning(Code::ConfigType, format!("the price `{key}` {problem}")).at(&price.origin);
    warnings.push(warning.help("Write the dollars for a million tokens, without quotes or a currency sign."));
    let Some(number) = quoted_number else { return false };
    price.value = Value::Number(number);
    true
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnostic::source::Origin;

    #[test]
    fn a_price_that_is_not_a_number_is_reported() {
        let valid =
            json!([{ "input": 1.5, "cache": { "read": 0 } }, { "tier": { "type": "context", "size": 9 }, "input": 2 }]);
        // Each row is the written `cost`, what is left of it, and the number of warnings.
        for (written, expected, warning_count) in [
            (valid.clone(), valid, 0),
            (json!({ "input": "$3", "output": 15 }), json!({ "output": 15 }), 1),
            (json!({ "input": "0.5" }), json!({ "input": 0.5 }), 1),
            (json!({ "cache_read": true, "cache_write": null, "output": "NaN" }), json!({}), 3),
            (json!([{ "cache": { "read": "free", "write": 1 } }, 3]), json!([{ "cache": { "write": 1 } }]), 2),
            (json!({ "context_over_200k": { "input": [] } }), json!({ "context_over_200k": {} }), 1),
            (json!("free"), json!(null), 1),
        ] {
            for section in ["provider", "providers"] {
                let config = json!({ section: { "p": { "models": { "m": { "cost": written } } } } });
                let mut layer = Node::from_json(config, &Origin::named("a test"));
                let mut warnings = Vec::new();
                check(&mut layer, &mut warnings);
                assert_eq!(json!(layer)[section]["p"]["models"]["m"]["cost"], expected, "{written}");
                assert_eq!(warnings.len(), warning_count, "{written}");
            }
        }
    }
}
