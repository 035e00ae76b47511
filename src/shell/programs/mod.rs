//! Describes well-known programs by name. A list of names is a string of words separated by spaces.
//!
//! In an option table such as `"-C/ -f? --output>"`, the mark after a name says what value the option takes.
//! [`options`] has the legend.

pub mod cmdlets;
mod command_options;
mod copies;
pub mod effect;
pub mod files;
mod find;
mod find_expression;
mod git;
pub mod launchers;
pub mod naming;
pub mod options;
pub mod output;
mod searches;
pub mod shells;
pub mod subcommands;
mod wrappers;

pub fn list_contains(names: &str, word: &str) -> bool {
    names.split(' ').any(|name| name == word)
}

/// Returns the value of the first row that lists `program`.
fn lookup<T: Copy>(table: &[(&str, T)], program: &str) -> Option<T> {
    table.iter().find(|(names, _)| list_contains(names, program)).map(|(_, row)| *row)
}
