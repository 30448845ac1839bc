//! What Trefoil knows about particular drivers that no cap tells it: a file for each driver, and a
//! row for each fact. `docs/how-to/add-a-quirk.md` shows how to add one.
//!
//! `scripts/rows_header.py` makes `struct trefoil_quirks` from the rows' names. The NIR passes and
//! `pipe::mesa` both read that struct, and core reads a part of it as `Workarounds`.

use std::ops::{Deref, DerefMut};

use mesa_sys as sys;
use serde::{Deserialize, Serialize};
use Check::*;
use Kind::*;

use crate::pipe::caps::Workarounds;
use crate::pipe::ext::QuirkReport;
use crate::settings::Settings;

/// Declares the rows of one file.
macro_rules! quirks {
    ($($name:ident { $($column:tt)* })*) => {
        pub(super) const ROWS: &[Quirk] = &[$(Quirk {
            name: stringify!($name),
            field: |quirks| &mut quirks.$name,
            $($column)*
        }),*];
    };
}

macro_rules! files {
    ($($name:ident),* $(,)?) => {
        $(mod $name;)*
        const FILES: &[(&str, &[Quirk])] = &[$((stringify!($name), $name::ROWS)),*];
    };
}

files! {
    gallivm, llvmpipe, softpipe, virgl, zink,
    accelerators, asahi, freedreno, iris, nouveau, panfrost, r600, radeonsi, v3d,
}

struct Quirk {
    name: &'static str,
    field: fn(&mut Quirks) -> &mut bool,
    kind: Kind,
    applies: fn(&Driver<'_>) -> bool,
    /// A sentence on what the driver does.
    cause: &'static str,
    /// A sentence on what Trefoil does about it.
    effect: &'static str,
    check: Check,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A fact that Gallium has no cap for. `no_quirks` keeps these, and only these.
    MissingCap,
    /// The driver breaks Gallium's contract.
    Bug,
    /// One driver's bug, whose workaround is cheap and legal anywhere, so others get it too.
    Precaution,
    /// Only speed depends on it.
    Tuning,
}

/// What fails when the row alone is switched off, for as long as the row is needed.
#[derive(Clone, Copy)]
enum Check {
    /// This check of the ladder, on every device that gets the row.
    Ladder(&'static str),
    /// The same, but only on the devices whose name contains the second text.
    LadderOn(&'static str, &'static str),
    /// No result is wrong, but its kernel in `tests/quirks.cl` compiles differently.
    Kernel,
    /// Nothing that a test can rely on, for this reason.
    Unchecked(&'static str),
}

const RACE: Check = Unchecked("Only a race shows it.");

/// What a row's condition may look at.
pub(super) struct Driver<'a> {
    /// The name that `RUSTICL_ENABLE` takes.
    pub name: &'a str,
    /// The result of `get_name`.
    pub device: &'a str,
    /// The result of `get_device_uuid`.
    pub uuid: Option<[u8; 16]>,
    pub screen: &'a sys::pipe_screen,
    /// Whether `TREFOIL_LOWER` gives it compute shaders in place of kernels.
    pub forces_compute_shaders: bool,
}

fn any(_: &Driver<'_>) -> bool {
    true
}

fn llvmpipe(driver: &Driver<'_>) -> bool {
    driver.name == "llvmpipe"
}

/// llvmpipe with the patch that this probe of `mesa_config.h` found. Trefoil relies on a patch
/// only for kernels.
fn patched(driver: &Driver<'_>, probe: u32) -> bool {
    llvmpipe(driver) && probe != 0 && !driver.forces_compute_shaders
}

fn virgl(driver: &Driver<'_>) -> bool {
    driver.name == "virgl"
}

fn tgsi(driver: &Driver<'_>) -> bool {
    driver.name == "softpipe" || virgl(driver)
}

fn zink(driver: &Driver<'_>) -> bool {
    driver.name == "zink"
}

/// zink's device name includes Vulkan's, and lavapipe calls its device llvmpipe.
fn lavapipe(driver: &Driver<'_>) -> bool {
    zink(driver) && driver.device.contains("llvmpipe")
}

/// The name ends with the `VkDriverId`, such as `MESA_RADV`, in parentheses.
fn zink_over(driver: &Driver<'_>, ids: &[&str]) -> bool {
    let is_below = |id: &&str| driver.device.ends_with(&format!("({id}))"));
    zink(driver) && ids.iter().any(is_below)
}

fn nvidia(driver: &Driver<'_>) -> bool {
    zink_over(driver, &["NVIDIA_PROPRIETARY"])
}

fn gallivm(driver: &Driver<'_>) -> bool {
    llvmpipe(driver) || lavapipe(driver)
}

fn rows() -> impl Iterator<Item = &'static Quirk> {
    FILES.iter().flat_map(|&(_, rows)| rows)
}

fn row(name: &str) -> Option<&'static Quirk> {
    rows().find(|row| row.name == name)
}

/// Fails for a name in `TREFOIL_QUIRKS` that has no effect.
pub(crate) fn check_switches(settings: &Settings) -> Result<(), String> {
    settings.quirks.iter().try_for_each(|(name, &is_on)| {
        let problem = match row(name) {
            None => "is not a quirk; `trefoil doctor` lists those of each driver",
            Some(row) if is_on && !row.is_harmless() => "can only be switched off",
            Some(_) => return Ok(()),
        };
        Err(format!("TREFOIL_QUIRKS: '{name}' {problem}"))
    })
}

/// The names that `TREFOIL_QUIRKS` can switch on for any driver.
#[cfg(feature = "tool")]
pub(crate) fn harmless_names() -> Vec<&'static str> {
    let harmless = rows().filter(|row| row.is_harmless());
    harmless.map(|row| row.name).collect()
}

/// Which rows are in force, with a field for each. The default is Gallium's plain contract.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "Vec<bool>", into = "Vec<bool>")]
pub(crate) struct Quirks(sys::trefoil_quirks);

impl Deref for Quirks {
    type Target = sys::trefoil_quirks;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Quirks {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl From<Vec<bool>> for Quirks {
    fn from(values: Vec<bool>) -> Self {
        let mut quirks = Self::default();
        for (row, value) in rows().zip(values) {
            *(row.field)(&mut quirks) = value;
        }
        quirks
    }
}

impl From<Quirks> for Vec<bool> {
    fn from(mut quirks: Quirks) -> Self {
        rows().map(|row| *(row.field)(&mut quirks)).collect()
    }
}

impl Quirks {
    pub(super) fn of(driver: &Driver<'_>, settings: &Settings) -> Self {
        let is_in_force = |row: &Quirk| {
            let is_allowed = !settings.no_quirks || row.kind == MissingCap;
            match settings.quirks.get(row.name) {
                Some(false) => false,
                Some(true) if row.is_harmless() => true,
                _ => is_allowed && (row.applies)(driver),
            }
        };
        Vec::from_iter(rows().map(is_in_force)).into()
    }

    pub(super) fn workarounds(self) -> Workarounds {
        Workarounds::by_name(|name| self.has(name))
    }

    /// Panics if no row has that name.
    fn has(mut self, name: &str) -> bool {
        *(row(name).expect(name).field)(&mut self)
    }

    /// The bytes to add to a buffer, and to shared memory.
    pub(super) fn padding(&self) -> u32 {
        16 * u32::from(self.checks_loads_as_vectors)
    }

    /// The rows in force.
    pub(super) fn reports(self) -> Vec<QuirkReport> {
        let in_force = rows().filter(|row| self.has(row.name));
        in_force.map(Quirk::report).collect()
    }
}

impl Quirk {
    /// Whether any driver may be given it. The other kinds rely on how one driver works.
    fn is_harmless(&self) -> bool {
        matches!(self.kind, Bug | Precaution)
    }

    fn report(&self) -> QuirkReport {
        let kind = match self.kind {
            MissingCap => "missing cap",
            Bug => "bug",
            Precaution => "precaution",
            Tuning => "tuning",
        };
        let (check, check_on, why_unchecked) = match self.check {
            Ladder(check) => (Some(check), None, None),
            LadderOn(check, device) => (Some(check), Some(device), None),
            Kernel => (None, None, None),
            Unchecked(reason) => (None, None, Some(reason)),
        };
        QuirkReport {
            name: self.name.into(),
            kind: kind.into(),
            text: format!("{} {}", self.cause, self.effect),
            check: check.map(String::from),
            check_on: check_on.map(String::from),
            why_unchecked: why_unchecked.map(String::from),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::generated;

    fn quirks(name: &str, device: &str, switches: &str) -> Quirks {
        // A blank screen is not accelerated, like svga's, softpipe's and d3d12's on WARP.
        let screen = &sys::pipe_screen::default();
        let settings = Settings::default().with("TREFOIL_QUIRKS", switches);
        let driver = Driver {
            name,
            device,
            uuid: None,
            screen,
            forces_compute_shaders: false,
        };
        Quirks::of(&driver, &settings.unwrap())
    }

    /// The names of the rows in force, apart from the precautions.
    fn in_force(name: &str, device: &str, switches: &str) -> Vec<String> {
        let reports = quirks(name, device, switches).reports();
        let own = reports.into_iter().filter(|row| row.kind != "precaution");
        own.map(|row| row.name).collect()
    }

    #[test]
    fn a_driver_is_known_by_its_name_and_zink_by_its_device() {
        for name in ["mypipe", "d3d12"] {
            assert_eq!(in_force(name, name, ""), [""; 0]);
        }
        let has_gallivm = |device| in_force("zink", device, "").contains(&"limited_nesting".into());
        assert!(has_gallivm("zink Vulkan 1.4(llvmpipe (LLVM 15.0.6))"));
        assert!(!has_gallivm("zink Vulkan 1.3(SwiftShader Device)"));
    }

    #[test]
    fn zink_is_trusted_only_over_the_drivers_that_are_known() {
        let over = |id| quirks("zink", &format!("zink Vulkan 1.4(GPU ({id}))"), "");
        assert!(over("MESA_PANVK").separates_shared_widths);
        assert!(!over("MESA_RADV").separates_shared_widths);
    }

    #[test]
    fn only_a_lavapipe_that_is_known_to_be_old_has_doubles() {
        let flushes = |uuid: Option<&[u8; 16]>| {
            let driver = Driver {
                name: "zink",
                device: "llvmpipe",
                uuid: uuid.copied(),
                screen: &sys::pipe_screen::default(),
                forces_compute_shaders: false,
            };
            Quirks::of(&driver, &Settings::default()).flushes_doubles_below
        };
        assert!(!flushes(Some(b"mesa25.0.7-2~bp\0")));
        assert!(flushes(Some(b"mesa26.1.0-devel")) && flushes(Some(&[0; 16])) && flushes(None));
    }

    #[test]
    fn each_row_is_switched_off_alone() {
        let all = in_force("llvmpipe", "", "");
        for name in &all {
            let rest = Vec::from_iter(all.iter().filter(|&other| other != name).cloned());
            assert_eq!(in_force("llvmpipe", "", &format!("no_{name}")), rest);
        }
    }

    #[test]
    fn only_a_workaround_is_switched_on() {
        let name = "limited_nesting";
        assert_eq!(in_force("mypipe", "", name), [name]);
        for (value, reason) in [
            ("software", "'software' can only be switched off"),
            ("no_such", "'such' is not a quirk"),
        ] {
            let settings = Settings::default().with("TREFOIL_QUIRKS", value);
            assert!(check_switches(&settings.unwrap())
                .unwrap_err()
                .contains(reason));
            assert_eq!(in_force("mypipe", "", value), [""; 0]);
        }
    }

    #[test]
    fn a_driver_in_rust_is_treated_like_any_unknown_one() {
        assert_eq!(quirks("mypipe", "", "").workarounds(), Workarounds::DEFAULT);
    }

    #[test]
    fn the_generated_tables_are_current() {
        let cells = |row: &Quirk| {
            let row = row.report();
            let check = row.check.map(|check| format!("`{check}`"));
            let device = row.check_on.map(|device| format!(" on {device}"));
            let check = check.into_iter().chain(device).collect();
            [format!("`{}`", row.name), row.kind, row.text, check]
        };
        let header = ["Name", "Kind", "Description", "Check"];
        let section = |&(file, rows): &(&str, &[Quirk])| {
            let table = generated::table(header, rows.iter().map(cells));
            format!("\n## {file}\n\n{table}")
        };
        let text = String::from_iter(FILES.iter().map(section));
        generated::check("docs/reference/quirks.md", "quirks", &text);
    }
}
