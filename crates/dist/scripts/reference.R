# Values for the tests, from R and JAGS. Run in tests/dist: Rscript ../../scripts/reference.R
suppressMessages(library(rjags))
for (module in c("mix", "msm", "glm")) load.module(module, quiet = TRUE)
text <- function(x) paste(sprintf("%.15g", x), collapse = " ")
ln_sum <- function(x) if (max(x) == -Inf) -Inf else max(x) + log(sum(exp(x - max(x))))
ln_rest <- function(x) if (x > -0.7) log(-expm1(x)) else log1p(-exp(x))

# A line of scalar.txt: name | parameters | x, log density, log cdf, log survival
sink("scalar.txt")
rows <- function(name, params, xs, density, tail) for (x in xs) {
  tails <- c(tail(x, TRUE), tail(x, FALSE))
  tails[which.max(tails)] <- ln_rest(min(tails))
  cat(name, "|", text(params), "|", paste0(text(c(x, density(x), tails)), "\n"))
}
# The law of X, where to(X) has R's distribution `r` and ln_slope is the log of its derivative.
from_r <- function(name, params, xs, r, ..., to = identity, ln_slope = function(x) 0, rising = TRUE) {
  d <- get(paste0("d", r), mode = "function")
  p <- get(paste0("p", r), mode = "function")
  rows(name, params, xs, function(x) d(to(x), ..., log = TRUE) + ln_slope(x),
       function(x, lower) p(to(x), ..., lower.tail = lower == rising, log.p = TRUE))
}
from_masses <- function(name, params, xs, ks, ln_mass) {
  ln_mass <- ln_mass - ln_sum(ln_mass)
  rows(name, params, xs, function(x) ln_mass[ks == x], function(x, lower) ln_sum(ln_mass[(ks <= x) == lower]))
}
area <- function(f, lo, hi) log(integrate(f, lo, hi, rel.tol = 1e-12, abs.tol = 0)$value)

from_r("dbeta", c(2.5, 0.4), c(1e-50, 0.3, 0.9, 0.999), "beta", 2.5, 0.4)
from_r("dbeta", c(1e6, 1e6), c(0.49, 0.5, 0.5003), "beta", 1e6, 1e6)
from_r("dbeta", c(2e7, 5e7), c(0.2854, 0.2857143, 0.2858, 0.29), "beta", 2e7, 5e7)
from_r("dchisqr", 3, c(1e-30, 2, 3000), "chisq", 3)
from_r("dlogis", c(1, 2), c(-500, 0.3, 2, 30), "logis", 1, 0.5)
from_r("dexp", 3, c(1e-30, 0.2, 500), "exp", 3)
from_r("df", c(3, 7.5), c(1e-30, 0.7, 4, 1e30), "f", 3, 7.5)
from_r("dgamma", c(2.5, 3), c(1e-100, 0.5, 2, 900), "gamma", 2.5, 3)
from_r("dgamma", c(0.02, 0.001), c(1e-200, 1, 5000), "gamma", 0.02, 0.001)
from_r("dgamma", c(1e8, 1), c(9e7, 9.99e7, 1e8, 1.0003e8), "gamma", 1e8)
from_r("dgamma", c(2e7, 1), 2e7 + 5, "gamma", 2e7)
from_r("dlnorm", c(1, 4), c(1e-20, 2, 5, 1e9), "lnorm", 1, 0.5)
from_r("dnorm", c(1, 4), c(-300, 0.2, 1.3, 6, 25), "norm", 1, 0.5)
from_r("dunif", c(-1, 3), c(-0.99, 0.5, 2.9), "unif", -1, 3)
from_r("dweib", c(1.5, 8), c(1e-40, 0.2, 0.6, 50), "weibull", 1.5, 0.25)
for (df in c(0.7, 4, 1e9))
  from_r("dt", c(1, 4, df), c(if (df < 9) -1e200, -20, 0.7, 2), "t", df,
         to = function(x) 2 * (x - 1), ln_slope = function(x) log(2))
from_r("dgen.gamma", c(2, 3, 0.5), c(1e-30, 0.5, 4, 1e6), "gamma", 2,
       to = function(x) sqrt(3 * x), ln_slope = function(x) log(1.5 / sqrt(3 * x)))
from_r("dpar", c(3, 2), c(2.01, 3, 1e50), "exp", 3, to = function(x) log(x / 2), ln_slope = function(x) -log(x))
from_r("dscaled.gamma", c(2, 5), c(1e-20, 1.3, 1e20), "f", 1, 5,
       to = function(x) 0.25 / x, ln_slope = function(x) log(0.25 / x^2), rising = FALSE)
for (xi in c(-0.3, 0, 0.4)) {
  y <- function(x) if (xi == 0) (x - 1) / 2 else log1p(xi * (x - 1) / 2) / xi
  far <- if (xi < 0) 7.6 else 900
  from_r("dgpar", c(1, 2, xi), c(1.01, 3, far), "exp", to = y, ln_slope = function(x) -log(2) - xi * y(x))
  from_r("dgev", c(1, 2, xi), c(-3.5, 3, far), "exp", to = function(x) exp(-y(x)),
         ln_slope = function(x) -log(2) - (1 + xi) * y(x), rising = FALSE)
}
for (q in c(0.5, 1, 6)) {
  size <- function(x) abs(x - 1)^q
  rows(if (q == 1) "ddexp" else "dEP", if (q == 1) c(1, 1.5) else c(1, 3, q), c(-40, 0.6, 2),
       function(x) dgamma(size(x), 1 / q, 1.5, log = TRUE) + log(q / 2 * size(x) / abs(x - 1)),
       function(x, lower) if (lower != (x < 1)) 0 else pgamma(size(x), 1 / q, 1.5, lower = FALSE, log = TRUE) - log(2))
}
for (g in list(c(0.5, 2, 3), c(-2.2, 0.01, 0.5), c(0.1, 1, 1e-4))) {
  f <- function(x) (g[1] - 1) * log(x) - (g[2] * x + g[3] / x) / 2 -
    log(2 * besselK(sqrt(g[2] * g[3]), g[1])) - g[1] / 2 * log(g[3] / g[2])
  rows("dgig", g, c(0.02, 1, 200), f, function(x, lower)
    area(function(u) exp(f(exp(u)) + u), if (lower) -16 else log(x), if (lower) log(x) else 12))
}
# R's own non-central functions lose the far tails, so their definitions are summed and integrated.
for (delta in c(2.5, 600)) {
  j <- 0:4000
  w <- dpois(j, delta / 2, log = TRUE)
  rows("dnchisqr", c(3, delta), c(1e-9, 4, 610, 3000), function(x) ln_sum(w + dchisq(x, 3 + 2 * j, log = TRUE)),
       function(x, lower) ln_sum(w + pchisq(x, 3 + 2 * j, lower.tail = lower, log.p = TRUE)))
}
for (mu in c(0.5, 6)) {
  u <- seq(-30, 4, by = 1e-4)
  w <- dchisq(5 * exp(2 * u), 5, log = TRUE) + 2 * u + log(1e-3)
  rows("dnt", c(mu, 4, 5), c(-30, 0.2, 1.3, 7, 1e4), function(x) ln_sum(w + u + dnorm(x * exp(u), mu, 0.5, log = TRUE)),
       function(x, lower) ln_sum(w + pnorm(x * exp(u), mu, 0.5, lower.tail = lower, log.p = TRUE)))
}
from_r("dbern", 0.3, 0:1, "binom", 1, 0.3)
from_r("dbin", c(0.3, 12), c(0, 4, 11), "binom", 12, 0.3)
from_r("dbin", c(0.8, 55), c(3, 44, 50), "binom", 55, 0.8)
from_r("dbin", c(0.3, 1e6), c(299000, 300000, 310000), "binom", 1e6, 0.3)
from_r("dbin", c(2e-9, 1e9), c(0, 2, 40), "binom", 1e9, 2e-9)
from_r("dnegbin", c(0.3, 2.5), c(0, 5, 900), "nbinom", 2.5, 0.3)
from_r("dpois", 3.5, c(0, 3, 300), "pois", 3.5)
from_r("dpois", 11, c(1, 12), "pois", 11)
from_r("dpois", 1e6, c(99e4, 1e6, 1001000), "pois", 1e6)
from_r("dgeom0", 0.2, c(0, 3, 5000), "geom", 0.2)
from_r("dgeom", 0.2, c(1, 3, 5000), "geom", 0.2, to = function(x) x - 1)
from_masses("dhyper", c(300, 200, 250, 2.5), c(50, 170, 180, 249), 50:250,
            dhyper(50:250, 300, 200, 250, log = TRUE) + 50:250 * log(2.5))
from_masses("dbetabin", c(0.6, 30, 200), c(0, 5, 190), 0:200, lchoose(200, 0:200) + lbeta(0.6 + 0:200, 30 + 200:0))
sink()

# A line of jags.txt: name | log density | x | each parameter
sink("jags.txt")
from_jags <- function(name, ...) {
  values <- list(...)
  names(values) <- paste0("v", seq_along(values))
  model <- sprintf("model { r <- logdensity.%s(%s) }", substring(name, 2), toString(names(values)))
  r <- jags.samples(jags.model(textConnection(model), values, quiet = TRUE), "r", 1, progress.bar = "none")$r
  cat(paste0(paste(c(name, text(r[1]), sapply(values, text)), collapse = " | "), "\n"))
}
S <- matrix(c(2, 0.3, -0.5, 0.3, 1, 0.2, -0.5, 0.2, 1.5), 3)
X <- matrix(c(1, -0.2, 0.1, -0.2, 3, 0.6, 0.1, 0.6, 0.8), 3)
v <- c(0.5, 2, 1.5)
from_jags("ddexp", 0.3, 1, 1.5)
from_jags("dlogis", 0.3, 1, 2)
from_jags("dweib", 0.3, 1.5, 8)
from_jags("dpar", 3, 3, 2)
from_jags("dnchisqr", 4, 3, 2.5)
from_jags("dnt", 1.3, 0.5, 4, 5)
from_jags("dgen.gamma", 0.5, 2, 3, 0.5)
from_jags("dscaled.gamma", 1.3, 2, 5)
from_jags("dhyper", 4, 8, 5, 6, 2.5)
from_jags("dnegbin", 5, 0.3, 2.5)
from_jags("dbetabin", 5, 0.6, 3, 20)
from_jags("dcat", 2, v)
from_jags("dmulti", c(1, 0, 3), v, 4)
from_jags("ddirch", c(0.2, 0.5, 0.3), v)
for (name in c("dmnorm", "dmnorm.vcov")) from_jags(name, c(1, -1, 0), v, S)
from_jags("dmt", c(1, -1, 0), v, S, 9)
from_jags("dwish", X, S, 4.5)
for (x in list(X, S)) from_jags("dscaled.wishart", x, v, 3)
from_jags("dsample", c(1, 0, 1, 0), 1:4, 2)
from_jags("drw1", c(1, -3, 2, 0), 2, 1:4)
from_jags("dnormmix", 0.4, c(-1, 0, 3), v, 1:3)
from_jags("dmstate", 3, 2, 0.7, matrix(c(-1, 2, 0.1, 0.4, -2.5, 0.2, 0.6, 0.5, -0.3), 3))
for (name in c("dordered.logit", "dordered.probit")) for (y in c(1, 2, 4)) from_jags(name, y, 0.3, c(-1, 0, 2))
sink()
