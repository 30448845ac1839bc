//! The ways in which a check can end.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(in crate::tool) enum Problem {
    /// The driver does not claim what the check needs.
    Skip(String),
    Wrong {
        what: String,
        expected: String,
        actual: String,
    },
    Error(String),
}

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::Error(error.to_string())
    }
}

pub(in crate::tool) type Outcome<T = ()> = Result<T, Problem>;

pub(super) fn require(
    holds: bool,
    what: &str,
    expected: impl ToString,
    actual: impl Debug,
) -> Outcome {
    if holds {
        return Ok(());
    }
    Err(Problem::Wrong {
        what: what.into(),
        expected: expected.to_string(),
        actual: format!("{actual:?}"),
    })
}

/// Skips the check unless the driver claims `what`.
pub(super) fn need(claimed: bool, what: &str) -> Outcome {
    if claimed {
        Ok(())
    } else {
        Err(Problem::Skip(format!("the driver does not claim {what}")))
    }
}

/// Shows the values from the first that is wrong.
pub(super) fn compare<T: Debug>(
    actual: &[T],
    expected: impl IntoIterator<Item = T>,
    same: impl Fn(&T, &T) -> bool,
) -> Outcome {
    const SHOWN: usize = 8;
    let expected: Vec<T> = expected.into_iter().collect();
    require(
        actual.len() == expected.len(),
        "the number of values is wrong",
        expected.len(),
        actual.len(),
    )?;
    let mut wrong = (0..actual.len()).filter(|&index| !same(&actual[index], &expected[index]));
    let Some(first) = wrong.next() else {
        return Ok(());
    };
    let what = format!(
        "{} of {} values are wrong, from index {first}",
        wrong.count() + 1,
        actual.len()
    );
    let shown = first..actual.len().min(first + SHOWN);
    require(
        false,
        &what,
        format!("{:?}", &expected[shown.clone()]),
        &actual[shown],
    )
}

pub(super) fn equal<T: Debug + PartialEq>(
    actual: &[T],
    expected: impl IntoIterator<Item = T>,
) -> Outcome {
    compare(actual, expected, T::eq)
}
