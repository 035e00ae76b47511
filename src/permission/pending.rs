//! Stores the requests that await a reply, indexed so that a reply only visits those that it could answer.

use std::collections::{BTreeMap, HashMap};

struct Request<Q> {
    arrival: u64,
    session: String,
    subjects: Vec<String>,
    question: Q,
}

pub struct Pending<Q> {
    by_id: HashMap<String, Request<Q>>,
    /// Ids by session, subject and arrival.
    by_subject: BTreeMap<(String, String, u64), String>,
    arrivals: u64,
}

impl<Q> Default for Pending<Q> {
    fn default() -> Self {
        Self { by_id: HashMap::new(), by_subject: BTreeMap::new(), arrivals: 0 }
    }
}

impl<Q> Pending<Q> {
    /// `subjects` are the texts that the request asks about. There is at least one subject.
    pub fn add(&mut self, id: String, session: String, subjects: Vec<String>, question: Q) {
        self.remove(&id);
        self.arrivals += 1;
        let arrival = self.arrivals;
        self.by_subject
            .extend(subjects.iter().map(|subject| ((session.clone(), subject.clone(), arrival), id.clone())));
        self.by_id.insert(id, Request { arrival, session, subjects, question });
    }

    /// Gives the request's session and question.
    pub fn remove(&mut self, id: &str) -> Option<(String, Q)> {
        let Request { arrival, session, subjects, question } = self.by_id.remove(id)?;
        for subject in subjects {
            self.by_subject.remove(&(session.clone(), subject, arrival));
        }
        Some((session, question))
    }

    pub fn of_session(&self, session: &str) -> Vec<String> {
        self.starting_with(session, &[String::new()], |_| true)
    }

    /// Returns the ids, oldest first, of the `wanted` requests that have a subject with one of these prefixes.
    pub fn starting_with(&self, session: &str, prefixes: &[String], wanted: impl Fn(&Q) -> bool) -> Vec<String> {
        let matching_entries = prefixes.iter().flat_map(|prefix| {
            let from = self.by_subject.range((session.to_owned(), prefix.clone(), 0)..);
            from.take_while(move |((request_session, subject, _), _)| {
                request_session == session && subject.starts_with(prefix)
            })
        });
        let ids_by_arrival: BTreeMap<_, _> = matching_entries.map(|((.., arrival), id)| (arrival, id)).collect();
        ids_by_arrival.into_values().filter(|id| wanted(&self.by_id[*id].question)).cloned().collect()
    }
}
