//! Finds the modules that a file imports or mentions.

use std::path::Path;

use oxc_ast::AstKind;
use oxc_ast::ast::{CallExpression, Expression};
use oxc_semantic::{NodeId, Semantic};

use super::{Strictness, analyse};
use crate::diagnostic::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImportKind {
    Import,
    Require,
    /// Any other string that is a relative path, such as a worker's or a script's.
    Mention,
}

#[derive(Debug)]
pub struct Import {
    pub specifier: String,
    pub kind: ImportKind,
    /// The byte offset of the opening quote.
    pub offset: usize,
}

/// Finds a file's imports, except type-only imports and those whose specifier is built at run time.
pub fn find(file: &Path, text: &str) -> Result<Vec<Import>> {
    analyse(file, text, Strictness::Lenient, |semantic| Ok(within(semantic).collect()))
}

pub(super) fn within<'a>(semantic: &'a Semantic) -> impl Iterator<Item = Import> + 'a {
    semantic.nodes().iter_enumerated().filter_map(|(id, node)| {
        let (specifier, span) = match node.kind() {
            AstKind::StringLiteral(literal) => (literal.value, literal.span),
            AstKind::TemplateLiteral(template) => (template.single_quasi()?, template.span),
            _ => return None,
        };
        let kind = import_kind(semantic, id, &specifier)?;
        Some(Import { specifier: specifier.to_string(), kind, offset: span.start as usize })
    })
}

fn import_kind(semantic: &Semantic, literal: NodeId, text: &str) -> Option<ImportKind> {
    match semantic.nodes().parent_kind(literal) {
        AstKind::ImportDeclaration(import) => import.import_kind.is_value().then_some(ImportKind::Import),
        AstKind::ExportNamedDeclaration(export) => export.export_kind.is_value().then_some(ImportKind::Import),
        AstKind::ExportAllDeclaration(export) => export.export_kind.is_value().then_some(ImportKind::Import),
        AstKind::ImportExpression(_) => Some(ImportKind::Import),
        AstKind::TSExternalModuleReference(_) => Some(ImportKind::Require),
        AstKind::TSImportType(_) | AstKind::TSLiteralType(_) => None,
        AstKind::CallExpression(call) if is_require(call) => Some(ImportKind::Require),
        _ => (text.starts_with("./") || text.starts_with("../")).then_some(ImportKind::Mention),
    }
}

/// Whether the callee is `require`, or a member of that name such as `import.meta.require`.
pub(super) fn is_require(call: &CallExpression) -> bool {
    match call.callee.get_inner_expression() {
        Expression::Identifier(callee) => callee.name == "require",
        Expression::StaticMemberExpression(callee) => callee.property.name == "require",
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::ImportKind::{Import, Mention, Require};
    use super::*;

    #[test]
    fn finds_what_is_imported_and_nothing_that_only_looks_it() {
        for (code, expected) in [
            (
                r#"import a from "a"; export * from "b"; export { c } from "c""#,
                &[("a", Import), ("b", Import), ("c", Import)][..],
            ),
            ("await import(/* why */ `./a`); import(`./${b}`)", &[("./a", Import)]),
            (r#"import "./\u0061"; import "./it's""#, &[("./a", Import), ("./it's", Import)]),
            (
                r#"require("a"); import.meta.require("b"); import c = require("c")"#,
                &[("a", Require), ("b", Require), ("c", Require)],
            ),
            ("// import './a'\nconst b = 'import \"./b\"', c = /require('c')/", &[]),
            (r#"import type { A } from "./a"; type B = import("./b").B"#, &[]),
            (r#"new Worker(new URL("./a.ts", import.meta.url))"#, &[("./a.ts", Mention)]),
        ] {
            let found = find("a.ts".as_ref(), code).unwrap();
            assert_eq!(
                found.iter().map(|import| (&*import.specifier, import.kind)).collect::<Vec<_>>(),
                expected,
                "{code}"
            );
        }
    }

    #[test]
    fn no_depth_of_any_construct_overflows_the_stack() {
        for (opening, closing) in
            [("(/*)*/", ")"), ("!", ""), ("a ? b : ", ""), ("a => ", ""), ("a + ", ""), ("new ", "")]
        {
            let code = format!("import './a'; x = {}1{}", opening.repeat(20_000), closing.repeat(20_000));
            assert_eq!(find("a.ts".as_ref(), &code).unwrap().len(), 1, "{opening}");
        }
    }
}
