# Arrays whose last extents are the iterations and the chains.

is_sampling_axis <- function(x) {
  axes <- names(dim(x))
  if (is.null(axes)) logical(length(dim(x))) else axes %in% c("iteration", "chain")
}

summary.mcarray <- function(object, FUN, ...) { # nolint: object_name_linter.
  is_dropped <- is_sampling_axis(object)
  stat <- if (any(is_dropped)) {
    apply(unclass(object), which(!is_dropped), FUN, ...)
  } else {
    c(unclass(object))
  }
  structure(list(stat = stat, drop.dims = dim(object)[is_dropped]), class = "summary.mcarray")
}

print.summary.mcarray <- function(x, ...) {
  cat("mcarray:\n")
  print(x$stat, ...)
  if (length(x$drop.dims) > 0) {
    cat("\nMarginalizing over:", paste0(names(x$drop.dims), "(", x$drop.dims, ")", collapse = ","), "\n")
  }
  invisible(x)
}

print.mcarray <- function(x, ...) {
  print(summary(x, mean), ...)
  invisible(x)
}

as.mcmc.list.mcarray <- function(x, ...) {
  dims <- dim(x)
  if (!"iteration" %in% names(dims)) fail("only a trace monitor has draws")
  columns <- element_names(attr(x, "varname"), dims[!is_sampling_axis(x)])
  size <- length(columns) * dims[["iteration"]]
  mcmc.list(lapply(seq_len(length(x) / size), function(chain) {
    mcmc(matrix(x[(chain - 1) * size + seq_len(size)], dims[["iteration"]], byrow = TRUE, dimnames = list(NULL, columns)))
  }))
}
