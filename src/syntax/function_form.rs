//! Turns a bundled ES module into the body of a function, because Node lets V8 cache the bytecode only of scripts.
//! The loader keeps the imports and exports in a small module that calls the function. Lines stay where they are.

use oxc_ast::AstKind;
use oxc_ast::ast::{ExportNamedDeclaration, ImportDeclaration, ModuleExportName, Statement};
use oxc_semantic::{NodeId, Semantic};
use oxc_span::{GetSpan, Span};

use super::adapt::{apply, is_global, is_top_level};
use super::{Strictness, analyse};

/// Stands for `import` in an `import()`, and is as long. The loader's own names start with it too.
const IMPORT: &str = "$mport";
/// Stands for a call of `Function`. Code that is built from text gets its `import()` from the module that built it.
const FUNCTION: &str = "$mportFn";

#[derive(Debug)]
pub struct FunctionForm {
    /// The module's import declarations, each on its own line number.
    pub declarations: String,
    /// The names that those bind. The body calls each as a function, which returns the binding's current value.
    pub imports: Vec<String>,
    /// Each export's name in the body, and its name outside.
    pub exports: Vec<(String, String)>,
    pub body: String,
    /// The line, column and length of each piece of text that was added to the body.
    pub insertions: Vec<(u32, u32, u32)>,
}

/// Returns `None` for a module that would behave differently as a function.
pub fn function_form(text: &str) -> Option<FunctionForm> {
    if text.contains(IMPORT) {
        return None;
    }
    analyse("bundle.mjs".as_ref(), text, Strictness::Strict, |semantic| Ok(convert(semantic))).ok()?
}

fn convert(semantic: &Semantic) -> Option<FunctionForm> {
    let text = semantic.source_text();
    let mut declarations = String::new();
    let mut declared_up_to = 0;
    let mut imports = Vec::new();
    let mut exports = Vec::new();
    let mut edits = Vec::new();
    for statement in &semantic.nodes().program().body {
        match statement {
            Statement::ImportDeclaration(import) if names_a_package(import) => {
                declarations.extend(text[declared_up_to..import.span.start as usize].matches('\n'));
                declarations.extend([import.span.source_text(text), ";"]);
                declared_up_to = import.span.end as usize;
                for local in import.specifiers.iter().flatten().map(|specifier| specifier.local()) {
                    imports.push(local.name.to_string());
                    for reference in semantic.symbol_references(local.symbol_id()) {
                        if reference.is_write() {
                            return None;
                        }
                        edits.extend(call_in_place_of(semantic, reference.node_id())?);
                    }
                }
            }
            Statement::ExportNamedDeclaration(export) => exports.extend(constant_exports(semantic, export)?),
            _ if statement.is_module_declaration() => return None,
            _ => continue,
        }
        edits.push((statement.span(), ";".to_owned()));
    }
    for node in semantic.nodes().iter() {
        if needs_a_module(semantic, node.id(), node.kind()) {
            return None;
        }
        let (start, name) = match node.kind() {
            AstKind::ImportExpression(import) => (import.span.start, IMPORT),
            AstKind::CallExpression(call) if is_global(semantic, &call.callee, "Function") => {
                (call.callee.span().start, FUNCTION)
            }
            AstKind::NewExpression(new) if is_global(semantic, &new.callee, "Function") => {
                (new.callee.span().start, FUNCTION)
            }
            _ => continue,
        };
        edits.push((Span::sized(start, name.len() as u32), name.to_owned()));
    }
    edits.sort_unstable_by_key(|(span, _)| span.start);
    let insertions = locate_insertions(text, &edits);
    let body = apply(text, edits.iter().map(|(span, edit)| (*span, edit.as_str())).collect());
    Some(FunctionForm { declarations, imports, exports, body, insertions })
}

/// A file of the same package may import this one in turn, and call its functions before its body has run.
fn names_a_package(import: &ImportDeclaration) -> bool {
    ![".", "/", "#", "file:"].iter().any(|start| import.source.value.starts_with(start))
}

/// The exports are read once, after the body has run, so none of them may be assigned to.
fn constant_exports(semantic: &Semantic, export: &ExportNamedDeclaration) -> Option<Vec<(String, String)>> {
    if export.declaration.is_some() || export.source.is_some() {
        return None;
    }
    let scoping = semantic.scoping();
    let mut names = Vec::new();
    for specifier in &export.specifiers {
        let ModuleExportName::IdentifierReference(local) = &specifier.local else { return None };
        let symbol = scoping.get_reference(local.reference_id()).symbol_id()?;
        if semantic.symbol_references(symbol).any(|reference| reference.is_write()) {
            return None;
        }
        names.push((local.name.to_string(), specifier.exported.name().to_string()));
    }
    Some(names)
}

/// The insertions that turn a use of an imported name into a call. `None` if the use is an export.
fn call_in_place_of(semantic: &Semantic, reference: NodeId) -> Option<Vec<(Span, String)>> {
    let nodes = semantic.nodes();
    let span = nodes.kind(reference).span();
    let after = |text: String| (Span::empty(span.end), text);
    // In `new a.b()`, a call that is not in brackets would give its arguments to `new`.
    let enclosing = nodes.ancestor_kinds(reference).find(|kind| kind.span().start != span.start);
    let is_constructed =
        matches!(enclosing, Some(AstKind::NewExpression(new)) if new.callee.span().start == span.start);
    match nodes.parent_kind(reference) {
        AstKind::ExportSpecifier(_) => None,
        AstKind::ObjectProperty(property) if property.shorthand => {
            Some(vec![after(format!(":{}()", span.source_text(semantic.source_text())))])
        }
        _ if is_constructed => Some(vec![(Span::empty(span.start), "(".into()), after("())".into())]),
        _ => Some(vec![after("()".into())]),
    }
}

fn needs_a_module(semantic: &Semantic, id: NodeId, kind: AstKind) -> bool {
    match kind {
        AstKind::AwaitExpression(_) | AstKind::ReturnStatement(_) => is_top_level(semantic, id),
        AstKind::ForOfStatement(statement) => statement.r#await && is_top_level(semantic, id),
        AstKind::MetaProperty(property) => property.meta.name == "import",
        AstKind::ImportExpression(import) => import.phase.is_some(),
        AstKind::CallExpression(call) => call.callee.is_specific_id("eval"),
        _ => false,
    }
}

/// Lines and columns count from 1, and columns are in UTF-16 units, as in V8's stack traces.
fn locate_insertions(text: &str, edits: &[(Span, String)]) -> Vec<(u32, u32, u32)> {
    let width = |text: &str| text.encode_utf16().count() as u32;
    let (mut line, mut column, mut offset) = (1, 1, 0);
    let mut insertions = Vec::new();
    for (span, inserted) in edits.iter().filter(|(span, _)| span.is_empty()) {
        let passed = &text[offset..span.start as usize];
        offset = span.start as usize;
        line += passed.matches('\n').count() as u32;
        column = passed.rsplit_once('\n').map_or_else(|| column + width(passed), |(_, rest)| 1 + width(rest));
        insertions.push((line, column, width(inserted)));
        column += width(inserted);
    }
    insertions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_use_of_an_import_becomes_a_call() {
        for (code, expected) in [
            ("a(a.b, `${a}`, 'a')", "a()(a().b, `${a()}`, 'a')"),
            ("({ a, b: a, [a]: 1 })", "({ a:a(), b: a(), [a()]: 1 })"),
            ("new a; new a.b(a); new (a)", "new (a()); new (a()).b(a()); new (a())"),
            ("(a) => a; import('a')", "(a) => a; $mport('a')"),
            ("new Function(Function, Function(''))", "new $mportFn(Function, $mportFn(''))"),
        ] {
            let form = function_form(&format!("import a from 'a'\n{code}")).unwrap();
            assert_eq!(form.body, format!("{:17}\n{expected}", ";"));
        }
    }

    #[test]
    fn imports_keep_their_lines() {
        let form = function_form("var c\nimport { a as b } from 'a'\n\nb; 'é' + b\nexport { c as default }").unwrap();
        assert_eq!(form.declarations, "\nimport { a as b } from 'a';");
        assert_eq!(form.imports, ["b"]);
        assert_eq!(form.exports, [("c".to_owned(), "default".to_owned())]);
        assert_eq!(form.insertions, [(4, 2, 2), (4, 13, 2)]);
    }

    #[test]
    fn a_module_that_would_change_is_left_alone() {
        for code in [
            "import './sibling.js'",
            "import a from 'a'; a = 1",
            "import a from 'a'; export { a }",
            "let a; export { a }; () => a++",
            "export * from 'a'",
            "export default 1",
            "await 1",
            "return",
            "eval('a')",
            "var $mport0",
            "let a; let a",
        ] {
            assert!(function_form(code).is_none(), "{code}");
        }
    }
}
