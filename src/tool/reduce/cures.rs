//! Finding the settings of Trefoil's under which a case passes.

use std::time::Instant;

use crate::settings::Lowerings;
use crate::tool::rerun::with_item;
use crate::tool::Result;

/// Tries `strict`, each lowering and each quirk until the deadline, and says which pass.
pub fn find(deadline: Instant, passes: impl Fn(&[(&str, &str)]) -> Result<bool>) -> String {
    let mut settings = vec![("TREFOIL_DEBUG", "strict".to_owned())];
    settings.extend(
        Lowerings::all()
            .rows()
            .map(|(name, _)| ("TREFOIL_LOWER", name)),
    );
    let quirks = crate::harmless_quirks().into_iter();
    settings.extend(quirks.map(|name| ("TREFOIL_QUIRKS", name.into())));

    let mut lines = Vec::new();
    let mut tried = 0;
    for (variable, item) in settings.iter().take_while(|_| Instant::now() < deadline) {
        tried += 1;
        let value = with_item(variable, item);
        // Twice, since a bug that does not always show would seem to have many cures.
        if (0..2).all(|_| passes(&[(variable, &value)]).unwrap_or(false)) {
            lines.push(format!("It passes with {variable}={item}."));
        }
    }
    if tried < settings.len() {
        let count = settings.len();
        lines.push(format!(
            "There was time to try {tried} of {count} settings; --time gives more."
        ));
    } else if lines.is_empty() {
        lines.push("Neither TREFOIL_DEBUG=strict nor any lowering or quirk cures it.".into());
    }
    lines.join("\n")
}
