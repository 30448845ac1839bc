//! What `doctor` finds out about a device without running anything on it.

use serde::{Deserialize, Serialize};

use crate::pipe::ext::{QuirkReport, Survey};
use crate::pipe::features::{self, Feature, Need, FEATURES};
use crate::pipe::PipeScreen;
use crate::settings::Lowerings;
use crate::Settings;

/// In its texts, hooks and caps have their Gallium names.
#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub device: String,
    /// What OpenCL itself needs.
    pub missing: Vec<String>,
    pub inconsistent: Vec<String>,
    /// Features that are not offered, each with what it would take.
    pub locked: Vec<String>,
    pub lowerings: Lowerings,
    pub quirks: Vec<QuirkReport>,
}

impl Report {
    pub fn of(screen: &dyn PipeScreen, settings: &Settings) -> Self {
        let mut caps = screen.caps().clone();
        let survey = screen
            .survey()
            .map(|hooks| hooks.examine())
            .unwrap_or_default();
        let mut missing = caps.missing.clone();
        missing.extend(
            survey
                .missing
                .iter()
                .filter(|&name| !caps.missing.contains(name))
                .cloned(),
        );
        let mut report = Self {
            device: caps.name.clone(),
            missing,
            inconsistent: [&survey.inconsistent[..], &caps.inconsistencies()].concat(),
            locked: Vec::new(),
            quirks: survey.quirks.clone(),
            lowerings: caps.lowerings,
        };
        caps.features = features::resolve(screen, settings);
        for feature in FEATURES {
            let unmet = feature.unmet_needs(screen, settings, caps.features);
            report.explain(feature, unmet.collect(), &survey);
        }
        let reset_status = absent(&survey, ["pipe_context::get_device_reset_status"]);
        report.lock("noticing a lost device", &reset_status);
        report.lock("the full profile", &caps.short_of_full_profile());
        report
    }

    fn lock(&mut self, title: &str, needs: &[String]) {
        if !needs.is_empty() {
            self.locked.push(format!("{title}: {}", needs.join(", ")));
        }
    }

    fn explain(&mut self, feature: &Feature, unmet: Vec<&Need>, survey: &Survey) {
        let title = feature.title;
        let hooks = absent(survey, feature.hooks.iter().map(|hook| hook.name));
        if unmet.is_empty() {
            if !hooks.is_empty() {
                let hooks = hooks.join(", ");
                self.inconsistent
                    .push(format!("the caps claim {title}, which needs {hooks}"));
            }
            return;
        }

        let mut needs = Vec::new();
        for need in unmet {
            match need {
                // The driver does not claim the feature, and only its survey can say why.
                Need::Gallium(member) => needs.extend(absent(survey, [member.name])),
                Need::Compiler => {}
                _ => needs.push(need.to_string()),
            }
        }
        if needs.is_empty() {
            let bits = feature.bit.iter_names();
            needs.extend(bits.map(|(name, _)| format!("Features::{name} in Caps::features")));
        }
        self.lock(title, &[needs, hooks].concat());
    }
}

/// Those of these caps and hooks that the driver says it lacks.
fn absent<'a>(survey: &Survey, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let names = names.into_iter().map(String::from);
    names.filter(|name| survey.absent.contains(name)).collect()
}
