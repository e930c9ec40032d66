# Times one task of batch_depth.py in ddalpha. Prints CPU seconds, then the depths.
suppressMessages(library(ddalpha))
arguments <- commandArgs(trailingOnly = TRUE)
points <- as.matrix(read.table(arguments[2]))
data <- as.matrix(read.table(arguments[3]))
run <- switch(arguments[1],
  random = function() depth.projection(points, data, method = "random", num.directions = 1000),
  halfspace = function() depth.halfspace(points, data, exact = TRUE),
  zonoid = function() depth.zonoid(points, data)
)
times <- c()
while (length(times) < 7 && sum(times) < 3) {
  times <- c(times, sum(system.time(depths <- run())[1:2]))
}
cat(sprintf("%.17g", c(min(times), depths)))
