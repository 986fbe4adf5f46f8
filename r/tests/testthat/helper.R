# With a known variance and a flat enough prior, the posterior of `mu` is normal about the mean of `y`.
normal_text <- "model {
  for (i in 1:length(y)) { y[i] ~ dnorm(mu, 1) }
  mu ~ dnorm(0, 1.0E-8)
}"
normal_data <- list(y = c(0.5, 1.5, 2, 4))

quiet_model <- function(text = normal_text, data = normal_data, ...) jags.model(text, data, quiet = TRUE, ...)

expect_mean <- function(chains, exact) {
  pooled <- as.matrix(chains)
  errors <- apply(pooled, 2, sd) / sqrt(coda::effectiveSize(chains))
  testthat::expect_lt(max(abs(colMeans(pooled) - exact) / errors), 4.5)
}
