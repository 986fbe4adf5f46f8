# The result of `jags()`: the fields of jagsUI's, and beside them those of R2jags's.

quantile_levels <- c(0.025, 0.25, 0.5, 0.75, 0.975)

summary_table <- function(pooled, diagnostics) {
  quantiles <- function(x) if (anyNA(x)) rep(NA_real_, 5) else quantile(x, quantile_levels, names = FALSE)
  quantiles <- t(apply(pooled, 2, quantiles))
  colnames(quantiles) <- paste0(100 * quantile_levels, "%")
  means <- colMeans(pooled)
  cbind(
    mean = means, sd = apply(pooled, 2, sd), quantiles, Rhat = diagnostics$rhat, n.eff = round(diagnostics$ess),
    overlap0 = quantiles[, 1] <= 0 & quantiles[, 5] >= 0,
    f = ifelse(means >= 0, colMeans(pooled >= 0), colMeans(pooled < 0))
  )
}

# One figure for each element, in the shape of each variable.
shaped_figures <- function(figures, places) {
  lapply(places, function(place) {
    values <- unname(figures)[place$columns]
    if (length(values) == 1) values else array(values, place$dims)
  })
}

# The draws of each variable, with a row for each.
shaped_draws <- function(pooled, places) {
  lapply(places, function(place) array(pooled[, place$columns], c(nrow(pooled), place$dims)))
}

# Gelman's estimate: half the variance of the deviance within a chain.
deviance_fields <- function(samples) {
  if (!"deviance" %in% colnames(samples[[1]])) {
    return(NULL)
  }
  deviances <- lapply(samples, function(chain) as.vector(chain[, "deviance"]))
  penalty <- mean(vapply(deviances, var, 0)) / 2
  list(pD = penalty, DIC = mean(unlist(deviances)) + penalty)
}

new_fit <- function(model, run, setting) {
  variables <- structure(run$variables, names = vapply(run$variables, `[[`, "", "name"))
  columns <- unlist(lapply(run$variables, function(of) element_names(of$name, of$dims, of$elements)))
  samples <- as_chains(run, seq_along(columns), columns)
  pooled <- structure(do.call(rbind, run$chains), dimnames = list(NULL, columns))
  table <- summary_table(pooled, run$diagnostics)
  places <- Map(locate, variables, names(variables), list(run))
  reported <- places[!names(places) %in% setting$coda.only]
  figures <- lapply(asplit(table, 2), shaped_figures, reported)
  names(figures) <- sub("^(.*)%$", "q\\1", names(figures))
  figures$overlap0 <- lapply(figures$overlap0, `==`, 1)
  dic <- deviance_fields(samples)
  info <- list(
    n.chains = model$nchain(), n.adapt = setting$n.adapt, sufficient.adapt = TRUE, n.iter = setting$n.iter,
    n.burnin = setting$n.burnin, n.thin = run$iterations[["thin"]], n.samples = nrow(pooled),
    end.values = model$state(), elapsed.mins = as.double(Sys.time() - setting$began, units = "mins")
  )
  sims <- lapply(shaped_draws(pooled, reported), function(draws) if (length(draws) == nrow(pooled)) c(draws) else draws)
  fields <- list(
    summary = table[sort(unlist(lapply(reported, `[[`, "columns"))), , drop = FALSE], samples = samples,
    modfile = setting$file, model = model, parameters = setting$parameters, mcmc.info = info, run.date = setting$began,
    parallel = FALSE, bugs.format = FALSE, calc.DIC = !is.null(dic), warnings = run$warnings,
    BUGSoutput = bugs_output(pooled, table, by_name(places), c(info, model.file = setting$file), dic),
    parameters.to.save = setting$parameters, model.file = setting$file, n.iter = setting$n.iter
  )
  fit <- c(list(sims.list = sims), figures, dic, fields)
  structure(fit, class = c("polya_fit", "jagsUI", "rjags"), setting = setting)
}

# R2jags keeps its results in this form, with the variables sorted by name.
bugs_output <- function(pooled, table, places, info, dic) {
  columns <- lapply(places, function(place) sort(place$columns))
  sims <- pooled[, unlist(columns), drop = FALSE]
  n.keep <- nrow(pooled) / info$n.chains
  figures <- function(column) lapply(shaped_figures(table[, column], places), as.array)
  output <- list(
    n.keep = n.keep, n.sims = nrow(pooled),
    sims.array = array(sims, c(n.keep, info$n.chains, ncol(sims)), list(NULL, NULL, colnames(sims))),
    sims.list = shaped_draws(pooled, places), sims.matrix = sims, summary = table[unlist(columns), 1:9, drop = FALSE],
    mean = figures("mean"), sd = figures("sd"), median = figures("50%"), root.short = names(places),
    long.short = unname(split(seq_len(ncol(sims)), rep(seq_along(columns), lengths(columns)))),
    last.values = info$end.values, program = "jags", isDIC = !is.null(dic), DICbyR = !is.null(dic), pV = dic$pD
  )
  setting <- info[c("n.chains", "n.iter", "n.burnin", "n.thin", "model.file")]
  structure(c(setting, output, dic), class = c("polya_bugs", "bugs"))
}

print_results <- function(table, info, dic, digits) {
  cat(sprintf(
    "%d %s of %.0f iterations, of which %.0f are burn-in; thinned by %.0f\n\n",
    info$n.chains, ngettext(info$n.chains, "chain", "chains"), info$n.iter, info$n.burnin, info$n.thin
  ))
  print(round(table, digits))
  cat("\nRhat is the rank-normalised split R-hat, and n.eff the bulk effective sample size.\n")
  if (!is.null(dic$pD)) cat(sprintf("pD = %.1f (half the variance of the deviance), DIC = %.1f\n", dic$pD, dic$DIC))
}

print.polya_fit <- function(x, digits = 3, ...) {
  shown <- c("mean", "sd", "2.5%", "50%", "97.5%", "Rhat", "n.eff")
  print_results(x$summary[, shown, drop = FALSE], x$mcmc.info, x, digits)
  writeLines(sprintf("Warning: %s", x$warnings))
  invisible(x)
}

print.polya_bugs <- function(x, digits = 3, ...) {
  print_results(x$summary, x, x, digits)
  invisible(x)
}

summary.polya_fit <- function(object, ...) object$summary

plot.polya_fit <- function(x, ...) plot(x$samples, ...)

as.mcmc.list.polya_fit <- function(x, ...) x$samples

# A list of chains, as R2jags gives.
as.mcmc.polya_fit <- function(x, ...) x$samples

fit_as_draws <- function(x, ...) posterior::as_draws(x$samples, ...)
