# run_examples.R PACKAGE PATTERN: runs the examples of the package's help pages whose names match the pattern.
# When COUNTS names a file, the calls of native routines are counted into it.
package <- commandArgs(TRUE)[1]
pattern <- commandArgs(TRUE)[2]
counts <- new.env()

# R's trace() refuses primitives, so they are wrapped here. Byte code would bypass the wrappers, and must be off.
count_calls_of <- function(interface) {
    primitive <- get(interface, baseenv())
    unlockBinding(interface, baseenv())
    assign(interface, envir = baseenv(), function(.NAME, ...) {
        arguments <- list(...) # An error in an argument means that there is no call.
        routine <- if (is.character(.NAME)) getNativeSymbolInfo(.NAME, c(arguments[["PACKAGE"]], "")[1]) else .NAME
        if (is.list(routine)) {
            row <- paste(routine$dll[["path"]], routine$name, sep = "\t")
            counts[[row]] <- sum(counts[[row]], 1)
        }
        primitive(.NAME, ...)
    })
}
if (nzchar(Sys.getenv("COUNTS")))
    for (interface in c(".Call", ".External", ".C", ".Fortran")) count_calls_of(interface)

# Examples print what these return, which would differ on each run.
Sys.time <- function() as.POSIXct("2020-02-02", tz = "UTC")
proc.time <- function() structure(c(user.self = 1, sys.self = 1, elapsed = 1, user.child = 0, sys.child = 0),
                                  class = "proc_time")
system.time <- function(expr, ...) { expr; proc.time() }

library(package, character.only = TRUE)
aliases <- readRDS(system.file("help", "aliases.rds", package = package))
pages <- aliases[!duplicated(aliases) & grepl(pattern, aliases, perl = TRUE)]
pdf(NULL)
sink(Sys.getenv("RESULTS"))
for (topic in names(pages)) {
    cat("Example:", topic, "\n")
    set.seed(1)
    tryCatch(example(topic, package, character.only = TRUE, local = new.env(), ask = FALSE),
             error = function(error) cat("Error:", conditionMessage(error), "\n"))
}
sink()

if (nzchar(Sys.getenv("COUNTS"))) {
    writeLines(sprintf("%s\t%.0f", names(counts), unlist(mget(names(counts), counts))), Sys.getenv("COUNTS"))
}
