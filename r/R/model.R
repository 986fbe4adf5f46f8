# A model with its chains.

jags.model <- function(file, data = NULL, inits = NULL, n.chains = 1, n.adapt = 1000, quiet = FALSE) {
  n.adapt <- as_count(n.adapt, "n.adapt", least = 0)
  model <- start_model(file, data, inits, n.chains, quiet)
  adapt(model, n.adapt, progress.bar = if (quiet) "none" else getOption("jags.pb", "text"))
  model
}

start_model <- function(file, data, inits, n.chains, quiet, seed = NULL, threads = NULL) {
  n.chains <- as_count(n.chains, "n.chains", most = 10000)
  if (is.null(threads)) threads <- getOption("polya.threads")
  threads <- if (is.null(threads)) 0 else as_count(threads, "the number of threads")
  source <- model_source(file)
  text <- paste0(source$lines, "\n", collapse = "")
  mentioned <- checked(.Call(rust_mentioned_names, text))
  # A text that cannot be read mentions nothing, and its own error is the one to report.
  if (length(mentioned) == 0) data <- inits <- NULL
  arrays <- to_arrays(used_data(data, mentioned))
  starts <- Map(to_start, inits_by_chain(inits, n.chains), seq_len(n.chains), list(mentioned))
  if (is.null(seed)) seed <- choose_seed(data, starts)
  start <- function(arrays) .Call(rust_start, text, source$name, arrays, starts, seed, threads)
  model <- new_model(checked(with_factors(start, arrays)), source$lines, n.chains)
  overview <- overview_of(model)
  for (note in overview$notes) message(note)
  if (!quiet) {
    variables <- vapply(overview$methods, paste, "", collapse = ", ")
    writeLines(sprintf("%s: %s", variables, names(overview$methods)))
  }
  model
}

# polya refuses labels where a distribution gives numbers. rjags takes their codes, so that is tried next.
with_factors <- function(start, arrays) {
  answer <- start(arrays)
  is_factor <- vapply(arrays, `[[`, NA, "is_factor")
  if (is.null(answer$error) || !any(is_factor)) {
    return(answer)
  }
  arrays[is_factor] <- lapply(arrays[is_factor], `[`, c("values", "dims"))
  as_codes <- start(arrays)
  if (!is.null(as_codes$error)) {
    return(answer)
  }
  caution("a factor is taken as its codes 1, 2, ...; if that is not meant, mend this:\n", answer$error$message)
  as_codes
}

# The seed of the data block, and of chains that have none. R's generator is used only if the script gives no other.
choose_seed <- function(data, starts) {
  own <- lapply(starts, function(start) c(start$seed, start$state))
  given <- c(data[[".RNG.seed"]], if (all(lengths(own) > 0)) own[[1]])
  if (is_number(given[1])) floor(abs(given[1])) %% 2^53 else as.double(sample.int(.Machine$integer.max, 1))
}

# R cannot save the chains themselves, so `saved` follows them as bytes, from which they come back when next needed.
new_model <- function(chains, lines, n.chains) {
  force(lines)
  force(n.chains)
  saved <- checked(.Call(rust_snapshot, chains))
  recompile <- function() {
    chains <<- checked(.Call(rust_restore, saved$bytes))
    sync()
  }
  sync <- function() {
    saved <<- checked(.Call(rust_snapshot, ptr()))
    invisible(NULL)
  }
  ptr <- function() {
    if (.Call(rust_is_null, chains)) recompile()
    chains
  }
  model <- list(
    ptr = ptr,
    data = function() by_name(from_arrays(checked(.Call(rust_given, ptr())))),
    model = function() lines,
    state = function(internal = FALSE) lapply(checked(.Call(rust_state, ptr())), from_state, internal),
    nchain = function() as.integer(n.chains),
    iter = function() saved$iteration,
    sync = sync,
    recompile = recompile,
    explain = function() cat(checked(.Call(rust_overview, ptr()))$explanation)
  )
  structure(model, class = c("polya_model", "jags"))
}

from_state <- function(state, internal) {
  values <- by_name(from_arrays(state$values))
  if (internal) c(list(.RNG.state = state$state), values, .RNG.name = "base::Mersenne-Twister") else values
}

check_model <- function(model) {
  if (!inherits(model, "polya_model")) fail("the model must come from polya's `jags.model()`")
}

overview_of <- function(model) checked(.Call(rust_overview, model$ptr()))

progress_of <- function(model) environment(model$sync)$saved

# Calls `work(chains, tick)`. However that ends, the model's saved copy is brought up to date.
run_chains <- function(model, progress.bar, work) {
  chains <- model$ptr()
  is_shown <- interactive() && !is.null(progress.bar) && progress.bar != "none"
  began <- proc.time()[["elapsed"]]
  bar <- NULL
  on.exit({
    model$sync()
    if (!is.null(bar)) close(bar)
  })
  tick <- function(done, total) {
    # R looks for Ctrl-C when it sleeps.
    Sys.sleep(0)
    if (is_shown && total > 0 && proc.time()[["elapsed"]] - began > 0.3) {
      if (is.null(bar)) bar <<- txtProgressBar(style = 3, width = 50)
      setTxtProgressBar(bar, done / total)
    }
  }
  answer <- work(chains, tick)
  if (!is.null(bar)) setTxtProgressBar(bar, 1)
  checked(answer)
}

advance <- function(model, n.iter, adapts, progress.bar = getOption("jags.pb", "text"), ...) {
  run_chains(model, progress.bar, function(chains, tick) .Call(rust_advance, chains, n.iter, adapts, tick))
}

adapt <- function(object, n.iter, end.adaptation = FALSE, ...) {
  check_model(object)
  n.iter <- as_count(n.iter, "n.iter", least = 0)
  if (progress_of(object)$is_adapting) {
    advance(object, n.iter, adapts = TRUE, ...)
    if (end.adaptation) advance(object, 0, adapts = FALSE, ...)
  }
  progress_of(object)$is_adapted
}

update.polya_model <- function(object, n.iter = 1, by, progress.bar = getOption("jags.pb", "text"), ...) {
  advance(object, as_count(n.iter, "n.iter", least = 0), adapts = FALSE, progress.bar)
  invisible(NULL)
}

list.samplers <- function(object) {
  check_model(object)
  overview_of(object)$methods
}

coef.polya_model <- function(object, chain = 1, ...) {
  object$state()[[as_count(chain, "chain", most = object$nchain())]]
}

variable.names.polya_model <- function(object, ...) overview_of(object)$variables

print.polya_model <- function(x, ...) {
  writeLines(c("polya model:", "", x$model()))
  is_whole <- !vapply(x$data(), anyNA, NA)
  if (any(is_whole)) cat("Fully observed variables:\n", names(which(is_whole)), "\n")
  if (!all(is_whole)) cat("Partially observed variables:\n", names(which(!is_whole)), "\n")
  invisible(x)
}
