\name{read.data}
\alias{read.data}
\alias{read.jagsdata}
\alias{read.bugsdata}
\title{Read data or initial values from a file}
\description{
  Reads an R dump, a WinBUGS list or table, JSON, CSV or TSV. The file is parsed, and never run as R code.
}
\usage{
read.data(file, format = c("jags", "bugs"))

read.jagsdata(file)

read.bugsdata(file)
}
\arguments{
  \item{file}{A path or a connection.}
  \item{format}{Not used: the format is told from the file.}
}
\value{A named list of vectors and arrays. Text becomes a factor.}
\examples{
read.bugsdata(textConnection(
  "list(N = 2, y = structure(.Data = c(1, 2, 3, 4), .Dim = c(2, 2)))"
))
}
