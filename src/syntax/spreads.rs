//! Finds the modules whose exports a plugin spreads among its hooks, as in `{ ...guards(), event }`.

use std::path::Path;

use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, ObjectExpression};
use oxc_semantic::Semantic;

use super::{Strictness, analyse};
use crate::hooks::points;

/// How many calls, members and variables are followed from a spread to its import.
const MAX_STEPS: usize = 16;

/// Gives the specifiers of the spread modules, or none if the file does not parse.
pub fn spread_modules(file: &Path, text: &str) -> Vec<String> {
    let specifiers = analyse(file, text, Strictness::Lenient, |semantic| {
        let mut specifiers = Vec::new();
        for node in semantic.nodes().iter() {
            if let AstKind::SpreadElement(spread) = node.kind()
                && let AstKind::ObjectExpression(object) = semantic.nodes().parent_kind(node.id())
                && has_hook(object)
            {
                specifiers.extend(source_module(semantic, &spread.argument));
            }
        }
        Ok(specifiers)
    });
    specifiers.unwrap_or_default()
}

fn has_hook(object: &ObjectExpression) -> bool {
    let mut names = object.properties.iter().filter_map(|property| property.as_property()?.key.static_name());
    names.any(|name| points::role(&name).is_some())
}

fn source_module<'a>(semantic: &Semantic<'a>, mut value: &'a Expression<'a>) -> Option<String> {
    for _ in 0..MAX_STEPS {
        value = match value.get_inner_expression() {
            Expression::AwaitExpression(awaited) => &awaited.argument,
            Expression::CallExpression(call) => &call.callee,
            Expression::StaticMemberExpression(member) => &member.object,
            Expression::Identifier(name) => {
                let symbol = semantic.scoping().get_reference(name.reference_id()).symbol_id()?;
                let declaration = semantic.symbol_declaration(symbol);
                match (declaration.kind(), semantic.nodes().parent_kind(declaration.id())) {
                    (_, AstKind::ImportDeclaration(import)) => return Some(import.source.value.to_string()),
                    (AstKind::VariableDeclarator(variable), _) => variable.init.as_ref()?,
                    _ => return None,
                }
            }
            _ => return None,
        };
    }
    None
}
