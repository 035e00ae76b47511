//! Collects the values of variables, so that `for p in .env; do cat "$p"; done` matches a rule on `cat .env`.
//!
//! These spellings can only make a decision stricter, so every value counts, wherever it was assigned.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::Budget;
use super::tree::word::{Atom, Value, Word};

const MAX_SPELLINGS: usize = 1024;

#[derive(Default)]
pub struct KnownValues(HashMap<String, IndexSet<String>>);

impl KnownValues {
    pub fn add(&mut self, name: &str, value: &Word, budget: &mut Budget) {
        let mut texts = self.spellings(std::slice::from_ref(value), budget);
        if texts.is_empty() {
            texts.push(value.text());
        }
        self.0.entry(name.into()).or_default().extend(texts);
    }

    /// The words, joined by spaces, with each combination of values. Empty if they use no known variable.
    pub fn spellings(&self, words: &[Word], budget: &mut Budget) -> Vec<String> {
        let known_variables = words.iter().flat_map(Word::expansions).filter_map(|expansion| match &expansion.value {
            Value::Variable(name) => self.0.get_key_value(name),
            _ => None,
        });
        let known_variables: HashMap<_, _> = known_variables.collect();
        if known_variables.is_empty() {
            return Vec::new();
        }
        let count = known_variables.values().fold(1_usize, |count, values| count.saturating_mul(values.len()));
        let joined_words = Word::joined(words);
        let mut spellings = Vec::new();
        if count <= MAX_SPELLINGS {
            for mut combination in 0..count {
                let mut chosen_values = HashMap::new();
                for (name, values) in &known_variables {
                    chosen_values.insert(name.as_str(), values[combination % values.len()].as_str());
                    combination /= values.len();
                }
                spellings.extend(spell(&joined_words, &chosen_values, budget));
            }
        } else {
            // There are too many combinations, so each value is shown once.
            for (name, values) in &known_variables {
                let spell_with =
                    |value: &String| spell(&joined_words, &HashMap::from([(name.as_str(), &**value)]), budget);
                spellings.extend(values.iter().map_while(spell_with));
            }
        }
        spellings
    }
}

fn spell(word: &Word, chosen_values: &HashMap<&str, &str>, budget: &mut Budget) -> Option<String> {
    budget.spend(word.0.len())?;
    let mut text = String::new();
    for atom in &word.0 {
        let Atom::Expansion(expansion) = atom else {
            text.extend(atom.char());
            continue;
        };
        let value = if let Value::Variable(name) = &expansion.value { chosen_values.get(name.as_str()) } else { None };
        let value = value.copied().unwrap_or(&expansion.written);
        budget.spend(value.len())?;
        text.push_str(value);
    }
    Some(text)
}
