//! The `solitaire-gym` command.

// Burn allocates each temporary tensor; glibc would hand the large ones back to the kernel every time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    solitaire_gym::cli::main()
}
