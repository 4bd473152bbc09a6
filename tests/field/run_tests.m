% run_tests.m PACKAGE PATTERN: runs the tests that an Octave Forge package ships, in the files that match the pattern.
% When COUNTS names a file, Octave's own profiler counts the calls of native functions into it.
[package, pattern] = argv(){:};
counts = getenv("COUNTS");
if !isempty(counts)
  profile on;
end
pkg("load", package);
info = pkg("list", package){1};
files = glob({[info.dir "/*.m"], [info.dir "/*/*.m"], [info.dir "/*-tst"], [info.archprefix "/*/*-tst"]});

results = fopen(getenv("RESULTS"), "w");
for file = files'
  [~, name] = fileparts(file{1});
  if !isempty(regexp(name, pattern, "once"))
    cellfun(@(generator) feval(generator, "state", 1), {"rand", "randn", "rande", "randg", "randp"});
    [passed, tried] = test(file{1}, "quiet", stdout);
    fprintf(results, "%s: %d of %d passed\n", name, passed, tried);
  end
end
fclose(results);

if !isempty(counts)
  profile off;
  table = profile("info").FunctionTable;
  table = table(cellfun(@(name) exist(name) == 3, {table.FunctionName}));
  file = fopen(counts, "w");
  arrayfun(@(row) fprintf(file, "%s\t%s\t%d\n", which(row.FunctionName), row.FunctionName, row.NumCalls), table);
  fclose(file);
end
