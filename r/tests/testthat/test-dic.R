test_that("the penalties of a normal mean are the exact ones", {
  set.seed(1)
  y <- c(-0.4, 0.1, 0.3, -0.2, 0.6, -0.5, 0, 0.1)
  model <- quiet_model(data = list(y = y), n.chains = 3)
  batches <- replicate(30, {
    found <- jags.samples(model, c("deviance", "pD", "popt", "WAIC"), 1000, type = "mean")
    vapply(found[c("deviance", "pD", "popt", "WAIC")], sum, 0)
  })
  # mu has variance 1/8, or 1/7 with one observation left out.
  exact <- c(8 * log(2 * pi) + sum(y^2) + 1, 1, 2 * 8 / 7, sum(y^2) / 8 + 1 / 16)
  expect_lt(max(abs(rowMeans(batches) - exact) / apply(batches, 1, sd) * sqrt(30)), 5)
})

test_that("models are compared node by node", {
  dic <- function(...) dic.samples(quiet_model(n.chains = 2, ...), 100)
  first <- dic()
  expect_output(print(first), "Penalized deviance")
  expect_equal(unclass(first - first), c(`y[1]` = 0, `y[2]` = 0, `y[3]` = 0, `y[4]` = 0))
  expect_error(first - dic(data = list(y = 1:2)), "different observed nodes")
})

test_that("a censored node has no penalty, and says so", {
  model <- quiet_model("model { lost ~ dinterval(t, 1)  t ~ dexp(r)  r ~ dgamma(3, 3) }", list(lost = 1), n.chains = 2)
  expect_warning(dic <- dic.samples(model, 100), "lost")
  expect_true(is.na(dic$penalty[["lost"]]))
})
