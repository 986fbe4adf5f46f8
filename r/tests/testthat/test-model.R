first_draws <- function(...) coda.samples(quiet_model(n.chains = 2, ...), "mu", 5)

test_that("set.seed decides the draws, unless every chain has a seed of its own", {
  seeded <- function(seed, ...) {
    set.seed(seed)
    first_draws(...)
  }
  expect_identical(seeded(1), seeded(1))
  expect_false(identical(seeded(1), seeded(2)))
  expect_false(identical(seeded(1)[[1]], seeded(1)[[2]]))
  own <- function(seed) list(.RNG.name = "base::Super-Duper", .RNG.seed = seed)
  expect_identical(seeded(1, inits = own(7.5)), seeded(2, inits = own(7.5)))
  expect_false(identical(seeded(1, inits = own(7)), seeded(1, inits = own(8))))
})

test_that("initial values are a list, a list of lists or a function", {
  starts <- function(inits) vapply(quiet_model(inits = inits, n.chains = 2, n.adapt = 0)$state(), `[[`, 0, "mu")
  expect_equal(starts(list(mu = 3)), c(3, 3))
  expect_equal(starts(list(list(mu = 3), list(mu = 4))), c(3, 4))
  expect_equal(starts(function(chain) list(mu = 10 * chain)), c(10, 20))
  expect_error(starts(list(list(mu = 3))), "1 sets of initial values", class = "polya_error")
  expect_warning(quiet_model(inits = list(nu = 1)), "Unused initial value for \"nu\"")
})

test_that("a saved model goes on exactly as the original does", {
  model <- quiet_model(n.chains = 2)
  update(model, 10)
  copy <- unserialize(serialize(model, NULL))
  expect_equal(copy$iter(), 1010)
  expect_identical(coda.samples(copy, "mu", 20), coda.samples(model, "mu", 20))
})

test_that("a model's text, data and state start another", {
  model <- quiet_model(n.chains = 2)
  again <- jags.model(textConnection(model$model()), model$data(), model$state(TRUE), 2, n.adapt = 0, quiet = TRUE)
  expect_equal(again$state(), model$state())
})

test_that("iterations are counted through adapting, updating and thinning", {
  model <- quiet_model(n.adapt = 100)
  expect_true(adapt(model, 1000, end.adaptation = TRUE))
  expect_true(adapt(model, 1000))
  update(model, 10)
  expect_equal(mcpar(coda.samples(model, "mu", 10, thin = 3)[[1]]), c(1113, 1119, 3))
  expect_equal(model$iter(), 1119)
})

test_that("a fault is a condition with its place", {
  path <- tempfile()
  writeLines(c("model {", "  for (i in 1:2) { y[i] ~ dpois(rate) }", "  rate ~ dexp(1)", "}"), path)
  fault <- tryCatch(quiet_model(path, list(y = c(1, -99))), polya_error = identity)
  expect_equal(fault[c("kind", "file", "line")], list(kind = "model", file = path, line = 2))
  expect_match(conditionMessage(fault), "y[2]", fixed = TRUE)
  expect_match(conditionMessage(fault), paste0(path, ":2:"), fixed = TRUE)
})

test_that("bad arguments are refused", {
  model <- quiet_model()
  for (count in list(-1, NA, Inf, "ten", 1:2)) expect_error(update(model, count), "n.iter", class = "polya_error")
  expect_error(coda.samples(model, "mu", 2, thin = 3), "n.iter", class = "polya_error")
  expect_error(coda.samples(model, "nu", 2), "nu", class = "polya_error")
  expect_error(coda.samples(model, n.iter = 2), "character vector", class = "polya_error")
  expect_warning(coda.samples(model, c("mu", "nu"), 2), "nu", class = "polya_warning")
  expect_error(dic.samples(model, 10), "n.chains", class = "polya_error")
  expect_error(quiet_model("absent.bug"), "absent.bug", class = "polya_error")
  expect_error(quiet_model(data = list(1)), "a name for each", class = "polya_error")
  expect_error(quiet_model(data = list(y = 1, y = 2)), "more than one", class = "polya_error")
  expect_error(quiet_model(data = list(y = list(1, 2))), "class list", class = "polya_error")
  expect_error(load.module("wiener"), "built in", class = "polya_error")
})

test_that("Ctrl-C stops a run, and the model can go on", {
  model <- quiet_model(n.chains = 2)
  system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
  expect_equal(tryCatch(update(model, 1e14), interrupt = function(signal) "stopped"), "stopped")
  expect_gt(model$iter(), 1000)
  expect_mean(coda.samples(model, "mu", 1000), 2)
})

test_that("divergences are warned of, since the draws do not show them", {
  ridge <- "model { x ~ dnorm(0, 1)  v ~ dnorm(0, 1)  y ~ dnorm(x^3 + sin(v), exp(12 * v * x)) }"
  set.seed(1)
  warnings <- capture_warnings(coda.samples(quiet_model(ridge, list(y = 1), n.chains = 2), "v", 2000))
  expect_match(warnings, "diverged.*n.adapt", all = FALSE)
})
