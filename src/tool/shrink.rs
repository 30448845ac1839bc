//! The loop that shrinks a kernel, a stream or a capture for as long as it fails.

/// Gives a test that `fails`, and in which no small change keeps it so. `changed` makes the Nth of
/// the changes that a test allows, or gives `None` if there are not so many.
pub(super) fn shrink<T: PartialEq>(
    mut test: T,
    changed: impl Fn(&T, usize) -> Option<T>,
    mut fails: impl FnMut(&T) -> bool,
) -> T {
    loop {
        let mut has_shrunk = false;
        let mut number = 0;
        while let Some(smaller) = changed(&test, number) {
            if smaller != test && fails(&smaller) {
                (test, has_shrunk) = (smaller, true);
            } else {
                number += 1;
            }
        }
        if !has_shrunk {
            return test;
        }
    }
}
