# This keeps three large packages busy for the given number of seconds, so that nearly every sample has a new stack.
suppressMessages({
    library(data.table)
    library(Matrix)
    library(dplyr)
})
setDTthreads(1)
end <- Sys.time() + as.numeric(commandArgs(TRUE))
while (Sys.time() < end) {
    table <- data.table(group = sample(1e3, 2e5, TRUE), x = runif(2e5))
    summary <- table[, .(mean = mean(x), low = quantile(x, 0.3)), by = group]
    setkey(table, group)
    joined <- table[summary, on = "group"]
    sparse <- rsparsematrix(1000, 1000, 0.005)
    solution <- solve(crossprod(sparse) + Diagonal(1000), runif(1000))
    spreads <- as.data.frame(table) %>% group_by(group) %>% summarise(variance = var(x))
}
