# JAGS's modules and factories. polya has every module built in, so these only keep scripts working.

built_in_modules <- c("basemod", "bugs", "dic", "glm", "lecuyer", "mix", "msm")

modules <- list2env(list(loaded = c("basemod", "bugs")))

load.module <- function(name, path, quiet = FALSE) {
  if (!is_text(name) || !name %in% built_in_modules) {
    fail("polya cannot load compiled JAGS modules; it has these built in: ", quoted(built_in_modules))
  }
  modules$loaded <- union(modules$loaded, name)
  invisible(NULL)
}

unload.module <- function(name, quiet = FALSE) {
  modules$loaded <- setdiff(modules$loaded, name)
  invisible(NULL)
}

list.modules <- function() modules$loaded

list.factories <- function(type) {
  match.arg(type, c("sampler", "monitor", "rng"))
  data.frame(factory = character(), status = logical())
}

set.factory <- function(name, type, state) {
  match.arg(type, c("sampler", "monitor", "rng"))
  invisible(NULL)
}

parallel.seeds <- function(factory, nchain) {
  lapply(seq_len(as_count(nchain, "nchain", most = 10000)), function(chain) {
    list(.RNG.name = "base::Mersenne-Twister", .RNG.state = sample.int(.Machine$integer.max, 2))
  })
}

jags.version <- function() package_version("4.3.1")
