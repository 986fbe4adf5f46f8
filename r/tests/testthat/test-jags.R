# nolint start
grid_model <- function() {
  for (r in 1:2) for (k in 1:3) {
    y[r, k] ~ dnorm(theta[r, k], 1)
    theta[r, k] ~ dnorm(0, 1)
  }
  scale ~ dnorm(0, 1) %_% T(0, )
}
# nolint end

y <- matrix(c(-8, 2, 4, 6, 8, 10), 2)
fit <- jags(list("y"), NULL, c("theta", "scale"), grid_model, n.iter = 4500, n.burn = 500, n.thin = 2, seed = 1,
            quiet = TRUE, parallel = TRUE)

test_that("a function is a model, and the posterior is the exact one", {
  expect_mean(fit$samples[, 1:7], c(y / 2, sqrt(2 / pi)))
  expect_equal(varnames(fit$samples)[c(2, 7, 8)], c("theta[2,1]", "scale", "deviance"))
  expect_equal(mcpar(fit$samples[[3]]), c(502, 4500, 2))
})

test_that("the fields of jagsUI are there", {
  draws <- unlist(fit$samples[, "theta[2,3]"])
  expect_equal(dim(fit$sims.list$theta), c(6000, 2, 3))
  expect_equal(fit$sims.list$theta[, 2, 3], draws)
  expect_null(dim(fit$sims.list$scale))
  expect_equal(c(fit$mean$theta[2, 3], fit$sd$theta[2, 3]), c(mean(draws), sd(draws)))
  expect_equal(fit$q97.5$theta[2, 3], unname(quantile(draws, 0.975)))
  expect_equal(fit$overlap0$theta[, 1], c(FALSE, TRUE))
  expect_equal(fit$f$theta[1, 1], mean(fit$sims.list$theta[, 1, 1] < 0))
  expect_equal(fit$DIC, fit$mean$deviance + fit$pD)
  expect_equal(fit$pD, var(fit$sims.list$deviance) / 2, tolerance = 0.01)
  expect_equal(fit$mcmc.info$n.samples, 6000)
  expect_equal(rownames(fit$summary), varnames(fit$samples))
  expect_output(print(fit), "theta[2,3]", fixed = TRUE)
})

test_that("the fields of R2jags are there", {
  output <- fit$BUGSoutput
  expect_equal(dim(output$sims.array), c(2000, 3, 8))
  expect_equal(output$sims.array[, 2, "scale"], c(fit$samples[[2]][, "scale"]))
  expect_equal(colnames(output$sims.matrix)[1:3], c("deviance", "scale", "theta[1,1]"))
  expect_equal(dim(output$sims.list$scale), c(6000, 1))
  expect_equal(output$summary[, "mean"], colMeans(output$sims.matrix))
  expect_equal(output$median$theta, fit$q50$theta)
  expect_identical(as.mcmc(fit), fit$samples)
  expect_output(print(output), "DIC")
})

test_that("the draws convert to posterior's, whose diagnostics they share", {
  skip_if_not_installed("posterior")
  expect_equal(dim(posterior::as_draws_array(fit)), c(2000, 3, 8))
  expect_equal(posterior::summarise_draws(fit, "rhat")$rhat, unname(fit$summary[, "Rhat"]), ignore_attr = TRUE)
})

test_that("a saved fit can be extended, with other parameters", {
  longer <- update(unserialize(serialize(fit, NULL)), n.iter = 2000, parameters.to.save = "scale")
  expect_equal(mcpar(longer$samples[[1]]), c(4502, 6500, 2))
  expect_equal(names(longer$mean), c("scale", "deviance"))
})

test_that("a seed decides the initial values too, and leaves R's generator alone", {
  run <- function() jags(normal_data, function() list(mu = rnorm(1)), "mu", normal_text, seed = 3, quiet = TRUE)$samples
  set.seed(1)
  before <- .Random.seed
  expect_identical(run(), run())
  expect_identical(.Random.seed, before)
})

test_that("too few draws earn a warning, and unclear calls an error", {
  run <- function(...) jags(normal_data, NULL, "mu", normal_text, quiet = TRUE, ...)
  expect_gt(length(capture_warnings(run(n.iter = 40))), 0)
  expect_error(run(n.iters = 10), "no argument \"n.iters\"")
  expect_error(run(n.iter = 100, n.burnin = 100), "n.iter")
  expect_error(jags(normal_data, NULL, "mu", normal_text, 3, 1000, 2000), "name each argument")
  expect_error(run(3, 1000, 2000), "name each argument")
})
