\name{dic.samples}
\alias{dic.samples}
\alias{diffdic}
\title{Penalised deviance}
\description{
  The mean deviance of each observed node given its parents, and a penalty that is estimated by comparing chains.
}
\usage{
dic.samples(model, n.iter, thin = 1, type = "pD", ...)

diffdic(dic1, dic2)
}
\arguments{
  \item{model}{A model with two chains or more.}
  \item{n.iter}{The number of iterations.}
  \item{thin}{Iterations for each draw that is used.}
  \item{type}{\code{"pD"} for DIC, or \code{"popt"} for the penalised expected deviance.}
  \item{dic1, dic2}{Results of \code{dic.samples} for the same observations. \code{dic1 - dic2} does the same.}
  \item{...}{\code{progress.bar}.}
}
\value{
  \code{dic.samples} gives a list of \code{deviance}, \code{penalty} and \code{type}. \code{diffdic} gives the
  difference at each node, which prints as its sum and standard error.
}
\references{Plummer, M. (2008). Penalized loss functions for Bayesian model comparison. \emph{Biostatistics}.}
\examples{
model <- jags.model(
  "model { for (i in 1:4) { y[i] ~ dnorm(mu, 1) }  mu ~ dnorm(0, 0.01) }",
  list(y = c(0.5, 1.5, 2, 4)), n.chains = 2
)
dic.samples(model, 1000)
}
