//! Reorders merged rules so that a later file's restrictions take effect.
//!
//! A key keeps the position that the first file gave it, and the last rule that matches wins. Left at that, a later
//! file's `deny` could land before an earlier file's wider `allow`, and never apply.

use crate::config::wildcard::Wildcard;
use crate::document::tree::Node;

/// Before `layer` is merged into `earlier`, moves each key that it tightens behind the allows that would hide it.
pub fn keep_restrictions_effective(earlier: &mut Node, layer: &Node) {
    reorder_section(earlier, layer);
    for (name, agent) in layer.get("agent").into_iter().flat_map(Node::entries) {
        if let Some(earlier_agent) = earlier.get_mut("agent").and_then(|agents| agents.get_mut(name)) {
            reorder_section(earlier_agent, agent);
        }
    }
}

fn reorder_section(earlier: &mut Node, layer: &Node) {
    if let (Some(earlier_rules), Some(rules)) = (earlier.get_mut("permission"), layer.get("permission")) {
        reorder(earlier_rules, rules);
    }
}

fn reorder(earlier: &mut Node, layer: &Node) {
    let Some(keys) = earlier.as_map_mut() else { return };
    for (key, value) in layer.entries() {
        let Some((position, _, earlier_value)) = keys.get_full_mut(key) else { continue };
        reorder(earlier_value, value);
        let pattern = Wildcard::new(key);
        let overrides_key = |(other, action): (&String, &Node)| {
            let is_laxer = action.as_str() == Some("allow") && value.as_str() != Some("allow")
                || action.as_str() == Some("ask") && value.as_str() == Some("deny");
            is_laxer && layer.get(other).is_none() && Wildcard::new(other).covers(&pattern)
        };
        if let Some(last) = keys.iter().rposition(overrides_key).filter(|last| *last > position) {
            keys.move_index(position, last);
        }
    }
}
