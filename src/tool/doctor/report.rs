//! What `doctor` finds out about a device without running anything on it.

use serde::{Deserialize, Serialize};

use crate::pipe::ext::Survey;
use crate::pipe::features::{self, Feature, FEATURES};
use crate::pipe::PipeScreen;

/// Each list is lines of text, in which hooks and caps have their Gallium names.
#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub device: String,
    /// What OpenCL itself needs.
    pub missing: Vec<String>,
    pub inconsistent: Vec<String>,
    /// Features that are not offered, each with what it would take.
    pub locked: Vec<String>,
    pub quirks: Vec<String>,
    pub supplied: Vec<String>,
}

impl Report {
    pub fn of(screen: &dyn PipeScreen) -> Self {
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
            supplied: survey.supplied.clone(),
        };
        for feature in FEATURES {
            report.explain(feature, screen, &survey);
        }
        features::resolve(screen, &mut caps);
        report.lock("the full profile", &caps.short_of_full_profile());
        report
    }

    fn lock(&mut self, title: &str, needs: &[String]) {
        if !needs.is_empty() {
            self.locked.push(format!("{title}: {}", needs.join(", ")));
        }
    }

    fn explain(&mut self, feature: &Feature, screen: &dyn PipeScreen, survey: &Survey) {
        let absent = |names: &[&str]| -> Vec<String> {
            let names = names.iter().map(|name| name.to_string());
            names.filter(|name| survey.absent.contains(name)).collect()
        };
        let mut needs = absent(feature.needs);
        let hooks = absent(feature.hooks);
        for image in feature
            .images
            .iter()
            .filter(|image| !image.is_supported(screen))
        {
            let format = image.format;
            needs.push(format!(
                "{:?} {:?} as a {:?}",
                format.order, format.channel_type, image.target
            ));
        }

        // A feature whose needs are all met counts as claimed, so a hook that it lacks is a fault.
        if needs.is_empty() && !hooks.is_empty() {
            self.inconsistent.push(format!(
                "the caps claim {}, which needs {}",
                title(feature),
                hooks.join(", ")
            ));
            return;
        }
        needs.extend(hooks);

        let features = screen.caps().features;
        let is_missed = |other: &&Feature| other.bit.intersects(feature.builds_on - features);
        needs.extend(
            FEATURES
                .iter()
                .filter(is_missed)
                .map(|other| title(other).into()),
        );
        if needs.is_empty() {
            // A driver written in Rust sets the bits itself.
            let bits = (feature.bit - features).iter_names();
            needs.extend(bits.map(|(name, _)| format!("Features::{name}")));
        }
        self.lock(title(feature), &needs);
    }
}

fn title(feature: &Feature) -> &'static str {
    let mut names = [feature.extensions, feature.c_features, feature.macros]
        .into_iter()
        .flatten();
    feature
        .title
        .or(names.next().map(|named| named.name))
        .expect("a row has a name")
}
