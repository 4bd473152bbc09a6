# shellcheck shell=bash
# This file lets bash complete mextop's commands and options.

_mextop_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]#=}")
}

_mextop() {
    local i before=${COMP_WORDS[COMP_CWORD - 1]} options
    COMPREPLY=()
    for ((i = 1; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        elif ((COMP_CWORD == i + 1)); then
            _mextop_offer -c
        else
            _mextop_offer -f
        fi
        return
    done
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
    case $before in
    -p | --pid) _mextop_offer -W "$(pgrep -u "$UID" -x 'MATLAB|R|rsession|octave(-cli|-gui)?|i?python[0-9.]*')" ;;
    -o | --output | --cupti | -m | --module | --own | --library) _mextop_offer -f ;;
    --source-dir | --job) _mextop_offer -d ;;
    --format) _mextop_offer -W 'mextop text json html callgrind pprof folded speedscope trace' ;;
    --probes) _mextop_offer -W 'auto trap off' ;;
    --gpu) _mextop_offer -W 'auto on off' ;;
    --fail-on) _mextop_offer -W 'nothing-watched no-debug-info unoptimized stale-build tiny-calls host-copies callbacks worker-spin
        oversubscribed tiny-regions fork-hang lock-contention page-faults gc-pressure argument-copy grows-by-copy
        narrow-vectors interpreted-loop imbalance reference-blas leak crash memory-error input-modified api-off-thread
        gpu-context-reset gpu-alloc-per-call gpu-transfer-bound gpu-launch-bound
        gpu-outlives-call gpu-error-ignored gpu-leak' ;;
    -F | --rate | -d | --duration | -e | --entry) ;;
    *)
        case ${COMP_WORDS[1]} in
        view) options='--source-dir --own --library --unfold' ;;
        report) options='--output --format --quiet --source-dir --own --library --unfold --fail-on' ;;
        diff) options='--output --format --own --library --unfold' ;;
        explain) options='--source-dir' ;;
        doctor) options='--pid' ;;
        allow) options='--' ;;
        *) options='-- --pid --batch --output --format --job --quiet --rate --duration --module --entry --all --probes
            --heap --check --callers --gpu --cupti --source-dir --own --library --unfold --fail-on --help --version' ;;
        esac
        if ((COMP_CWORD == 1)); then
            _mextop_offer -W "view report diff explain doctor allow $options"
        elif [[ ${COMP_WORDS[1]} =~ ^(view|report|diff)$ && ${COMP_WORDS[COMP_CWORD]} != -* ]]; then
            _mextop_offer -o plusdirs -f -X '!*.mextop'
        elif [[ ${COMP_WORDS[1]} == explain && ${COMP_WORDS[COMP_CWORD]} != -* ]]; then
            _mextop_offer -f
        else
            _mextop_offer -W "$options"
        fi
        ;;
    esac
}

complete -o filenames -F _mextop mextop
