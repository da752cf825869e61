fn main() -> std::process::ExitCode {
    agent_tui::cli::main(std::env::args_os())
}
