library(testthat)
library(polya)

test_check("polya")
