#compdef mextop

local -a findings=(nothing-watched no-debug-info unoptimized stale-build tiny-calls host-copies callbacks worker-spin
    oversubscribed tiny-regions fork-hang lock-contention page-faults gc-pressure argument-copy grows-by-copy
    narrow-vectors interpreted-loop imbalance reference-blas leak crash memory-error input-modified api-off-thread
    gpu-context-reset gpu-alloc-per-call gpu-transfer-bound gpu-launch-bound
    gpu-outlives-call gpu-error-ignored gpu-leak)
local -a writing=(
    '*'{-o+,--output=}'[write a file, in the format that its name ends in]:file:_files'
    '--format=[the format of every output]:format:(mextop text json html callgrind pprof folded speedscope trace)'
)
local -a reporting=(
    {-q,--quiet}'[no text report]'
    "*--fail-on=[exit 124 if that finding is made]:finding:($findings)"
)
local -a showing=(
    '*--own=[these sources or modules are yours]:pattern:_files'
    '*--library=[these are not yours]:pattern:_files'
    '--unfold[list the functions inside libraries too]'
)
local -a attaching=({-p+,--pid=}'[attach to a process]:process:_pids')
local sources='*--source-dir=[where else to look for source]:folder:_directories'
local recording=':recording:_files -g "*.mextop"'
local -i dashes=${words[(i)--]}

if ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
fi
case $CURRENT:$words[2] in
(<3->:view) _arguments $showing $sources ':command:' "*$recording" ;;
(<3->:report) _arguments $writing $reporting $showing $sources ':command:' "*$recording" ;;
(<3->:diff) _arguments $writing $showing ':command:' $recording $recording ;;
(<3->:explain) _arguments $sources ':command:' ':crash dump:_files' ;;
(<3->:doctor) _arguments $attaching ':command:' ;;
(<3->:allow) compadd -- -- ;;
(*)
    _arguments $attaching $writing $reporting $showing $sources \
        {-b,--batch}'[no live view]' \
        '--job=[record one task of a cluster job there]:folder:_directories' \
        {-F+,--rate=}'[samples a second]:rate:' \
        {-d+,--duration=}'[then stop profiling]:seconds:' \
        '*'{-m+,--module=}'[watch only these modules]:pattern:_files' \
        '*'{-e+,--entry=}'[also count this function]:symbol:' \
        "--all[profile the host's own code too]" \
        '--probes=[how calls are counted]:kind:(auto trap off)' \
        '--heap[track allocations, and look for leaks]' \
        "--check[look for memory errors too, and misuse of the host's API]" \
        '--callers[record argument sizes, and in MATLAB script lines]' \
        '--gpu=[trace CUDA]:when:(auto on off)' \
        '--cupti=[the libcupti to trace with]:library:_files' \
        {-h,--help}'[print the usage]' {-V,--version}'[print the version]' \
        '::command:(view report diff explain doctor allow)'
    ;;
esac
