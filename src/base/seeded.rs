//! What the property tests share.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, unless `PROPTEST_RNG_SEED` and `PROPTEST_CASES` ask for others.
pub(crate) fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
