//! Finds code in a plugin that works on this host but not in OpenCode 1, without running it.
//! It finds only obvious cases: a hook or a tool that is written inline, or declared in the same file.

use std::path::Path;

use oxc_ast::AstKind;
use oxc_ast::ast::{
    AssignmentOperator, BinaryOperator, Expression, FormalParameters, ImportDeclaration, ObjectExpression,
    ObjectProperty,
};
use oxc_semantic::{AstNode, NodeId, Semantic};
use oxc_span::{GetSpan, Span};
use serde::Deserialize;
use ts_rs::TS;

use super::{Strictness, analyse, imports};
use crate::diagnostic::code::Code;
use crate::diagnostic::{Diagnostic, Result};

/// OpenCode keeps using its original object for each of these fields, even if a hook assigns a new one.
const UNREPLACEABLE_FIELDS: [(&str, &str); 6] = [
    ("chat.message", "message"),
    ("chat.message", "parts"),
    ("command.execute.before", "parts"),
    ("experimental.chat.messages.transform", "messages"),
    ("experimental.chat.system.transform", "system"),
    ("tool.execute.before", "args"),
];
const AFTER_HOOK: &str = "tool.execute.after";

#[derive(Debug, PartialEq, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Incompatibility {
    Replaces { hook: String, field: String },
    ReadsArgsOfOutput,
    ReturnsNoText,
}

impl Incompatibility {
    /// Returns `None` if OpenCode accepts the code too.
    pub fn warning(&self) -> Option<Diagnostic> {
        let (stage, message, help) = match self {
            Self::Replaces { hook, field } => (
                UNREPLACEABLE_FIELDS.iter().find(|entry| **entry == (hook, field))?.0,
                format!("OpenCode 1 ignores the `output.{field}` that the \"{hook}\" hook assigns"),
                match &**field {
                    "args" | "message" => {
                        format!("Change it in place, as with Object.assign(output.{field}, changes).")
                    }
                    _ => format!("Change it in place, as with output.{field}.splice(0, Infinity, ...items)."),
                },
            ),
            Self::ReadsArgsOfOutput => (
                AFTER_HOOK,
                format!("OpenCode 1 gives the \"{AFTER_HOOK}\" hook no `output.args`"),
                "Read `input.args`.".into(),
            ),
            Self::ReturnsNoText => (
                "execute",
                "OpenCode 1 fails the call of a tool that returns neither text nor { output: text }".into(),
                "Return String(value), or JSON.stringify(value).".into(),
            ),
        };
        Some(Diagnostic { stage: Some(stage.into()), ..Diagnostic::warning(Code::OpencodeDiffers, message).help(help) })
    }
}

/// What was found in one file. Each item comes with its byte offset.
#[derive(Debug, Default)]
pub struct Reading {
    pub incompatibilities: Vec<(usize, Incompatibility)>,
    /// The modules without which the file cannot be evaluated.
    pub needs: Vec<(usize, String)>,
}

pub fn read(file: &Path, text: &str) -> Result<Reading> {
    analyse(file, text, Strictness::Lenient, |semantic| {
        let mut reading = Reading::default();
        for node in semantic.nodes().iter() {
            let at = |span: Span| span.start as usize;
            reading.needs.extend(required_module(semantic, node).map(|(span, name)| (at(span), name.into())));
            reading
                .incompatibilities
                .extend(non_text_result(semantic, node).map(|span| (at(span), Incompatibility::ReturnsNoText)));
            if let AstKind::ObjectProperty(hook) = node.kind() {
                reading.incompatibilities.extend(
                    incompatibilities_in_hook(semantic, hook)
                        .into_iter()
                        .flatten()
                        .map(|(span, incompatibility)| (at(span), incompatibility)),
                );
            }
        }
        Ok(reading)
    })
}

fn required_module<'a>(semantic: &Semantic<'a>, node: &AstNode<'a>) -> Option<(Span, &'a str)> {
    let source = match node.kind() {
        AstKind::ImportDeclaration(import) if !is_elided(semantic, import) => &import.source,
        AstKind::ExportNamedDeclaration(export) if export.export_kind.is_value() => export.source.as_ref()?,
        AstKind::ExportAllDeclaration(export) if export.export_kind.is_value() => &export.source,
        AstKind::CallExpression(call)
            if imports::is_require(call) && node.scope_id() == semantic.scoping().root_scope_id() =>
        {
            let Expression::StringLiteral(source) = call.arguments.first()?.as_expression()? else { return None };
            source
        }
        _ => return None,
    };
    Some((source.span, source.value.as_str()))
}

/// TypeScript drops an import that is used only for types.
fn is_elided(semantic: &Semantic, import: &ImportDeclaration) -> bool {
    let Some(names) = import.specifiers.as_ref().filter(|_| semantic.source_type().is_typescript()) else {
        return false;
    };
    let mut uses = names.iter().flat_map(|name| semantic.symbol_references(name.local().symbol_id()));
    import.import_kind.is_type() || !uses.any(|usage| usage.is_value())
}

fn incompatibilities_in_hook(semantic: &Semantic, property: &ObjectProperty) -> Option<Vec<(Span, Incompatibility)>> {
    let hook = property.key.static_name()?;
    if hook != AFTER_HOOK && !UNREPLACEABLE_FIELDS.iter().any(|(name, _)| *name == hook) {
        return None;
    }
    let output = parameters(semantic, &property.value)?.items.get(1)?.pattern.get_binding_identifier()?;
    let incompatibilities = semantic.symbol_references(output.symbol_id()).filter_map(|usage| {
        let member = semantic.nodes().parent_node(usage.node_id());
        let AstKind::StaticMemberExpression(access) = member.kind() else { return None };
        let field = access.property.name.to_string();
        let incompatibility = match semantic.nodes().parent_kind(member.id()) {
            AstKind::AssignmentExpression(assignment) if assignment.left.span() == access.span => {
                // `output.args = output.args ?? {}` keeps the object.
                let is_new = !matches!(assignment.right, Expression::LogicalExpression(_));
                if assignment.operator != AssignmentOperator::Assign || !is_new {
                    return None;
                }
                Incompatibility::Replaces { hook: hook.to_string(), field }
            }
            // With `??` or `||`, the plugin has a fallback for a missing field.
            AstKind::LogicalExpression(_) => return None,
            _ if hook == AFTER_HOOK && field == "args" => Incompatibility::ReadsArgsOfOutput,
            _ => return None,
        };
        Some((access.span, incompatibility))
    });
    Some(incompatibilities.collect())
}

fn parameters<'a>(semantic: &Semantic<'a>, function: &'a Expression<'a>) -> Option<&'a FormalParameters<'a>> {
    let literal_parameters = |value: &'a Expression<'a>| match value.get_inner_expression() {
        Expression::FunctionExpression(function) => Some(&*function.params),
        Expression::ArrowFunctionExpression(function) => Some(&*function.params),
        _ => None,
    };
    let Expression::Identifier(name) = function.get_inner_expression() else { return literal_parameters(function) };
    let symbol = semantic.scoping().get_reference(name.reference_id()).symbol_id()?;
    match semantic.symbol_declaration(symbol).kind() {
        AstKind::Function(function) => Some(&function.params),
        AstKind::VariableDeclarator(variable) => literal_parameters(variable.init.as_ref()?),
        _ => None,
    }
}

fn non_text_result(semantic: &Semantic, node: &AstNode) -> Option<Span> {
    let (function, result) = match node.kind() {
        AstKind::ArrowFunctionExpression(arrow) => (node.id(), arrow.get_expression()?),
        AstKind::ReturnStatement(statement) => {
            let function = semantic.nodes().ancestors(node.id()).find(|ancestor| ancestor.kind().is_function_like())?;
            (function.id(), statement.argument.as_ref()?)
        }
        _ => return None,
    };
    let args = args_of_tool(semantic, function)?;
    let is_no_text = match result.get_inner_expression() {
        Expression::BooleanLiteral(_) | Expression::NullLiteral(_) | Expression::ArrayExpression(_) => true,
        Expression::ObjectExpression(object) => {
            !object.properties.iter().any(|property| property.is_spread()) && field(object, "output").is_none()
        }
        other => is_number(semantic, other, args),
    };
    is_no_text.then(|| result.span())
}

/// Returns the tool's `args`, if the function is the `execute` of a tool.
fn args_of_tool<'a>(semantic: &Semantic<'a>, function: NodeId) -> Option<&'a Expression<'a>> {
    let mut ancestors = semantic.nodes().ancestor_kinds(function);
    let (AstKind::ObjectProperty(property), AstKind::ObjectExpression(tool)) = (ancestors.next()?, ancestors.next()?)
    else {
        return None;
    };
    field(tool, "args")
        .filter(|_| property.key.is_specific_static_name("execute") && field(tool, "description").is_some())
}

fn is_number(semantic: &Semantic, value: &Expression, args: &Expression) -> bool {
    let is_number_argument = |name: &str| {
        let Expression::ObjectExpression(args) = args else { return false };
        let schema = field(args, name).map(|schema| schema.span().source_text(semantic.source_text()));
        schema.and_then(|text| text.split('(').next()).is_some_and(|first_call| first_call.ends_with(".number"))
    };
    match value.get_inner_expression() {
        Expression::NumericLiteral(_) => true,
        Expression::BinaryExpression(sum) if sum.operator == BinaryOperator::Addition => {
            is_number(semantic, &sum.left, args) && is_number(semantic, &sum.right, args)
        }
        Expression::BinaryExpression(other) => other.operator.is_arithmetic(),
        Expression::StaticMemberExpression(member) => {
            member.property.name == "length" || is_number_argument(&member.property.name)
        }
        Expression::Identifier(name) => is_number_argument(&name.name),
        _ => false,
    }
}

fn field<'a>(object: &'a ObjectExpression<'a>, name: &str) -> Option<&'a Expression<'a>> {
    let mut properties = object.properties.iter().filter_map(|property| property.as_property());
    properties.find(|property| property.key.is_specific_static_name(name)).map(|property| &property.value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stages(code: &str) -> Vec<String> {
        let incompatibilities = read("a.ts".as_ref(), code).unwrap().incompatibilities;
        incompatibilities.iter().filter_map(|(_, incompatibility)| incompatibility.warning()?.stage).collect()
    }

    #[test]
    fn a_hook_is_reported_only_for_its_own_output() {
        for (hook, function, incompatibilities) in [
            ("tool.execute.before", "async (_, out) => { out.args = {} }", true),
            ("tool.execute.before", "named", true),
            (
                "tool.execute.before",
                "(_, out) => { out.args.a = 1; out.args ??= {}; out.args = out.args ?? {} }",
                false,
            ),
            ("tool.execute.before", "(_, out) => list.forEach((out) => (out.args = {}))", false),
            ("chat.message", "function (_, o) { o.parts = o.parts.filter(Boolean) }", true),
            ("tool.execute.after", "(_, out) => { out.output = 'a' }", false),
            ("tool.execute.after", "(_, out) => log(out.args.command)", true),
            ("tool.execute.after", "(input, out) => log(input.args ?? out.args)", false),
        ] {
            let code = format!("function named(_, o) {{ o.args = {{}} }}; x = {{ '{hook}': {function} }}");
            assert_eq!(stages(&code), Vec::from_iter(incompatibilities.then_some(hook)), "{function}");
        }
    }

    #[test]
    fn a_tool_is_reported_if_its_result_is_clearly_not_text() {
        for (execute, incompatibilities) in [
            ("execute: () => 42", true),
            ("async execute(args) { return args.n + args.n }", true),
            ("execute: ({ s }) => s.length", true),
            ("execute: () => ({ ok: true })", true),
            ("execute: ({ n, s }) => n + s", false),
            ("execute: () => ({ output: 'a' })", false),
            ("execute: () => ({ ...result })", false),
            ("execute() { return list.map(() => { return 1 }).join() }", false),
            ("count: () => 1", false),
        ] {
            let code =
                format!("tool({{ description: '', args: {{ n: z.number().int(), s: z.string() }}, {execute} }})");
            assert_eq!(stages(&code).len(), usize::from(incompatibilities), "{execute}");
        }
    }

    #[test]
    fn needs_are_what_is_evaluated_with_the_file() {
        let code = "import 'a'; import { B } from 'b'; import { c } from 'c'; let x: B = c; export * from 'd';
            require('e'); try { require('f') } catch {}; () => import('g'); import type H from 'h'";
        let needs = read("a.ts".as_ref(), code).unwrap().needs;
        assert_eq!(needs.iter().map(|(_, name)| &**name).collect::<Vec<_>>(), ["a", "c", "d", "e"]);
    }
}
