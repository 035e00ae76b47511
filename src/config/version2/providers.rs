//! Converts an entry of OpenCode 2's `providers` into one of version 1's `provider`.

use super::{into_entries, merge_at_key, rename};
use crate::document::tree::{Node, Value};

pub fn convert(provider: &mut Node) {
    if let Some(package) = take_package(provider) {
        provider.set("npm", package);
    }
    rename(provider, "settings", "options");
    if let Some(headers) = provider.take("headers") {
        let origin = headers.origin.clone();
        merge_at_key(provider, "options", Node::map([("headers", headers)], &origin));
    }
    let body = provider.take("body");
    let mut disabled = Vec::new();
    for (name, entry) in provider.get_mut("models").and_then(Node::as_map_mut).into_iter().flatten() {
        if let Some(switch) = entry.take("disabled").filter(Node::is_true) {
            disabled.push(Node::text(name.as_str(), &switch.origin));
        }
        model(entry, body.as_ref());
    }
    if !disabled.is_empty() {
        provider.set("blacklist", Node::new(Value::List(disabled), &provider.origin));
    }
}

fn model(model: &mut Node, provider_body: Option<&Node>) {
    rename(model, "modelID", "id");
    rename(model, "releaseDate", "release_date");
    if let Some(package) = take_package(model) {
        let origin = package.origin.clone();
        merge_at_key(model, "provider", Node::map([("npm", package)], &origin));
    }
    for options in provider_body.cloned().into_iter().chain(take_options(model)) {
        merge_at_key(model, "options", options);
    }
    for (key, node) in model.take("capabilities").into_iter().flat_map(into_entries) {
        let origin = node.origin.clone();
        match key.as_str() {
            "tools" => model.set("tool_call", node),
            "temperature" => model.set("temperature", node),
            "reasoning" => model.set("reasoning", node.get("supported").unwrap_or(&node).clone()),
            "input" | "output" => merge_at_key(model, "modalities", Node::map([(key.as_str(), node)], &origin)),
            _ => {}
        }
    }
    if let Some(variants) = model.get_mut("variants").filter(|node| node.as_map().is_none()) {
        let named = variants.items().iter().filter_map(|each| {
            let mut options = take_options(&mut each.clone()).unwrap_or_else(|| Node::map([], &each.origin));
            if let Some(headers) = each.get("headers") {
                options.set("headers", headers.clone());
            }
            Some((each.get("id")?.as_str()?, options))
        });
        *variants = Node::map(named, &variants.origin);
    }
    if let Some(prices) = model.take("cost").and_then(cost) {
        model.set("cost", prices);
    }
}

/// Version 2 marks a package of the AI SDK with a prefix. In version 1 every package is one.
fn take_package(parent: &mut Node) -> Option<Node> {
    let package = parent.take("package")?;
    let name = package.as_str().and_then(|name| name.strip_prefix("aisdk:"));
    Some(name.map(|name| Node::text(name, &package.origin)).unwrap_or(package))
}

/// Version 1 has one set of options, from which the provider's package builds the request's body.
fn take_options(parent: &mut Node) -> Option<Node> {
    [parent.take("settings"), parent.take("body")].into_iter().flatten().reduce(|mut settings, body| {
        settings.merge(body);
        settings
    })
}

/// Converts a model's prices. In a list, the entry without a `tier` holds the base prices, and the others go under
/// `tiers`.
fn cost(written: Node) -> Option<Node> {
    let entries = if written.as_map().is_some() { std::slice::from_ref(&written) } else { written.items() };
    let (tiers, base): (Vec<_>, Vec<_>) = entries.iter().map(prices).partition(|entry| entry.get("tier").is_some());
    let mut cost = base.first().or(tiers.first())?.clone();
    cost.take("tier");
    if !tiers.is_empty() {
        cost.set("tiers", Node::new(Value::List(tiers), &written.origin));
    }
    Some(cost)
}

fn prices(entry: &Node) -> Node {
    let mut prices = entry.clone();
    for (kind, price) in prices.take("cache").into_iter().flat_map(into_entries) {
        prices.set(&format!("cache_{kind}"), price);
    }
    prices
}
