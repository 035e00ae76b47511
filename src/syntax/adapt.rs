//! Rewrites a file that was written for Bun so that Node can run it. Each change keeps its length, so that
//! lines and columns hold.

use std::collections::HashSet;
use std::path::Path;

use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, ImportDeclaration, StaticMemberExpression, WithClauseKeyword};
use oxc_semantic::{NodeId, Semantic};
use oxc_span::{GetSpan, Span};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::imports::{self, ImportKind};
use super::{Strictness, analyse, check_nesting};
use crate::diagnostic::{Diagnostic, Result};
use crate::files::{has_extension, is_dependency};

/// What an ES module has in scope on Bun and lacks on Node.
const GLOBALS: [&str; 6] = ["Bun", "globalThis", "global", "require", "__dirname", "__filename"];
const META: &str = "$importMeta";
/// The `Bun` that refuses a member which it lacks. No minifier makes this name.
const STRICT_BUN: &str = "Bün";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Module,
    CommonJs,
}

#[derive(Debug, Serialize, TS)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Adaptation {
    Ready {
        format: Format,
        /// Null if the text runs as it is.
        code: Option<String>,
        /// The names that the loader has to bind for an ES module.
        scope: Vec<&'static str>,
        has_dynamic_import: bool,
    },
    /// TypeScript, JSX or syntax that Node lacks. Compile it, and adapt the result.
    Uncompiled {
        format: Format,
    },
    Refused {
        diagnostic: Diagnostic,
    },
}

/// Adapts a file for Node. If `text` is the compiler's output, `compiled` is the format of the compiler's input.
pub fn adapt(file: &Path, text: &str, compiled: Option<Format>) -> Adaptation {
    let is_typed = compiled.is_none() && has_extension(file, &["ts", "mts", "cts", "tsx", "jsx"]);
    let is_checked = compiled.is_none() && !is_typed && !is_dependency(file);
    let adapted = analyse(file, text, if is_checked { Strictness::Strict } else { Strictness::Lenient }, |semantic| {
        let format = compiled.unwrap_or_else(|| format_of(file, semantic));
        if is_typed || compiled.is_none() && semantic.nodes().iter().any(|node| is_newer_than_node(node.kind())) {
            return check_nesting(file, semantic).map(|()| Adaptation::Uncompiled { format });
        }
        Ok(patch(semantic, format))
    });
    adapted.unwrap_or_else(|diagnostic| Adaptation::Refused { diagnostic })
}

/// `commonjs` is `module` with its imports rewritten as calls of `require`, a name that the module may declare itself.
/// Those calls go to `$require`.
pub fn unshadow_requires(module: &str, commonjs: &str) -> Result<String> {
    let imported_modules =
        imports::find("module.mjs".as_ref(), module)?.into_iter().filter(|import| import.kind == ImportKind::Import);
    let imported_modules: HashSet<_> = imported_modules.map(|import| import.specifier).collect();
    analyse("module.cjs".as_ref(), commonjs, Strictness::Lenient, |semantic| {
        let calls = semantic.nodes().iter().filter_map(|node| node.kind().as_call_expression());
        let rewritten_calls =
            calls.filter(|call| call.common_js_require().is_some_and(|name| imported_modules.contains(&*name.value)));
        Ok(apply(commonjs, rewritten_calls.map(|call| (call.callee.span(), "$require")).collect()))
    })
}

/// Adds `prefix` to each import that has no scheme or module extension, and is not in `excluded`. Before 1.5, Bun
/// passes only imports with a scheme or an extension to a resolver. Returns `None` for CommonJS.
pub fn prefix_imports(file: &Path, text: &str, prefix: &str, excluded: &[String]) -> Option<String> {
    let reaches_resolver = |name: &str| name.contains(':') || has_extension(name.as_ref(), &["js", "mjs", "cjs", "ts"]);
    let prefixed = analyse(file, text, Strictness::Lenient, |semantic| {
        let edits = imports::within(semantic)
            .filter(|import| import.kind == ImportKind::Import)
            .filter(|import| !reaches_resolver(&import.specifier) && !excluded.contains(&import.specifier))
            .map(|import| (Span::empty(import.offset as u32 + 1), prefix));
        Ok((format_of(file, semantic) == Format::Module).then(|| apply(text, edits.collect())))
    });
    // The runtime says what is wrong with a file that does not parse.
    prefixed.unwrap_or_else(|_| Some(text.into()))
}

/// The syntax decides, as on Bun, and not the package's `type`.
fn format_of(file: &Path, semantic: &Semantic) -> Format {
    let mut is_commonjs = has_extension(file, &["cjs", "cts"])
        || ["module", "exports", "require"].iter().any(|name| uses(semantic, name));
    for node in semantic.nodes().iter() {
        let is_module = match node.kind() {
            AstKind::ImportDeclaration(import) => survives_compiling(semantic, import),
            AstKind::ExportNamedDeclaration(export) => export.export_kind.is_value(),
            AstKind::ExportAllDeclaration(export) => export.export_kind.is_value(),
            AstKind::ExportDefaultDeclaration(export) => !export.is_typescript_syntax(),
            AstKind::MetaProperty(property) => property.meta.name == "import",
            AstKind::AwaitExpression(_) => is_top_level(semantic, node.id()),
            AstKind::ForOfStatement(statement) => statement.r#await && is_top_level(semantic, node.id()),
            kind => {
                is_commonjs |= matches!(kind, AstKind::TSExportAssignment(_));
                false
            }
        };
        if is_module {
            return Format::Module;
        }
    }
    if is_commonjs && !has_extension(file, &["mjs", "mts"]) { Format::CommonJs } else { Format::Module }
}

fn survives_compiling(semantic: &Semantic, import: &ImportDeclaration) -> bool {
    let Some(specifiers) = import.specifiers.as_ref().filter(|_| semantic.source_type().is_typescript()) else {
        return true;
    };
    let mut references =
        specifiers.iter().flat_map(|specifier| semantic.symbol_references(specifier.local().symbol_id()));
    references.any(|reference| reference.is_value())
}

pub(super) fn is_top_level(semantic: &Semantic, node: NodeId) -> bool {
    !semantic.nodes().ancestor_kinds(node).any(AstKind::is_function_like)
}

fn is_newer_than_node(kind: AstKind) -> bool {
    match kind {
        AstKind::VariableDeclaration(declaration) => declaration.kind.is_using(),
        AstKind::Decorator(_) | AstKind::JSXElement(_) | AstKind::JSXFragment(_) => true,
        _ => false,
    }
}

fn uses(semantic: &Semantic, global: &str) -> bool {
    semantic.scoping().root_unresolved_references().keys().any(|name| name == global)
}

fn patch(semantic: &Semantic, format: Format) -> Adaptation {
    let text = semantic.source_text();
    let mut scope: Vec<_> = GLOBALS.into_iter().filter(|name| uses(semantic, name)).collect();
    let mut edits = Vec::new();
    let mut has_dynamic_import = false;
    for node in semantic.nodes().iter() {
        match node.kind() {
            AstKind::Hashbang(line) => edits.push((line.span, "")),
            AstKind::ImportExpression(_) => has_dynamic_import = true,
            AstKind::MetaProperty(property) if property.meta.name == "import" => edits.push((property.span, META)),
            AstKind::StaticMemberExpression(member)
                if is_bun(semantic, &member.object) && is_used_unconditionally(semantic, node.id(), member) =>
            {
                edits.push((member.object.span(), STRICT_BUN));
            }
            AstKind::WithClause(clause) if clause.keyword == WithClauseKeyword::Assert => {
                let keyword = text[..clause.span.start as usize].rfind("assert").unwrap_or_default();
                edits.push((Span::sized(keyword as u32, "assert".len() as u32), "with"));
            }
            // The compiler leaves `export {}` behind where it has removed imports of types.
            AstKind::ExportNamedDeclaration(export) if format == Format::CommonJs => edits.push((export.span, "")),
            // Bun allows `require.main === module` in an ES module. `module` is only bound for that idiom, since other
            // code takes its presence for proof of CommonJS.
            AstKind::BinaryExpression(test)
                if compares_main(semantic, [&test.left, &test.right]) && !scope.contains(&"module") =>
            {
                scope.push("module");
            }
            _ => {}
        }
    }
    scope.extend([META, STRICT_BUN].into_iter().filter(|name| edits.iter().any(|(_, edit)| edit == name)));
    Adaptation::Ready { format, code: (!edits.is_empty()).then(|| apply(text, edits)), scope, has_dynamic_import }
}

pub(super) fn is_global(semantic: &Semantic, expression: &Expression, name: &str) -> bool {
    matches!(expression, Expression::Identifier(found) if found.name == name && !semantic.scoping().has_binding(found.reference_id()))
}

fn is_bun(semantic: &Semantic, expression: &Expression) -> bool {
    match expression {
        Expression::StaticMemberExpression(member) => {
            member.property.name == "Bun" && !member.optional && is_global(semantic, &member.object, "globalThis")
        }
        _ => is_global(semantic, expression, "Bun"),
    }
}

/// Whether a member is used outright, and not merely tested for.
fn is_used_unconditionally(semantic: &Semantic, id: NodeId, member: &StaticMemberExpression) -> bool {
    let (used, optional) = match semantic.nodes().parent_kind(id) {
        AstKind::CallExpression(call) => (&call.callee, call.optional),
        AstKind::NewExpression(new) => (&new.callee, false),
        AstKind::TaggedTemplateExpression(template) => (&template.tag, false),
        AstKind::StaticMemberExpression(outer) => (&outer.object, outer.optional),
        AstKind::ComputedMemberExpression(outer) => (&outer.object, outer.optional),
        _ => return false,
    };
    used.span() == member.span && !optional && !member.optional
}

fn compares_main(semantic: &Semantic, sides: [&Expression; 2]) -> bool {
    sides.iter().any(|side| side.is_specific_member_access("require", "main"))
        && sides.iter().any(|side| is_global(semantic, side, "module"))
}

/// Applies the edits. A replacement that is shorter than its span is padded with spaces, and line breaks are kept.
pub(super) fn apply(text: &str, mut edits: Vec<(Span, &str)>) -> String {
    edits.sort_unstable_by_key(|(span, _)| (span.start, span.end));
    let mut patched = String::with_capacity(text.len());
    let mut copied_up_to = 0;
    for (span, edit) in edits {
        patched += &text[copied_up_to..span.start as usize];
        patched += edit;
        let mut unfilled_chars = edit.chars().count();
        for replaced in span.source_text(text).chars() {
            match replaced {
                '\n' => patched.push('\n'),
                _ if unfilled_chars > 0 => unfilled_chars -= 1,
                _ => patched.push(' '),
            }
        }
        copied_up_to = span.end as usize;
    }
    patched + &text[copied_up_to..]
}

#[cfg(test)]
mod tests {
    use super::Format::{CommonJs, Module};
    use super::*;

    #[test]
    fn the_syntax_decides_the_format() {
        for (file, code, expected) in [
            ("a.js", "// module.exports\nconst a = 'require(1)'", Module),
            ("a.js", "const exports = {}; exports.a = 1", Module),
            ("a.js", "await require('a')", Module),
            ("a.cjs", "export default 1", Module),
            ("a.js", "module.exports = `\nimport a from 'a'`", CommonJs),
            ("a.js", "exports.a = async () => { await 1 }; return", CommonJs),
            ("a.ts", "import { T } from 't'; export type U = T; module.exports = 1 as T", CommonJs),
            ("a.ts", "import { t } from 't'; module.exports = t", Module),
            ("a.ts", "export = 1", CommonJs),
        ] {
            let adapted = adapt(file.as_ref(), code, None);
            assert!(
                matches!(adapted, Adaptation::Ready { format, .. } | Adaptation::Uncompiled { format } if format == expected),
                "{code}: {adapted:?}"
            );
        }
    }

    #[test]
    fn only_code_is_patched() {
        for (code, expected, names) in [
            ("'import.meta Bun.a() $inject_Bun_a' // Bun.b()", None, &[][..]),
            ("(Bun) => Bun.a()", None, &[]),
            ("Bun.a?.(); f(Bun.b); x[Bun.c]", None, &["Bun"]),
            ("Bun . a(); new globalThis.Bun.b", Some("Bün . a(); new Bün           .b"), &["Bun", "globalThis", "Bün"]),
            ("import\n.meta.url", Some("$importMeta\n.url"), &["$importMeta"]),
            (
                "import 'a' assert {}; `\nimport \"b\" assert {`",
                Some("import 'a' with   {}; `\nimport \"b\" assert {`"),
                &[],
            ),
            ("module === require.main", None, &["require", "module"]),
        ] {
            let Adaptation::Ready { code: patched, scope, .. } = adapt("a.mjs".as_ref(), code, None) else {
                panic!("{code}")
            };
            assert_eq!((patched.as_deref(), &*scope), (expected, names), "{code}");
        }
    }
}
