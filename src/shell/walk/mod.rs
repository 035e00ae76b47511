//! Walks a syntax tree along every branch, and records what a shell may run and open. Nothing is executed.
//!
//! The walker tracks a set of possible working directories. A method that walks a command leaves the directories after
//! success in `working_dirs`, and returns those after failure, so that `&&` and `||` can continue from either.

mod access;
mod builtins;
mod command;
mod part;
mod paths;

use std::collections::HashMap;
use std::mem::{replace, take};

use indexmap::IndexSet;

use super::access::{Access, Operation, Uncertainty};
use super::folders::Folders;
use super::known_values::KnownValues;
use super::parse::{ParseFacts, parse};
use super::programs::effect::{Listing, Shell};
use super::programs::list_contains;
use super::programs::output::{self, Output};
use super::tree::word::Word;
use super::tree::{After, Node};
use super::variables::Variables;
use super::{Budget, MAX_DEPTH, Part, Script, StartContext, braces};

/// One level of nesting in the text takes up to this many recursive calls in the walk.
const STEPS_PER_LEVEL: usize = 4;
/// The analysis of paths relies on these commands, so it is invalid if a function redefines one.
const MODELLED_COMMANDS: &str =
    "cd pushd popd exit pwd command builtin find git grep rg fd ls mktemp sort uniq head tail";

struct Walker<'a> {
    context: &'a StartContext<'a>,
    script: Script,
    facts: ParseFacts,
    budget: Budget,
    depth: usize,
    variables: Variables,
    /// The possible working directories if the last command succeeded.
    working_dirs: Folders,
    /// Every working directory so far.
    visited_dirs: Folders,
    /// The working directories at each `break` and `continue`.
    dirs_at_jumps: Folders,
    /// True inside a function or a trap, which may run at any later time.
    is_deferred: bool,
    /// True inside a shell that may lack bash's extensions to `sh`.
    is_other_shell: bool,
    /// A function or a trap uses a relative path, whose meaning depends on when it runs.
    has_deferred_paths: bool,
    has_changed_folder: bool,
    /// An earlier command may have removed a folder that exists now, or made it inaccessible.
    may_have_removed_folder: bool,
    /// The output of the previous pipeline stage, if it can be predicted.
    piped: Option<Output>,
    /// The next simple command reads from a pipe.
    has_pipe: bool,
    known_values: KnownValues,
    /// The files that `{}` stands for.
    found_files: Option<Listing>,
    /// The files that are piped into a loop, whose first command may be `read`.
    loop_input: Option<Listing>,
    /// The variables that hold listed files.
    listing_variables: HashMap<String, Listing>,
    /// The operations on paths that use a variable. They become uncertain if such a variable is reassigned.
    variable_path_operations: IndexSet<Operation>,
    /// Some path has an expansion whose value is unknown.
    has_unresolved_path: bool,
}

pub fn walk(source: &str, context: &StartContext) -> Script {
    let working_dirs = Folders { known: vec![context.directory.into()], may_be_elsewhere: false };
    let mut walker = Walker {
        context,
        script: Script::default(),
        facts: ParseFacts::default(),
        budget: Budget::default(),
        depth: 0,
        variables: Variables::default(),
        visited_dirs: working_dirs.clone(),
        working_dirs,
        dirs_at_jumps: Folders::default(),
        is_deferred: false,
        is_other_shell: false,
        has_deferred_paths: false,
        has_changed_folder: false,
        may_have_removed_folder: false,
        piped: None,
        has_pipe: false,
        known_values: KnownValues::default(),
        found_files: None,
        loop_input: None,
        listing_variables: HashMap::new(),
        variable_path_operations: IndexSet::new(),
        has_unresolved_path: false,
    };
    walker.evaluate(source, Shell::This);
    walker.finish()
}

impl Walker<'_> {
    fn finish(mut self) -> Script {
        let facts = &self.facts;
        if facts.evaluates_text {
            self.script.unreadable |= facts.assigned_variables.contains("PATH");
            facts.assigned_variables.iter().for_each(|name| self.variables.mark_changed(name));
        }
        self.script.unreadable |=
            facts.is_ambiguous || facts.has_quoted_code && facts.evaluates_text || self.budget.is_exhausted();
        let is_folder_unknown = self.script.has_unknown_paths
            || self.has_deferred_paths && self.has_changed_folder
            || !self.variables.are_used_values_reliable();
        self.add_final_uncertainties(is_folder_unknown);
        self.script.has_unknown_paths = is_folder_unknown || self.has_unresolved_path || self.script.unreadable;
        self.script
    }

    /// Walks a node. Sets `working_dirs` to the directories after success, and returns those after failure.
    fn node(&mut self, node: &Node) -> Folders {
        self.nested(|walker| walker.walk_node_kind(node))
    }

    fn walk_node_kind(&mut self, node: &Node) -> Folders {
        match node {
            Node::Simple(simple) => return self.simple(simple),
            Node::Sequence(nodes) => {
                let Some((last, earlier_nodes)) = nodes.split_last() else { return self.working_dirs.clone() };
                earlier_nodes.iter().for_each(|node| self.walk_ignoring_status(node));
                return self.node(last);
            }
            Node::Chain(first, rest) => return self.chain(first, rest),
            Node::Pipeline(stages) => self.pipeline(stages),
            Node::Subshell(node) => self.in_subprocess(|walker| _ = walker.node(node)),
            Node::Maybe(node) => self.walk_optional(|walker| walker.walk_ignoring_status(node)),
            Node::Loop(body) => self.walk_loop(|walker| walker.walk_ignoring_status(body)),
            Node::For { variable, values, body } => self.for_loop(variable, values, body),
            Node::Function { name, body } => {
                self.script.has_unknown_paths |= list_contains(MODELLED_COMMANDS, name);
                self.walk_deferred(|walker| _ = walker.node(body));
            }
            Node::Words(words) => words.iter().for_each(|word| self.walk_substitutions(word)),
            Node::Redirected(node, redirects) => {
                for redirect in redirects {
                    redirect.word().into_iter().for_each(|word| self.walk_substitutions(word));
                    if self.redirect(redirect) {
                        self.add_part(Part::plain(&redirect.text));
                    }
                }
                // If a redirection fails, the commands do not run.
                let mut failed = self.working_dirs.clone();
                let bound_count = self.variables.bound.len();
                let failed_inside = self.node(node);
                failed.add(&failed_inside);
                self.variables.bound.truncate(bound_count);
                return failed;
            }
        }
        self.working_dirs.clone()
    }

    fn walk_ignoring_status(&mut self, node: &Node) {
        let failed = self.node(node);
        self.working_dirs.add(&failed);
    }

    fn chain(&mut self, first: &Node, rest: &[(After, Node)]) -> Folders {
        let mut failed = self.node(first);
        let bound_count = self.variables.bound.len();
        for (after, node) in rest {
            match after {
                After::Success => {
                    let failed_here = self.node(node);
                    failed.add(&failed_here);
                }
                After::Failure => {
                    let succeeded = replace(&mut self.working_dirs, failed);
                    self.variables.bound.truncate(bound_count);
                    failed = self.node(node);
                    self.variables.bound.truncate(bound_count);
                    self.working_dirs.add(&succeeded);
                }
            }
        }
        self.variables.bound.truncate(bound_count);
        failed
    }

    fn pipeline(&mut self, stages: &[Node]) {
        let Some((last, earlier_nodes)) = stages.split_last() else { return };
        self.piped = None;
        for (stage, next) in earlier_nodes.iter().zip(&stages[1..]) {
            let stage_output = output::predict(stage, self.piped.as_ref());
            self.in_subprocess(|walker| _ = walker.node(stage));
            if let (Some(Output::Names(listing)), Node::Loop(_)) = (&stage_output, next) {
                self.loop_input = Some(listing.clone());
            }
            // Within a compound command, there is no telling which command reads the pipe.
            self.has_pipe = matches!(next, Node::Simple(_));
            self.piped = stage_output.filter(|_| matches!(next, Node::Simple(_)));
        }
        // Some shells run the last stage themselves.
        self.walk_optional(|walker| walker.walk_ignoring_status(last));
        self.piped = None;
    }

    fn for_loop(&mut self, variable: &str, values: &[Word], body: &Node) {
        values.iter().for_each(|word| self.walk_substitutions(word));
        let values = self.expand_braces(values);
        self.facts.assigned_variables.extend(values.iter().flat_map(Word::arithmetic_targets));
        for value in &values {
            self.known_values.add(variable, value, &mut self.budget);
        }
        let listing = if let [only] = &*values { self.word_to_listing(only) } else { None };
        let values: Option<Vec<_>> = values.iter().map(|word| self.complete_values(word)).collect();
        // Programs see a variable that is already in the environment.
        if variable == "PATH" || (self.context.has_variable)(variable) {
            self.add_part(Part::plain(&format!("for {variable}")));
        }
        self.walk_loop(|walker| {
            walker.set(variable, values.map(|values| values.concat()));
            walker.bind_listing(variable, listing);
            walker.walk_ignoring_status(body);
        });
    }

    /// Walks code that runs in another process, and so cannot change this shell's directory or variables.
    fn in_subprocess(&mut self, run: impl FnOnce(&mut Self)) {
        let working_dirs = self.working_dirs.clone();
        let bound_count = self.variables.bound.len();
        run(self);
        self.working_dirs = working_dirs;
        self.variables.bound.truncate(bound_count);
    }

    /// Walks code that may or may not run.
    fn walk_optional(&mut self, run: impl FnOnce(&mut Self)) {
        let mut after = Folders::default();
        self.in_subprocess(|walker| {
            run(walker);
            after = take(&mut walker.working_dirs);
        });
        self.working_dirs.add(&after);
    }

    /// Walks a loop's body once. That covers every iteration only if the body ends in the directory where it began.
    fn walk_loop(&mut self, round: impl FnOnce(&mut Self)) {
        let before = self.working_dirs.clone();
        let outer_jumps = take(&mut self.dirs_at_jumps);
        self.walk_optional(round);
        self.working_dirs.add(&self.dirs_at_jumps);
        self.dirs_at_jumps.add(&outer_jumps);
        self.script.has_unknown_paths |= self.working_dirs != before;
    }

    /// Walks a function or a trap, which may run at any later time.
    fn walk_deferred(&mut self, run: impl FnOnce(&mut Self)) {
        let was_deferred = replace(&mut self.is_deferred, true);
        let outer_variables = take(&mut self.variables.bound);
        self.in_subprocess(run);
        self.is_deferred = was_deferred;
        self.variables.bound = outer_variables;
    }

    /// Parses and walks `text`. Returns the possible directories if it fails.
    fn evaluate(&mut self, text: &str, shell: Shell) -> Folders {
        if self.budget.spend(text.len()).is_none() {
            return self.working_dirs.clone();
        }
        self.facts.needs_bash = false;
        let tree = parse(text, self.depth / STEPS_PER_LEVEL, &mut self.facts);
        let is_other = shell == Shell::Other || shell != Shell::Bash && self.is_other_shell;
        self.script.unreadable |= is_other && self.facts.needs_bash;
        match shell {
            Shell::This => return self.node(&tree),
            Shell::Later => self.walk_deferred(|walker| _ = walker.node(&tree)),
            Shell::Bash | Shell::Other => {
                let outer_variables = take(&mut self.variables.bound);
                let was_other_shell = replace(&mut self.is_other_shell, is_other);
                self.in_subprocess(|walker| _ = walker.node(&tree));
                self.variables.bound = outer_variables;
                self.is_other_shell = was_other_shell;
            }
        }
        self.working_dirs.clone()
    }

    /// Walks the command substitutions inside a word.
    fn walk_substitutions(&mut self, word: &Word) {
        for node in word.expansions().flat_map(|expansion| &expansion.commands) {
            self.in_subprocess(|walker| _ = walker.node(node));
        }
    }

    fn expand_braces(&mut self, words: &[Word]) -> Vec<Word> {
        let expand = |word| {
            braces::expand(word, &mut self.budget).unwrap_or_else(|| {
                self.script.unreadable = true;
                vec![word.clone()]
            })
        };
        let expanded: Vec<_> = words.iter().flat_map(expand).collect();
        // A plain `sh` leaves braces as they are.
        if self.is_other_shell && !expanded.iter().map(Word::text).eq(words.iter().map(Word::text)) {
            self.has_unresolved_path = true;
            self.add_uncertainty(&Access::read_write(), &Uncertainty::UnknownProgram);
        }
        expanded
    }

    /// Adds a part and returns its index, or `None` if the budget is used up.
    fn add_part(&mut self, part: Part) -> Option<usize> {
        self.budget.spend(part.text.len())?;
        self.script.parts.push(part);
        Some(self.script.parts.len() - 1)
    }

    /// Limits the depth. All recursion in the walk passes through here.
    fn nested(&mut self, run: impl FnOnce(&mut Self) -> Folders) -> Folders {
        if self.depth >= MAX_DEPTH * STEPS_PER_LEVEL || self.budget.is_exhausted() {
            self.script.unreadable = true;
            return self.working_dirs.clone();
        }
        self.depth += 1;
        let failed = run(self);
        self.depth -= 1;
        failed
    }
}
