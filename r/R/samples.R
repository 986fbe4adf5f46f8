# Drawing samples, and cutting them into the shapes that monitors ask for.

# The variable and elements of each monitor. As in rjags, one that fails is only a warning while another works.
find_monitors <- function(model, monitors) {
  if (!is.character(monitors) || length(monitors) == 0 || anyNA(monitors)) {
    fail("the variables to monitor must be given as a character vector")
  }
  answers <- lapply(monitors, function(monitor) .Call(rust_monitored, model$ptr(), as_utf8(monitor)))
  is_found <- vapply(answers, function(answer) length(answer$value) == 1, NA) & nzchar(trimws(monitors))
  if (!any(is_found)) {
    checked(answers[[1]])
    fail("each monitor must be one variable or slice, such as \"b\" or \"b[1:2,3]\"")
  }
  for (at in which(!is_found)) caution("Failed to set a monitor for ", monitors[at], "\n", answers[[at]]$error$message)
  structure(lapply(answers[is_found], function(answer) answer$value[[1]]), names = monitors[is_found])
}

# Runs the chains. The result has a matrix for each, the variables that fill its columns, and what `extra` asks for.
draw <- function(model, monitors, n.iter, thin, extra = "", progress.bar = getOption("jags.pb", "text"), ...) {
  thin <- as_count(thin, "thin")
  draws <- as_count(n.iter, "n.iter", least = thin, most = thin * .Machine$integer.max) %/% thin
  before <- model$iter()
  run <- run_chains(model, progress.bar, function(chains, tick) {
    .Call(rust_sample, chains, as_utf8(monitors), draws, thin, extra, tick)
  })
  run$warnings <- reworded(if (is.null(run$diagnostics)) run$warnings else run$diagnostics$warnings)
  for (warning in run$warnings) caution(warning)
  run$chains <- lapply(run$chains, matrix, nrow = draws)
  run$iterations <- c(start = before + thin, end = before + draws * thin, thin = thin)
  run
}

element_names <- function(name, dims, elements = seq_len(prod(dims))) {
  if (prod(dims) == 1) {
    return(name)
  }
  indexed_names(name, asplit(arrayInd(elements, dims), 2))
}

# `indices` has a vector for each axis.
indexed_names <- function(name, indices) {
  paste0(name, "[", do.call(paste, c(unname(lapply(indices, as.integer)), sep = ",")), "]")
}

# A monitor's extents, and the name and column of each of its cells. The column is NA where the model has a hole.
locate <- function(variable, monitor, run) {
  dims <- if (length(variable$dims) > 0) variable$dims else 1
  cells <- array(seq_len(prod(dims)), dims)
  if (trimws(monitor) != variable$name) {
    spans <- lapply(asplit(arrayInd(variable$elements, dims), 2), function(index) min(index):max(index))
    cells <- as.array(do.call(`[`, c(list(cells), spans)))
  }
  at <- match(variable$name, vapply(run$variables, `[[`, "", "name"))
  before <- sum(lengths(lapply(run$variables[seq_len(at - 1)], `[[`, "elements")))
  columns <- before + match(cells, run$variables[[at]]$elements)
  list(dims = dim(cells), names = element_names(variable$name, dims, c(cells)), columns = columns)
}

as_chains <- function(run, columns, names) {
  mcmc.list(lapply(run$chains, function(table) {
    table <- table[, columns, drop = FALSE]
    colnames(table) <- names
    mcmc(table, start = run$iterations[["start"]], thin = run$iterations[["thin"]])
  }))
}

coda.samples <- function(model, variable.names = NULL, n.iter, thin = 1, na.rm = TRUE, ...) {
  check_model(model)
  monitors <- by_name(find_monitors(model, unique(variable.names)))
  run <- draw(model, names(monitors), n.iter, thin, ...)
  places <- unname(Map(locate, monitors, names(monitors), list(run)))
  columns <- unlist(lapply(places, `[[`, "columns"))
  is_kept <- !(na.rm & is.na(columns))
  as_chains(run, columns[is_kept], unlist(lapply(places, `[[`, "names"))[is_kept])
}

# The values and extents of a monitor on a variable.
variable_monitor <- function(run, place, type) {
  of_chain <- switch(type, trace = t, mean = colMeans, variance = function(table) apply(table, 2, var))
  values <- lapply(run$chains, function(table) of_chain(table[, place$columns, drop = FALSE]))
  dims <- c(place$dims, iteration = if (type == "trace") nrow(run$chains[[1]]), chain = length(run$chains))
  structure(unlist(values), dim = dims)
}

# The same for a monitor of the `dic` module, which pools the chains.
pooled_monitor <- function(deviances, name, type) {
  if (type == "mean") {
    return(array(deviances[[name]]))
  }
  structure(deviances$trace, dim = c(1, iteration = length(deviances$trace)))
}

jags.samples <- function(model, variable.names, n.iter, thin = 1, type = "trace", force.list = FALSE, ...) {
  check_model(model)
  if (!all(type %in% c("trace", "mean", "variance")) || !length(type) %in% c(1, length(variable.names))) {
    fail("`type` must be \"trace\", \"mean\" or \"variance\": one for all the variables, or one for each")
  }
  type <- rep_len(type, length(variable.names))
  is_pooled <- paste(variable.names, type) %in% c("deviance mean", "pD mean", "popt mean", "WAIC mean", "pD trace") &
    !variable.names %in% overview_of(model)$variables
  if (any(variable.names[is_pooled] %in% c("pD", "popt"))) check_several_chains(model)
  monitors <- find_monitors(model, unique(c(variable.names[!is_pooled], if (any(is_pooled)) "deviance")))
  run <- draw(model, names(monitors), n.iter, thin, extra = if (any(is_pooled)) "deviances" else "", ...)
  is_kept <- (is_pooled | variable.names %in% names(monitors)) & !duplicated(paste(variable.names, type))
  arrays <- Map(function(name, type, is_pooled) {
    values <- if (is_pooled) {
      pooled_monitor(run$deviances, name, type)
    } else {
      variable_monitor(run, locate(monitors[[name]], name, run), type)
    }
    structure(values, class = "mcarray", varname = name, type = type, iterations = run$iterations)
  }, variable.names[is_kept], type[is_kept], is_pooled[is_kept])
  by_type <- lapply(split(arrays, factor(type[is_kept], unique(type[is_kept]))), by_name)
  if (length(by_type) == 1 && !force.list) by_type[[1]] else by_type
}
