# Ten models with simulated data. Each has its text, data, initial values and monitors.

set.seed(20)
n <- 40
x <- rnorm(n)
site <- factor(rep(c("weir", "ford", "mill", "dam", "lock"), each = 8))
detections <- matrix(rbinom(n * 3, 1, 0.5 * rbinom(n, 1, 0.6)), n)
lifetimes <- rweibull(n, 1.5, exp(0.3 * x))
regime <- rep(c(1, 2, 1), c(10, 20, 10))

models <- list(
  regression = list(
    text = "model {
      for (i in 1:n) { y[i] ~ dnorm(b[1] + b[2] * x[i], tau) }
      for (k in 1:2) { b[k] ~ dnorm(0, 0.01) }
      tau ~ dgamma(1, 1)
      sigma <- 1 / sqrt(tau)
    }",
    data = list(n = n, x = x, y = c(NA, NA, 1 + 2 * x[-(1:2)] + rnorm(n - 2))),
    inits = function() list(b = rnorm(2), tau = 1),
    monitors = c("sigma", "b", "y[1:2]", "deviance"), penalties = c("pD", "popt")
  ),
  grouped_logistic = list(
    text = "model {
      for (i in 1:length(hits)) {
        logit(p[i]) <- u[site[i]] + slope * x[i]
        hits[i] ~ dbin(p[i], 10)
      }
      for (j in 1:5) { u[j] ~ dnorm(mu, pow(spread, -2)) }
      mu ~ dnorm(0, 0.25)
      slope ~ dnorm(0, 0.25)
      spread ~ dunif(0, 3)
    }",
    data = data.frame(site, x, hits = rbinom(n, 10, plogis(as.integer(site) - 3 + 0.5 * x))),
    inits = function(chain) list(mu = chain - 2, spread = 1),
    monitors = c("u", "slope", "spread"), penalties = "pD"
  ),
  table_of_counts = list(
    text = "model {
      for (r in 1:4) {
        for (k in 1:3) {
          counts[r, k] ~ dpois(expected[r, k])
          expected[r, k] <- rate[r] * exp(shift[k])
        }
        rate[r] ~ dgamma(2, 0.2)
      }
      shift[1] <- 0
      for (k in 2:3) { shift[k] ~ dnorm(0, 1) }
    }",
    data = list(counts = data.frame(a = rpois(4, 8), b = rpois(4, 12), c = rpois(4, 5))),
    inits = list(shift = c(NA, 0, 0)),
    monitors = c("expected[2:3,2]", "rate", "shift"), penalties = "pD"
  ),
  occupancy = list(
    text = "model {
      for (i in 1:n) {
        z[i] ~ dbern(psi)
        for (j in 1:3) { y[i, j] ~ dbern(z[i] * p) }
      }
      psi ~ dbeta(1, 1)
      p ~ dbeta(1, 1)
      occupied <- sum(z)
    }",
    data = list(n = n, y = detections),
    inits = list(z = rep(1, n)),
    monitors = c("psi", "p", "occupied", "deviance")
  ),
  mixture = list(
    text = "model {
      for (i in 1:n) {
        z[i] ~ dcat(w)
        y[i] ~ dnorm(centre[z[i]], tau)
      }
      w ~ ddirch(c(2, 2))
      for (k in 1:2) { raw[k] ~ dnorm(4 * k - 6, 1) }
      centre <- sort(raw)
      tau ~ dgamma(2, 2)
    }",
    data = list(n = n, y = rnorm(n, 4 * regime - 6)),
    inits = list(raw = c(-2, 2)),
    monitors = c("centre", "w", "tau"), penalties = "pD"
  ),
  censored_survival = list(
    text = "model {
      for (i in 1:n) {
        lost[i] ~ dinterval(time[i], 1.2)
        time[i] ~ dweib(shape, exp(a + b * x[i]))
      }
      shape ~ dexp(0.5)
      a ~ dnorm(0, 0.25)
      b ~ dnorm(0, 0.25)
    }",
    data = list(n = n, x = x, lost = lifetimes > 1.2, time = ifelse(lifetimes > 1.2, NA, lifetimes)),
    inits = list(time = ifelse(lifetimes > 1.2, 1.5, NA)),
    monitors = c("shape", "a", "b")
  ),
  multivariate = list(
    text = "model {
      for (i in 1:n) { y[i, 1:2] ~ dmnorm(mu[], Omega[, ]) }
      mu[1:2] ~ dmnorm(zero[], 0.01 * unit[, ])
      Omega[1:2, 1:2] ~ dwish(unit[, ], 4)
      Sigma <- inverse(Omega)
    }",
    data = list(n = n, y = cbind(x, 3 + x + rnorm(n)), zero = c(0, 0), unit = diag(2)),
    monitors = c("mu", "Sigma"), penalties = "pD"
  ),
  state_space = list(
    text = "model {
      level[1] ~ dnorm(0, 0.1)
      for (t in 2:12) {
        level[t] ~ dnorm(rho * level[t - 1], 1)
        change[t] <- level[t] - level[t - 1]
      }
      for (t in 1:12) { y[t] ~ dnorm(level[t], 2) }
      rho ~ dunif(-1, 1)
    }",
    data = list(y = cumsum(rnorm(12))),
    monitors = c("rho", "change"), penalties = "pD"
  ),
  truncated_meta_analysis = list(
    text = "model {
      for (i in 1:8) {
        effect[i] ~ dnorm(theta[i], 4) T(0, )
        theta[i] ~ dt(mu, 1 / (spread * spread), 5)
      }
      mu ~ dnorm(0, 0.25)
      spread ~ dnorm(1, 4) T(0.2, )
    }",
    data = list(effect = abs(rnorm(8, 2))),
    monitors = c("mu", "spread", "theta[3]"), penalties = "pD"
  ),
  hidden_markov = list(
    text = "model {
      s[1] ~ dcat(ones)
      for (t in 2:n) { s[t] ~ dcat(move[s[t - 1], ]) }
      for (t in 1:n) { y[t] ~ dpois(rate[s[t]]) }
      for (k in 1:2) {
        move[k, 1:2] ~ ddirch(ones)
        rate[k] ~ dgamma(10 * k * k, 5)
      }
      busy <- mean(s) - 1
    }",
    data = list(n = n, ones = c(1, 1), y = rpois(n, 2 * regime^2)),
    inits = list(s = regime),
    monitors = c("move", "rate", "busy")
  )
)
