//! Reads JavaScript and TypeScript with a real parser: what a file imports, and what Node needs changed to run it.

pub mod adapt;
pub mod function_form;
pub mod hooks;
pub mod imports;
pub mod incompatibilities;
pub mod spreads;

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::{Semantic, SemanticBuilder};
use oxc_span::SourceType;

use crate::diagnostic::code::Code;
use crate::diagnostic::source::Source;
use crate::diagnostic::{Diagnostic, Result};
use crate::files::has_extension;
use crate::process::stack;

/// The nesting limit for compiled code. The compiler recurses on its caller's stack, and could overflow it.
const MAX_NESTING: usize = 1_000;
/// Brackets are counted without parsing, so this limit leaves room for the brackets in strings.
const MAX_OPEN_BRACKETS: usize = 10 * MAX_NESTING;
const STACK_PER_TOKEN: usize = if cfg!(debug_assertions) { 16 << 10 } else { 4 << 10 };

#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    /// Fails only if the parser cannot continue. The runtime reports any other error.
    Lenient,
    /// Fails on every early error, since V8 does not say where one is.
    Strict,
}

fn source_type(file: &Path) -> SourceType {
    let grammar = if has_extension(file, &["ts", "mts", "cts"]) {
        SourceType::ts()
    } else if has_extension(file, &["tsx"]) {
        SourceType::tsx()
    } else {
        SourceType::jsx()
    };
    if has_extension(file, &["mjs", "mts"]) { grammar.with_module(true) } else { grammar.with_unambiguous(true) }
}

/// Parses `text`, and returns the result of calling `read` on it.
fn analyse<T: Send>(
    file: &Path,
    text: &str,
    strictness: Strictness,
    read: impl Fn(&Semantic) -> Result<T> + Sync,
) -> Result<T> {
    let mut open_brackets = 0_usize;
    let overflow = text.bytes().position(|byte| {
        open_brackets = match byte {
            b'(' | b'[' | b'{' => open_brackets + 1,
            b')' | b']' | b'}' => open_brackets.saturating_sub(1),
            _ => open_brackets,
        };
        open_brackets > MAX_OPEN_BRACKETS
    });
    if let Some(offset) = overflow {
        return Err(too_deep(file, text, offset));
    }
    stack::with_room(stack_needed(text), || {
        let allocator = Allocator::default();
        let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
        let parsed = Parser::new(&allocator, text, source_type(file)).with_options(options).parse();
        let is_strict = strictness == Strictness::Strict;
        let built = SemanticBuilder::new().with_check_syntax_error(is_strict).build(&parsed.program);
        match parsed.errors.iter().chain(&built.errors).next().filter(|_| is_strict || parsed.panicked) {
            Some(error) => {
                let offset = error.labels.iter().flatten().last().map_or(0, |label| label.offset());
                Err(fault(file, text, offset, &error.message))
            }
            None => read(&built.semantic),
        }
    })
    .unwrap_or_else(|error| Err(fault(file, text, 0, &format!("cannot start the parser: {error}"))))
}

/// The parser recurses at most once for each token.
fn stack_needed(text: &str) -> usize {
    let tokens = text.bytes().filter(|byte| !byte.is_ascii_alphanumeric()).count();
    tokens.saturating_mul(STACK_PER_TOKEN)
}

fn check_nesting(file: &Path, semantic: &Semantic) -> Result<()> {
    let nodes = semantic.nodes();
    let mut depths = vec![0; nodes.len()];
    for (id, node) in nodes.iter_enumerated() {
        depths[id.index()] = depths[nodes.parent_id(id).index()] + 1;
        if depths[id.index()] > MAX_NESTING {
            return Err(too_deep(file, semantic.source_text(), oxc_span::GetSpan::span(node).start as usize));
        }
    }
    Ok(())
}

fn too_deep(file: &Path, text: &str, offset: usize) -> Diagnostic {
    fault(file, text, offset, &format!("the code is nested past the limit of {MAX_NESTING} levels"))
}

fn fault(file: &Path, text: &str, offset: usize, message: &str) -> Diagnostic {
    Diagnostic::error(Code::PluginFailed, message).at(&Source::of_file(file, text).at(offset))
}
