# Copies the Rust workspace into src/, so that a source package builds away from the checkout.
# Run it in this folder before `R CMD build`; remotes, pak and devtools do so themselves.

sources <- c(
  "Cargo.toml", "Cargo.lock", "LICENSE-APACHE", "LICENSE-MIT",
  unlist(lapply(c("crates", "python/rust", "r/rust"), function(folder) {
    file.path(folder, list.files(file.path("..", folder), recursive = TRUE))
  }))
)
sources <- sources[!grepl("^crates/[^/]+/tests/", sources)]
copies <- file.path("src", "workspace", sources)

unlink(file.path("src", "workspace"), recursive = TRUE)
for (folder in unique(dirname(copies))) dir.create(folder, recursive = TRUE, showWarnings = FALSE)
stopifnot(file.copy(file.path("..", sources), copies))
