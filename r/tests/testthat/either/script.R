# Rscript script.R PACKAGE OUT runs the ten models under rjags or under polya, and saves what it gets.

arguments <- commandArgs(trailingOnly = TRUE)
library(arguments[1], character.only = TRUE)
source("models.R")
load.module("dic", quiet = TRUE)

seeded <- function(inits) {
  lapply(1:3, function(chain) {
    values <- if (!is.function(inits)) inits else if (is.null(formals(inits))) inits() else inits(chain)
    c(values, list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = chain))
  })
}

# Short runs, whose scatter gives the Monte Carlo error of their mean.
penalised <- function(type, model) replicate(20, dic.samples(model, 150, type = type), simplify = FALSE)

results <- lapply(models, function(case) {
  model <- jags.model(textConnection(case$text), case$data, seeded(case$inits), n.chains = 3, quiet = TRUE)
  update(model, 500)
  path <- tempfile()
  saveRDS(model, path)
  model <- readRDS(path)
  capture.output(model$recompile())
  list(
    draws = coda.samples(model, case$monitors, n.iter = 4001, thin = 2),
    traces = jags.samples(model, case$monitors, n.iter = 10, thin = 2),
    means = jags.samples(model, case$monitors, n.iter = 10, type = "mean", force.list = TRUE),
    dic = lapply(case$penalties, penalised, model),
    data = model$data()[names(case$data)],
    samplers = list.samplers(model)
  )
})
saveRDS(results, arguments[2])
