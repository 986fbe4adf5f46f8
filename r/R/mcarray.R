# Arrays whose last extents are the iterations and the chains.

is_sampling_axis <- function(x) {
  axes <- names(dim(x))
  if (is.null(axes)) logical(length(dim(x))) else axes %in% c("iteration", "chain")
}

summary.mcarray <- function(object, FUN, ...) { # nolint: object_name_linter.
  is_dropped <- is_sampling_axis(object)
  stat <- if (any(is_dropped)) {
    apply(array(object, unname(dim(object))), which(!is_dropped), FUN, ...)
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

# The names of the cells of a whole variable, or of a slice such as `b[2:3,1]`.
cell_names <- function(monitor, dims) {
  parts <- strsplit(gsub(" ", "", monitor), "[][,]")[[1]]
  if (length(parts) == 1 || !all(grepl("^[0-9]+(:[0-9]+)?$", parts[-1]))) {
    return(element_names(monitor, dims))
  }
  spans <- lapply(strsplit(parts[-1], ":"), function(ends) seq(as.integer(ends[1]), as.integer(ends[length(ends)])))
  if (prod(lengths(spans)) == prod(dims)) indexed_names(parts[1], expand.grid(spans)) else element_names(monitor, dims)
}

as.mcmc.list.mcarray <- function(x, ...) {
  dims <- dim(x)
  if (!"iteration" %in% names(dims)) fail("only a trace monitor has draws")
  columns <- cell_names(attr(x, "varname"), dims[!is_sampling_axis(x)])
  size <- length(columns) * dims[["iteration"]]
  mcmc.list(lapply(seq_len(length(x) / size), function(chain) {
    values <- x[(chain - 1) * size + seq_len(size)]
    mcmc(matrix(values, dims[["iteration"]], byrow = TRUE, dimnames = list(NULL, columns)))
  }))
}
