# Writes reference.txt, the figures of R's `posterior` and `loo` for the draws that main.rs makes:
#   Rscript reference.R > reference.txt
chains <- function(count, length, phi, seed) {
  noise <- numeric(count * length)
  for (i in seq_along(noise)) {
    seed <- (seed * 48271) %% 2147483647
    noise[i] <- qnorm(seed / 2147483647)
  }
  x <- apply(matrix(noise, length), 2, function(e) as.numeric(stats::filter(e * sqrt(1 - phi^2), phi, "recursive")))
  round(x * 2^24) / 2^24
}
show <- function(name, values) cat(name, sub("^NA$", "NaN", sprintf("%.12g", values)), fill = 1e4)

cases <- list(
  independent = chains(4, 500, 0, 1), antithetic = chains(4, 500, -0.7, 2), slow = chains(4, 1000, 0.99, 3),
  odd = chains(3, 333, 0.5, 4), single = chains(1, 401, 0.6, 5), short = chains(2, 7, 0.2, 6),
  skewed = round(exp(5 * chains(4, 250, 0.4, 7)) * 2^24), counts = floor(2 * chains(4, 300, 0.7, 8)),
  binary = 1 * (chains(4, 300, 0.7, 9) > 0.5),
  unequal_scales = chains(4, 400, 0.1, 11) %*% diag(c(1, 1, 1, 3))
)
for (name in names(cases)) {
  x <- cases[[name]]
  show(name, c(mean(x), sd(x), posterior::mcse_mean(x), quantile(x, c(0.025, 0.25, 0.5, 0.75, 0.975)),
               posterior::ess_bulk(x), posterior::ess_tail(x), posterior::rhat(x)))
}

y <- c(-1.2, -0.4, 0, 0.3, 0.9, 1.7, 2.5, 7)
fit <- function(spread, phi, seed) {
  mu <- spread * chains(4, 500, phi, seed)
  log_lik <- vapply(y, function(one) -(one - mu)^2 / 2, mu)
  r_eff <- loo::relative_eff(exp(log_lik))
  list(loo = loo::loo(log_lik, r_eff = r_eff), waic = loo::waic(log_lik), r_eff = r_eff, deviance = -2 * apply(log_lik, 1:2, sum))
}
wide <- fit(0.7, 0.8, 21)
narrow <- fit(0.2, 0, 22)
show("elpd_loo", wide$loo$pointwise[, "elpd_loo"])
show("pareto_k", loo::pareto_k_values(wide$loo))
show("r_eff", wide$r_eff)
show("totals", c(t(wide$loo$estimates[1:2, ]), t(wide$waic$estimates[1:2, ]), mean(wide$deviance) + var(c(wide$deviance)) / 2))
show("differences", c(loo::loo_compare(wide$loo, narrow$loo)[2, 1:2], loo::loo_compare(wide$waic, narrow$waic)[2, 1:2]))
