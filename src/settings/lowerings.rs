//! What Trefoil can supply to a driver that lacks it, as `TREFOIL_LOWER` names it.

use serde::{Deserialize, Serialize};

use super::values::items;

/// A set of lowerings. The bits are those of `enum trefoil_lowering` in `include/trefoil/nir.h`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Lowerings(u32);

bitflags::bitflags! {
    impl Lowerings: u32 {
        const GLOBAL = 1 << 0;
        const INT64 = 1 << 1;
        const NARROW_ALU = 1 << 2;
        const NARROW_MEMORY = 1 << 3;
        const SCRATCH = 1 << 4;
        const VECTORS = 1 << 5;
        const OPCODES = 1 << 6;
        const BLOCK = 1 << 7;
        const SHARED = 1 << 8;
        const SAMPLERS = 1 << 9;
        const STAGE = 1 << 10;
    }
}

/// The value of `TREFOIL_LOWER`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LoweringChoice {
    pub forced: Lowerings,
    /// Those that the driver is to do without, even if it seems to need them.
    pub withheld: Lowerings,
}

impl std::str::FromStr for LoweringChoice {
    type Err = String;

    fn from_str(value: &str) -> Result<Self, String> {
        let mut choice = Self::default();
        for item in items(value) {
            let (name, set) = match item.strip_prefix("no_") {
                Some(name) => (name, &mut choice.withheld),
                None => (item, &mut choice.forced),
            };
            *set |= Lowerings::named(name).ok_or_else(|| {
                let names = Vec::from_iter(Lowerings::all().names()).join(", ");
                format!("'{item}' is not one of all, {names}, or no_ and one of those")
            })?;
        }
        Ok(choice)
    }
}

impl Lowerings {
    fn named(name: &str) -> Option<Self> {
        match name {
            "all" => Some(Self::all()),
            _ => Self::from_name(&name.to_uppercase()),
        }
    }

    pub fn names(self) -> impl Iterator<Item = String> {
        self.iter_names().map(|(name, _)| name.to_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_has_its_bit_in_c_and_its_row_in_the_guide() {
        let header = include_str!("../../include/trefoil/nir.h");
        let guide = include_str!("../../docs/lowerings.md");
        for (bit, name) in Lowerings::all().names().enumerate() {
            let definition = format!("TREFOIL_LOWER_{} = 1 << {bit},", name.to_uppercase());
            assert!(header.contains(&definition), "{definition}");
            assert!(guide.contains(&format!("| `{name}` |")), "{name}");
        }
    }

    #[test]
    fn one_can_be_taken_from_all() {
        let choice: LoweringChoice = "all, no_scratch".parse().unwrap();
        assert_eq!(choice.forced, Lowerings::all());
        assert_eq!(choice.withheld, Lowerings::SCRATCH);
        let error = "no_such".parse::<LoweringChoice>().unwrap_err();
        assert!(error.starts_with("'no_such' is not one of all, global, "));
    }
}
