//! The generator and the model, without a device.

use super::case::Results;
use super::model::Seat;
use super::*;

/// The first few seeds of each theme.
fn kernels(count: u64) -> impl Iterator<Item = (&'static Theme, Kernel)> {
    THEMES.iter().flat_map(move |theme| {
        (0..count).map(move |number| (theme, Kernel::generate(theme.seed(number), &Target::full())))
    })
}

/// What a device with sub-groups of eight would give, and how many of the hashes are compared.
fn results_of(kernel: &Kernel) -> (Results, f64) {
    let declared = &*kernel.declarations;
    let (range, before) = (&declared.range, Results::before(kernel));
    let seats: Vec<Seat> = (0..range.group_size() as u32)
        .map(|it| (it / 8, it % 8))
        .collect();
    let mut results = before.clone();
    let row = results
        .hashes
        .iter_mut()
        .skip(declared.hashes.len() * range.slots());
    for (word, (subgroup, lane)) in row.zip(seats.iter().cycle()) {
        *word = subgroup << 16 | lane;
    }
    let mut count = 0;
    for group in 0..range.group_count() {
        for expected in kernel.expectations(group, &seats, &before) {
            let (part, index) = expected.part.locate(expected.slot, range.slots());
            [
                &mut results.hashes,
                &mut results.objects,
                &mut results.canvas,
            ][part][index] = expected.dword;
            count += usize::from(part == 0);
        }
    }
    (
        results,
        count as f64 / (declared.hashes.len() * range.slots()) as f64,
    )
}

#[test]
fn a_seed_gives_its_theme_and_always_the_same_kernel() {
    for theme in &THEMES {
        for number in [0, 1, 5, 1 << 20] {
            let (found, found_number) = Theme::of(theme.seed(number));
            assert_eq!((found.name, found_number), (theme.name, number));
        }
    }
    for ((_, first), (_, second)) in kernels(1).zip(kernels(1)) {
        assert_eq!(first.to_string(), second.to_string());
    }
    Kernel::generate(u64::MAX, &Target::full());
}

#[test]
fn most_results_are_compared_and_a_wrong_one_is_found() {
    for (theme, kernel) in kernels(2) {
        let (mut results, compared) = results_of(&kernel);
        assert!(compared >= 0.5, "{}: {compared}", theme.name);
        assert_eq!(kernel.compare(&results), None, "{}", theme.name);

        results.hashes[..kernel.declarations.range.slots()]
            .iter_mut()
            .for_each(|it| *it ^= 1 << 31);
        let problem = kernel.compare(&results).expect(theme.name);
        assert!(problem.contains(" for h0"), "{problem}");
    }
}

#[test]
fn a_kernel_shrinks_to_what_fails() {
    for (name, word) in [
        ("integers", "= h * 31"),
        ("barriers", "% size"),
        ("calls", " = f0("),
        ("gotos", "goto node"),
    ] {
        let theme = THEMES.iter().find(|theme| theme.name == name).unwrap();
        let kernel = Kernel::generate(theme.seed(1), &Target::full());
        assert!(kernel.to_string().contains(word), "{name}");
        let smaller = kernel.shrink(|it| it.to_string().contains(word));
        assert!(smaller.to_string().lines().count() <= 30, "{smaller}");
        // The model can still run it.
        assert_eq!(smaller.compare(&results_of(&smaller).0), None);
    }
}

#[test]
fn each_theme_is_in_the_manual() {
    let manual = include_str!("../../../../docs/reference/generators.md");
    for Theme { name, .. } in &THEMES {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}
