//! Builds the text that rules match for a simple command, and decides whether it needs an `allow`.

use super::builtins::{DECLARATION_BUILTINS, DIRECTORY_BUILTINS};
use crate::shell::Part;
use crate::shell::harmless::is_harmless;
use crate::shell::programs::{list_contains, naming};
use crate::shell::tree::{Redirect, Simple};

pub fn simple_to_part(simple: &Simple, opens_a_file: bool) -> Part {
    let Simple { text, assignments, words, spans, redirects } = simple;
    let documents = redirects.iter().filter_map(Redirect::document).map(|document| &*document.text);
    let full_text = [&**text].into_iter().chain(documents).collect::<Vec<_>>().join("\n");
    let has_only_harmless_variables = assignments.iter().all(is_harmless);
    let Some((program, arguments)) = words.split_first() else {
        return Part {
            is_exempt: has_only_harmless_variables && !assignments.is_empty() && !opens_a_file,
            ..Part::plain(&full_text)
        };
    };
    let program = program.text();
    if list_contains(DECLARATION_BUILTINS, &program) || program == "unset" {
        let exports_harmless = program == "export" && !arguments.is_empty() && arguments.iter().all(is_harmless);
        return Part {
            is_exempt: has_only_harmless_variables && exports_harmless && !opens_a_file,
            ..Part::plain(&full_text)
        };
    }
    // The command proper starts after its harmless variables, unless a redirection is among them.
    let setting_count = arguments.iter().take_while(|word| program == "env" && is_harmless(word)).count();
    let has_command =
        arguments.get(setting_count).is_some_and(|word| !word.text().contains('=') && !word.text().starts_with('-'));
    let first_word = if setting_count > 0 && has_command { setting_count + 1 } else { 0 };
    let (first_word, start) = match spans[first_word].start {
        start if has_only_harmless_variables && !text[..start].contains(['<', '>']) => (first_word, start),
        _ => (0, 0),
    };
    let name = &text[start..spans[first_word + naming::command_name_length(&words[first_word..]) - 1].end];
    Part {
        aliases: if start > 0 { vec![full_text.clone()] } else { Vec::new() },
        is_exempt: has_only_harmless_variables
            && !opens_a_file
            && (list_contains(DIRECTORY_BUILTINS, &program) || program == "["),
        ..Part::named(&full_text[start..], name)
    }
}
