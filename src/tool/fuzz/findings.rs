//! The failures of a run, with those that have one cause together.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;

use super::runner::{Failure, Symptom};
use super::Kind;
use crate::base::sync::Lock;
use crate::tool::worker::gist;

/// What a failure has in common with others of the same cause.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    /// To end a sentence with.
    pub summary: String,
    /// What else tells it from another, such as the innermost frames of a crash.
    pub details: Vec<String>,
}

impl Cause {
    pub fn new(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            details: Vec::new(),
        }
    }

    /// `None` for a wrong result or a hang, which says nothing of its cause until it is reduced.
    pub fn of(failure: &Failure) -> Option<Self> {
        let without_numbers = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
        let summary = first_line(&failure.message);
        let details = match failure.symptom {
            Symptom::Wrong | Symptom::Hang => return None,
            Symptom::Refusal => vec![without_numbers(&failure.message)],
            Symptom::Objection => {
                let id = failure.output.split(['[', ']']).nth(1).unwrap_or_default();
                return Some(Self::new(format!("{summary} with {id}")));
            }
            // The numbers in a driver's message may differ from one test to the next.
            Symptom::Crash => {
                let lines = gist(&failure.output).into_iter();
                let own = |line: &str| match line.starts_with(' ') {
                    true => line.into(),
                    false => without_numbers(line),
                };
                lines.map(own).collect()
            }
        };
        Some(Self { summary, details })
    }
}

#[derive(Default)]
struct State {
    /// Each test that has failed, with its cause once that is known.
    causes: BTreeMap<(Kind, u64), Option<Cause>>,
    /// The kind of each failure that has been chosen for reduction.
    reduced: Vec<Kind>,
    /// The causes that have been described in full.
    shown: Vec<(Kind, Cause)>,
}

pub struct Findings {
    /// How many failures of each kind of test are reduced.
    most_reduced: usize,
    state: Mutex<State>,
}

impl Findings {
    pub fn new(most_reduced: usize) -> Self {
        Self {
            most_reduced,
            state: Mutex::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.state.locked().causes.len()
    }

    /// Notes a failure, and says whether it is to be reduced.
    pub fn add(&self, kind: Kind, seed: u64, failure: &Failure) -> bool {
        let mut state = self.state.locked();
        let cause = Cause::of(failure);
        let is_same = |(key, other): (&(Kind, u64), _)| key.0 == kind && other == &cause;
        let is_known = cause.is_some() && state.causes.iter().any(is_same);
        state.causes.insert((kind, seed), cause);
        let reduced = state.reduced.iter().filter(|&&it| it == kind).count();
        let is_reduced = !is_known && reduced < self.most_reduced;
        state.reduced.extend(is_reduced.then_some(kind));
        is_reduced
    }

    /// Notes what reducing a failure has shown, and says whether its cause is new.
    pub fn set_cause(&self, kind: Kind, seed: u64, cause: Cause) -> bool {
        let state = &mut *self.state.locked();
        let own = state.causes.entry((kind, seed)).or_default();
        let shown = (kind, own.get_or_insert(cause).clone());
        let is_new = !state.shown.contains(&shown);
        state.shown.push(shown);
        is_new
    }
}

/// A line for each cause, with the seeds that it accounts for.
impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self.state.locked();
        let mut groups = BTreeMap::<_, Vec<String>>::new();
        for ((kind, seed), cause) in &state.causes {
            let group = groups.entry((kind, cause.is_none(), cause));
            group.or_default().push(seed.to_string());
        }
        for ((kind, _, cause), seeds) in groups {
            let plural = if seeds.len() == 1 { "" } else { "s" };
            let summary = cause.as_ref().map_or("not reduced", |it| &it.summary);
            writeln!(
                f,
                "  {}{plural} {}: {summary}",
                kind.noun(),
                seeds.join(", ")
            )?;
        }
        Ok(())
    }
}
