//! Build, compile and link options.

mod split;

use split::split;

/// Taken by the compiler and the linker, and passed to clang.
const MATH: &[&str] = &[
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
];

/// Taken by the compiler and the linker. They only permit something, so ignoring them is correct.
const PERMISSIONS: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-no-subgroup-ifp",
    "-cl-no-signed-zeroes",
];

pub(crate) const EXACT_DIV_SQRT: &str = "-cl-fp32-correctly-rounded-divide-sqrt";
pub(crate) const UNIFORM_GROUPS: &str = "-cl-uniform-work-group-size";

/// Taken by the compiler, and passed to clang.
const FOR_CLANG: &[&str] = &[
    EXACT_DIV_SQRT,
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-single-precision-constant",
    UNIFORM_GROUPS,
    "-w",
];

/// Taken by the compiler and ignored: NIR does the optimising, whatever clang is told.
const IGNORED: &[&str] = &[
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-g",
    "-O0",
    "-O1",
    "-O2",
    "-O3",
];

/// Options that are passed to clang with whatever follows these.
const PREFIXES: &[&str] = &["-D", "-U", "-I", "-W", "-f"];

const STANDARDS: &[&str] = &["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CL3.1"];

/// Checks a compiler's options, and returns those that clang should see.
pub(crate) fn for_compiler(options: &str) -> Result<Vec<String>, String> {
    let mut words = split(options)?.into_iter();
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        let option = word.as_str();
        if ["-D", "-U", "-I", "-include"].contains(&option) {
            let value = words
                .next()
                .ok_or_else(|| format!("{option} needs a value"))?;
            kept.extend([word, value]);
        } else if let Some(standard) = option.strip_prefix("-cl-std=") {
            if !STANDARDS.contains(&standard.to_ascii_uppercase().as_str()) {
                return Err(format!("{option} is not one of {}", STANDARDS.join(", ")));
            }
            kept.push(word);
        } else if PREFIXES.iter().any(|prefix| option.starts_with(prefix))
            || MATH.contains(&option)
            || FOR_CLANG.contains(&option)
        {
            kept.push(word);
        } else if !PERMISSIONS.contains(&option) && !IGNORED.contains(&option) {
            return Err(format!("unknown option {option}"));
        }
    }
    Ok(kept)
}

/// Whether the last standard that a compiler's options name is OpenCL C 3.1.
pub(crate) fn asks_for_3_1(options: &[String]) -> bool {
    let mut standards = options
        .iter()
        .filter_map(|option| option.strip_prefix("-cl-std="));
    standards
        .next_back()
        .is_some_and(|standard| standard.ends_with("3.1"))
}

/// Checks a linker's options, and returns whether they ask for a library.
pub(crate) fn for_linker(options: &str) -> Result<bool, String> {
    let words = split(options)?;
    let has = |option: &str| words.iter().any(|word| word == option);
    let known = [
        &["-create-library", "-enable-link-options"],
        MATH,
        PERMISSIONS,
    ]
    .concat();
    match words.iter().find(|word| !known.contains(&word.as_str())) {
        Some(unknown) => Err(format!("unknown option {unknown}")),
        None if has("-enable-link-options") && !has("-create-library") => {
            Err("-enable-link-options needs -create-library".into())
        }
        None => Ok(has("-create-library")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    #[test]
    fn spaces_and_quotes_are_as_in_a_shell() {
        let kept = for_compiler(
            "  -D A  -DB=2 -D F(x)=((x)+1) -D L={0,4} -I \"a b/inc\" -cl-opt-disable ",
        )
        .unwrap();
        assert_eq!(
            kept,
            [
                "-D",
                "A",
                "-DB=2",
                "-D",
                "F(x)=((x)+1)",
                "-D",
                "L={0,4}",
                "-I",
                "a b/inc"
            ]
        );
    }

    #[test]
    fn mistakes_are_named() {
        assert_eq!(for_compiler("-DA -I").unwrap_err(), "-I needs a value");
        assert_eq!(for_compiler("-mllvm").unwrap_err(), "unknown option -mllvm");
        assert_eq!(for_linker("-DA").unwrap_err(), "unknown option -DA");
    }

    /// Pieces of options, good and bad, that run together in any order.
    const PIECES: &str =
        r#"(-[DUIWf]|-include|-cl-std=(CL3.0)?|-Xclang|-g|[ "'\\#=\t\n]|\PC){0,12}"#;
    const LINKER_WORDS: &[&str] = &[
        "-create-library",
        "-enable-link-options",
        "-cl-fast-relaxed-math",
        "-cl-denorms-are-zero",
        "-create-library2",
    ];

    proptest! {
        #![proptest_config(crate::base::seeded::seeded())]

        #[test]
        fn clang_gets_only_options_that_are_allowed(text in PIECES) {
            let mut kept = for_compiler(&text).unwrap_or_default().into_iter();
            while let Some(option) = kept.next() {
                let mut prefixes = PREFIXES.iter().chain(&["-cl-", "-w"]);
                match option.as_str() {
                    "-D" | "-U" | "-I" | "-include" => prop_assert!(kept.next().is_some()),
                    _ => prop_assert!(prefixes.any(|prefix| option.starts_with(prefix))),
                }
            }
        }

        #[test]
        fn the_linker_makes_a_library_only_when_asked(words in vec(select(LINKER_WORDS), 0..5)) {
            let is_library = words.contains(&"-create-library");
            let is_valid = !words.contains(&"-create-library2")
                && (is_library || !words.contains(&"-enable-link-options"));
            prop_assert_eq!(for_linker(&words.join(" ")).ok(), is_valid.then_some(is_library));
        }
    }
}
