//! The `trefoil` command, over the drivers of the Mesa tree that it was built in.

fn main() -> std::process::ExitCode {
    trefoil::tool::main(trefoil::mesa_screens)
}
