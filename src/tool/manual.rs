//! `trefoil manual`: the man pages and shell completions, which meson installs.

use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;

use super::{about, Command, Result, Verdict};

/// Write the man pages into DIR/man1, and the completions for bash, fish and zsh into DIR
#[derive(clap::Args)]
pub(super) struct Options {
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

impl Options {
    pub fn run(self) -> Result<Verdict> {
        // The completions would offer the hidden subcommands too.
        let all = Command::command();
        let visible = all.get_subcommands().filter(|it| !it.is_hide_set());
        let mut command = clap::Command::new("trefoil")
            .version(env!("CARGO_PKG_VERSION"))
            .about(all.get_about().cloned().unwrap_or_default())
            .after_help(super::EXIT_STATUS)
            .subcommand_required(true)
            .subcommands(visible.cloned());

        let pages = self.directory.join("man1");
        std::fs::create_dir_all(&pages).map_err(about(&pages))?;
        clap_mangen::generate_to(command.clone(), &pages).map_err(about(&pages))?;
        for shell in [Shell::Bash, Shell::Fish, Shell::Zsh] {
            clap_complete::generate_to(shell, &mut command, "trefoil", &self.directory)
                .map_err(about(&self.directory))?;
        }
        Ok(Verdict::Pass)
    }
}
