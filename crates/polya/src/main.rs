fn main() -> std::process::ExitCode {
    polya::cli::main(std::env::args_os()).into()
}
