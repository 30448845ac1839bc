//! What Trefoil can emulate for a driver that lacks it, a row each.
//!
//! `scripts/rows_header.py` makes `enum trefoil_lowering` from the rows, for the passes in
//! `compiler/nir/emulate`.

#![cfg_attr(
    not(all(feature = "mesa", feature = "tool")),
    allow(dead_code, reason = "Mesa's drivers and `doctor` read the rows")
)]

use serde::{Deserialize, Serialize};

use super::values::{items, switch};

/// What a row's condition may look at. Gallium has caps for few of the rows, so a driver that has
/// `set_global_binding` is assumed to need none of the others.
pub(crate) struct Abilities {
    /// It has shader buffers, but no `set_global_binding`.
    pub only_gl_compute: bool,
    pub int64: bool,
    pub variable_blocks: bool,
    pub shuffles: bool,
    /// It rotates whole sub-groups, and clusters too.
    pub rotates: bool,
}

pub(crate) struct Lowering {
    needed: fn(&Abilities) -> bool,
    /// A sentence on what the driver is given.
    pub effect: &'static str,
    /// What the driver must implement to do without the lowering.
    pub native: &'static str,
}

/// A set of lowerings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Lowerings(u32);

/// Declares the rows, and gives each the next bit of [`Lowerings`].
macro_rules! lowerings {
    ($($name:ident { $($column:tt)* })*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "the flags' names")]
        enum Index { $($name),* }

        bitflags::bitflags! {
            impl Lowerings: u32 { $(const $name = 1 << Index::$name as u32;)* }
        }

        const ROWS: &[(Lowerings, Lowering)] = &[$((Lowerings::$name, Lowering { $($column)* })),*];
    };
}

lowerings! {
    GLOBAL {
        needed: |driver| driver.only_gl_compute,
        effect: "Global pointers become offsets into shader buffers.",
        native: "`pipe_context::set_global_binding`, and global loads, stores and atomics",
    }
    INT64 {
        needed: |driver| !driver.int64,
        effect: "64-bit integers become pairs of dwords.",
        native: "`pipe_caps::int64`",
    }
    NARROW_ALU {
        needed: |driver| driver.only_gl_compute,
        effect: "8- and 16-bit arithmetic is done in 32 bits.",
        native: "ALU instructions and phis of those sizes",
    }
    NARROW_MEMORY {
        needed: |driver| driver.only_gl_compute,
        effect: "Memory is accessed in aligned dwords, and a narrower store becomes two atomics.",
        native: "8-, 16- and 64-bit loads and stores",
    }
    SCRATCH {
        needed: |driver| driver.only_gl_compute,
        effect: "Private memory becomes an array of dwords in registers.",
        native: "`load_scratch` and `store_scratch`",
    }
    VECTORS {
        needed: |driver| driver.only_gl_compute,
        effect: "Vectors have at most four components.",
        native: "`vec8` and `vec16`",
    }
    OPCODES {
        needed: |driver| driver.only_gl_compute,
        effect: "Opcodes that GLSL lacks are built from others.",
        native: "those opcodes, or their `lower_*` options",
    }
    BLOCK {
        needed: |driver| driver.only_gl_compute && !driver.variable_blocks,
        effect: "Each block size gets its own compute state.",
        native: "`workgroup_size_variable` and `max_variable_threads_per_block`",
    }
    SHARED {
        needed: |driver| driver.only_gl_compute,
        effect: "Each size of shared memory gets its own compute state.",
        native: "`pipe_grid_info::variable_shared_mem`",
    }
    SAMPLERS {
        needed: |driver| driver.only_gl_compute,
        effect: "Coordinates are normalised, and each sampler is in its texture's slot.",
        native: "`unnormalized_coords` and a separate `sampler_index`",
    }
    STAGE {
        needed: |driver| driver.only_gl_compute,
        effect: "Kernels become compute shaders.",
        native: "`MESA_SHADER_KERNEL`",
    }
    ROTATE {
        needed: |driver| driver.shuffles && !driver.rotates,
        effect: "A sub-group's rotation becomes a shuffle.",
        native: "`PIPE_SHADER_SUBGROUP_FEATURE_ROTATE` and `_ROTATE_CLUSTERED`",
    }
}

impl Lowerings {
    pub fn needed_by(driver: &Abilities) -> Self {
        let needed = ROWS.iter().filter(|(_, row)| (row.needed)(driver));
        needed.map(|&(bit, _)| bit).collect()
    }

    /// The name and the row of each.
    pub fn rows(self) -> impl Iterator<Item = (String, &'static Lowering)> {
        let row = |bit: Self| &ROWS[bit.bits().ilog2() as usize].1;
        self.iter_names()
            .map(move |(name, bit)| (name.to_lowercase(), row(bit)))
    }

    fn named(name: &str) -> Option<Self> {
        match name {
            "all" => Some(Self::all()),
            _ => Self::from_name(&name.to_uppercase()),
        }
    }
}

/// The value of `TREFOIL_LOWER`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LoweringChoice {
    forced: Lowerings,
    /// Those that the driver is to do without, even if it seems to need them.
    withheld: Lowerings,
}

impl LoweringChoice {
    pub fn apply(self, needed: Lowerings) -> Lowerings {
        (needed | self.forced) - self.withheld
    }

    pub fn forces(self, lowering: Lowerings) -> bool {
        self.apply(Lowerings::empty()).contains(lowering)
    }
}

impl std::str::FromStr for LoweringChoice {
    type Err = String;

    fn from_str(value: &str) -> Result<Self, String> {
        let mut choice = Self::default();
        for item in items(value) {
            let (name, set) = match switch(item) {
                (name, true) => (name, &mut choice.forced),
                (name, false) => (name, &mut choice.withheld),
            };
            *set |= Lowerings::named(name).ok_or_else(|| {
                let names = Vec::from_iter(Lowerings::all().rows().map(|(name, _)| name));
                let names = names.join(", ");
                format!("'{item}' is not one of all, {names}, or no_ and one of those")
            })?;
        }
        Ok(choice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::generated;

    #[test]
    fn the_generated_table_is_current() {
        let rows = Lowerings::all().rows();
        let rows =
            rows.map(|(name, row)| [format!("`{name}`"), row.effect.into(), row.native.into()]);
        let table = generated::table(
            ["Name", "Effect", "A driver can do without it if it has"],
            rows,
        );
        generated::check("docs/reference/lowerings.md", "lowerings", &table);
    }

    #[test]
    fn one_can_be_taken_from_all() {
        let choice: LoweringChoice = "all, no_scratch".parse().unwrap();
        assert_eq!(choice.apply(Lowerings::empty()), !Lowerings::SCRATCH);
        let error = "no_such".parse::<LoweringChoice>().unwrap_err();
        assert!(error.starts_with("'no_such' is not one of all, global, "));
    }
}
