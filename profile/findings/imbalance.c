#include "profile/findings/imbalance.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"

#include <stdlib.h>

/* Equal ranks differ by this much in their start-up alone. */
#define LEAST_AT_STAKE (100 * MILLISECOND)
#define LEAST_SHARE 0.15

struct load {
    const struct rank_row *rank;
    uint64_t ns;
};

/* A wave is a set of ranks that ran side by side. */
struct wave {
    struct load *loads;
    size_t count;
    uint64_t most_ns,
        even_ns; /* The slowest worked for the first, and an even share would take the second. */
};

static int compare_starts(const void *a, const void *b)
{
    const struct load *left = a, *right = b;
    int order = left->rank->kind == RANK_OF_STEP ? 0 : COMPARE(left->rank->first, right->rank->first);
    return order ?: COMPARE(left->rank, right->rank);
}

/* The loads are in the order of their starts. */
static size_t most_at_once(const struct load *loads, size_t count)
{
    AUTO_FREE uint64_t *ends = memory_resize(NULL, count * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[i] = loads[i].rank->last;
    memory_sort_numbers(ends, count);
    size_t most = 1;
    for (size_t begun = 0, ended = 0; begun < count; begun++) {
        while (ended < begun && ends[ended] <= loads[begun].rank->first)
            ended++;
        most = MAX(most, begun + 1 - ended);
    }
    return most;
}

/* Workers that take turns share the work among the places that there are for them, and no faster than the
 * CPUs allow. */
static struct wave wave_of(const struct subject *subject, struct load *loads, size_t count)
{
    struct wave wave = {loads, count, 0, 0};
    enum rank_kind kind = loads->rank->kind;
    uint64_t all_ns = 0, cpu_ns = 0;
    for (const struct load *load = loads; load < loads + count; load++) {
        wave.most_ns = MAX(wave.most_ns, load->ns);
        all_ns += load->ns;
        cpu_ns += load->rank->cpu_ns;
    }
    wave.even_ns = all_ns / (kind == RANK_OF_STEP ? count : most_at_once(loads, count));
    if (kind == RANK_OF_WORKER && subject->model->allowed_cpus)
        wave.even_ns = MAX(wave.even_ns, cpu_ns / subject->model->allowed_cpus);
    return wave;
}

static uint64_t stake_of(struct wave wave)
{
    return clock_between(wave.even_ns, wave.most_ns);
}

struct imbalance {
    struct wave worst;
    uint64_t at_stake_ns, lasted_ns; /* These sum all the waves. */
    size_t wave_count;
};

/* The ranks of one step are one wave, whatever the machines' clocks say. */
static bool joins_wave(const struct rank_row *rank, const struct rank_row *first, uint64_t last)
{
    return rank->kind == RANK_OF_STEP ? rank->job == first->job && rank->array_task == first->array_task
                                      : rank->first < last;
}

static struct imbalance measure(const struct subject *subject, struct load *loads, size_t count)
{
    struct imbalance found = {0};
    memory_sort(loads, count, sizeof *loads, compare_starts);
    for (size_t first = 0, end; first < count; first = end) {
        uint64_t last = loads[first].rank->last;
        for (end = first + 1; end < count && joins_wave(loads[end].rank, loads[first].rank, last); end++)
            last = MAX(last, loads[end].rank->last);
        struct wave wave = wave_of(subject, loads + first, end - first);
        found.worst = stake_of(wave) > stake_of(found.worst) ? wave : found.worst;
        found.at_stake_ns += stake_of(wave);
        found.lasted_ns += wave.most_ns;
        found.wave_count += wave.count > 1;
    }
    return found;
}

/* A rank that failed early, or whose recording lags, has less work only for that reason. */
static uint64_t doubt_from_short_recordings(const struct ranks *ranks)
{
    uint64_t longest = 0, shortest = UINT64_MAX;
    FOR_EACH_PEER (rank, ranks) {
        longest = MAX(longest, rank->wall_ns);
        shortest = rank->wall_ns && rank->state != TASK_DONE ? MIN(shortest, rank->wall_ns) : shortest;
    }
    return clock_between(shortest, longest);
}

static void cells_by_entry(struct cell_rows *rows, const struct subject *subject)
{
    const struct profile *profile = subject->profile;
    const struct period *period = profile->ranks.period;
    cell_rows_init(rows, period->cell_count, profile->entry_count);
    for (uint32_t i = 0; i < profile->entry_count; i++) {
        const struct entry_leaves *all = &subject->by_entry[i];
        uint32_t list = cell_rows_add_single(rows, i);
        for (size_t j = 0; j < all->count; j++)
            rows->list_of_cell[all->leaves[j]->cell - period->cells] = list;
    }
}

/* A script's line comes before a native one. */
static void cells_by_line(struct cell_rows *rows, const struct subject *subject)
{
    const struct script_profile *script = &subject->profile->script;
    const struct period *period = subject->profile->ranks.period;
    cell_rows_init(rows, period->cell_count, subject->model->frames.places.count);
    AUTO_FREE uint32_t *list_of_place = memory_zeroed(rows->row_count * sizeof *list_of_place);
    for (uint32_t place = 0; place < rows->row_count; place++)
        list_of_place[place] = cell_rows_add_single(rows, place);
    for (size_t i = 0; i < subject->profile->leaf_count; i++) {
        const struct leaf *leaf = &subject->profile->leaves[i];
        uint32_t place = real_frame(subject, leaf)->charged;
        rows->list_of_cell[leaf->cell - period->cells] = place == NONE ? 0 : list_of_place[place];
    }
    for (const struct script_leaf *leaf = script->leaves; leaf < script->leaves + script->leaf_count;
         leaf++) {
        uint32_t place = script_line_to_charge(subject->model, leaf->script_frame, true);
        if (place != NONE)
            rows->list_of_cell[leaf->cell - period->cells] = list_of_place[place];
    }
}

/* Ranks that meet between two phases lose time even if each is the slow one in turn. No more is lost than
 * they wait. Returns the row of the most uneven entry, and its stake. */
static uint32_t most_uneven_entry(const struct ranks *ranks, const struct cell_rows *by_entry,
                                  uint64_t *at_stake_ns)
{
    uint64_t waited_ns = 0;
    FOR_EACH_PEER (rank, ranks)
        waited_ns += rank->mpi_ns / ranks->peer_count;
    AUTO_FREE struct spread *spreads = waited_ns ? spreads_of_cells(ranks, by_entry, MEASURE_WORK) : NULL;
    uint32_t worst = NONE;
    *at_stake_ns = 0;
    for (uint32_t i = 0; spreads && i < by_entry->row_count; i++) {
        uint64_t ns = clock_between(spreads[i].mean_ns, spreads[i].max_ns);
        worst = ns > *at_stake_ns ? i : worst;
        *at_stake_ns = MAX(*at_stake_ns, ns);
    }
    *at_stake_ns = MIN(*at_stake_ns, waited_ns);
    return worst;
}

static void narrow_to_entry(const struct ranks *ranks, const struct cell_rows *by_entry, uint32_t entry,
                            struct load *loads, size_t count)
{
    AUTO_FREE double *sums = memory_zeroed(by_entry->row_count * sizeof *sums);
    for (struct load *load = loads; load < loads + count; load++) {
        sums[entry] = 0;
        spread_add_rank(ranks, load->rank, by_entry, MEASURE_WORK, sums);
        load->ns = whole_ns(sums[entry]);
    }
}

static bool is_slow(struct wave wave, const struct load *load)
{
    return load->ns > wave.even_ns + stake_of(wave) / 2;
}

/* Returns the row that has at least half of what the slow ranks work more than the others, or NONE. */
static uint32_t row_with_extra_work(const struct ranks *ranks, struct wave wave, const struct cell_rows *rows)
{
    size_t count = rows->row_count;
    AUTO_FREE double *sums = memory_zeroed(2 * count * sizeof *sums);
    double members[2] = {0}, work[2] = {0};
    for (const struct load *load = wave.loads; load < wave.loads + wave.count; load++) {
        bool slow = is_slow(wave, load);
        spread_add_rank(ranks, load->rank, rows, MEASURE_WORK, sums + slow * count);
        members[slow]++;
        work[slow] += (double)load->ns;
    }
    uint32_t best = NONE;
    double most = (work[true] / MAX(members[true], 1) - work[false] / MAX(members[false], 1)) / 2;
    for (uint32_t i = 0; i < count; i++) {
        double extra = sums[count + i] / MAX(members[true], 1) - sums[i] / MAX(members[false], 1);
        best = extra > most ? i : best;
        most = MAX(most, extra);
    }
    return best;
}

/* Reads like "ranks 2-3 (on node7) work for up to". The caller frees it. */
static char *name_slow_ranks(struct wave wave)
{
    AUTO_FREE int32_t *numbers = NULL;
    size_t count = 0;
    const char *machine = NULL;
    enum rank_kind kind = wave.loads->rank->kind;
    bool is_one_machine = true, are_all_on_it = true;
    for (const struct load *load = wave.loads; load < wave.loads + wave.count; load++) {
        const struct rank_row *rank = load->rank;
        are_all_on_it &= rank->machine == wave.loads->rank->machine;
        if (!is_slow(wave, load))
            continue;
        *APPEND(numbers, count) = kind == RANK_OF_STEP    ? rank->rank
                                  : kind == RANK_OF_ARRAY ? rank->array_task
                                                          : rank->real_pid;
        machine = machine ?: rank->machine;
        is_one_machine &= rank->machine == machine;
    }
    AUTO_FREE char *ranges = text_number_ranges(numbers, count);
    int32_t task = kind == RANK_OF_STEP ? wave.loads->rank->array_task : NO_RANK;
    AUTO_FREE char *list = task == NO_RANK ? text_copy(ranges) : text_format("%s of task %d", ranges, task);
    AUTO_FREE char *where =
        is_one_machine && !are_all_on_it ? text_format(" (on %s)", machine) : text_copy("");
    return text_format("%s%s%s %s%s %s", rank_noun(kind), count == 1 ? "" : "s",
                       kind >= RANK_OF_TASK ? " with pid" : "", list, where,
                       count == 1 ? "works for" : "work for up to");
}

/* More calls mean more pieces of work. With as many, the pieces are larger, or the machine is slower. */
static char *compare_calls(const struct subject *subject, struct wave wave, const struct entry_row *entry)
{
    double calls[2] = {0}, members[2] = {0};
    for (const struct load *load = wave.loads; load < wave.loads + wave.count; load++) {
        const struct rank_row *rank = load->rank;
        calls[is_slow(wave, load)] +=
            (double)model_entry_share(subject->model, entry->entry.id, rank->pids, rank->pid_count).calls;
        members[is_slow(wave, load)]++;
    }
    double slow = calls[true] / MAX(members[true], 1), others = calls[false] / MAX(members[false], 1);
    if (slow <= 0 || !members[false])
        return text_copy("");
    return slow > 1.1 * others ? text_format(", with %.0f call%s against the others' %.0f", slow,
                                             slow < 1.5 ? "" : "s", others)
                               : text_copy(", whose calls take longer there");
}

static char *describe_extra_work(const struct subject *subject, struct wave wave,
                                 const struct entry_row *entry)
{
    CLEANUP(cell_rows_done) struct cell_rows by_line;
    cells_by_line(&by_line, subject);
    uint32_t place = row_with_extra_work(&subject->profile->ranks, wave, &by_line);
    if (!entry)
        return place == NONE ? text_copy("") : text_format(" The extra time is%s.", at_line(subject, place));
    AUTO_FREE char *calls = compare_calls(subject, wave, entry);
    return text_format(" The extra time is in %s%s%s.", entry->label, at_line(subject, place), calls);
}

static char *describe_waiting(struct wave wave)
{
    double waited_ns = 0, others = 0;
    for (const struct load *load = wave.loads; load < wave.loads + wave.count; load++) {
        waited_ns += is_slow(wave, load) ? 0 : (double)load->rank->mpi_ns;
        others += !is_slow(wave, load);
    }
    return waited_ns > others * (double)stake_of(wave) / 2
               ? text_format(others > 1 ? " The others wait in MPI for %.2f s each."
                                        : " The other waits in MPI for %.2f s.",
                             waited_ns / others / SECOND)
               : text_copy("");
}

static void add_imbalance(const struct subject *subject, struct imbalance found,
                          const struct entry_row *entry, bool is_of_entry)
{
    struct wave wave = found.worst;
    enum rank_kind kind = wave.loads->rank->kind;
    AUTO_FREE char *who = name_slow_ranks(wave), *extra = describe_extra_work(subject, wave, entry),
                   *waiting = describe_waiting(wave);
    AUTO_FREE char *when = found.wave_count > 1 ? text_format(" in the worst of %zu %s", found.wave_count,
                                                              kind == RANK_OF_STEP ? "runs" : "rounds")
                                                : text_copy(is_of_entry ? " in one phase" : "");
    add_finding(subject, entry ? entry->entry.name : NULL, found.at_stake_ns,
                text_format("The work is uneven: %s %.2f s%s, where an even share among %zu is %.2f s.%s%s "
                            "Share the work out by its cost, or hand out smaller pieces as each %s "
                            "becomes free.",
                            who, clock_seconds(wave.most_ns), when, wave.count, clock_seconds(wave.even_ns),
                            extra, waiting, rank_noun(kind)))
        ->ranks_held_up = wave.count;
}

static bool has_no_part_in_extra_work(const struct ranks *ranks, struct wave wave,
                                      const struct cell_rows *rows)
{
    uint32_t row = row_with_extra_work(ranks, wave, rows);
    AUTO_FREE double *sums = memory_zeroed(rows->row_count * sizeof *sums);
    spread_add_rank(ranks, wave.loads->rank, rows, MEASURE_WORK, sums);
    return row != NONE && sums[row] < (double)wave.most_ns / 100;
}

/* By custom, rank 0 hands out the work that all the others do. */
static bool has_coordinator(const struct subject *subject, struct wave wave, const struct cell_rows *by_entry)
{
    if (wave.count < 3 || wave.loads->rank->kind != RANK_OF_STEP || wave.loads->rank->rank != 0)
        return false;
    for (const struct load *load = wave.loads + 1; load < wave.loads + wave.count; load++)
        if (load->ns < (wave.loads->ns + wave.most_ns) / 2)
            return false;
    CLEANUP(cell_rows_done) struct cell_rows by_line;
    cells_by_line(&by_line, subject);
    const struct ranks *ranks = &subject->profile->ranks;
    return has_no_part_in_extra_work(ranks, wave, by_entry) ||
           has_no_part_in_extra_work(ranks, wave, &by_line);
}

/* The caller frees them. */
static struct load *list_loads(const struct ranks *ranks, bool has_first_rank, size_t *count)
{
    struct load *loads = NULL;
    *count = 0;
    FOR_EACH_PEER (rank, ranks)
        if (rank->kind == RANK_OF_STEP ? has_first_rank || rank->rank : rank->first)
            *APPEND(loads, *count) = (struct load){rank, rank->work_ns};
    return loads;
}

void find_imbalance(const struct subject *subject)
{
    const struct ranks *ranks = &subject->profile->ranks;
    if (!ranks->peer_count || !ranks->peers_are_alike || !subject->profile->is_whole)
        return;
    CLEANUP(cell_rows_done) struct cell_rows by_entry;
    cells_by_entry(&by_entry, subject);
    size_t count;
    AUTO_FREE struct load *loads = list_loads(ranks, true, &count);
    struct imbalance found = measure(subject, loads, count);
    bool is_coordinated = has_coordinator(subject, found.worst, &by_entry);
    if (is_coordinated) {
        free(loads);
        loads = list_loads(ranks, false, &count);
        found = measure(subject, loads, count);
    }
    uint64_t of_entry_ns;
    uint32_t entry = most_uneven_entry(ranks, &by_entry, &of_entry_ns);
    bool is_of_entry = !is_coordinated && found.wave_count == 1 && loads->rank->kind == RANK_OF_STEP &&
                       loads->rank->job == loads[count - 1].rank->job && of_entry_ns > 2 * found.at_stake_ns;
    if (is_of_entry) {
        narrow_to_entry(ranks, &by_entry, entry, loads, count);
        found.worst = wave_of(subject, loads, count);
        found.at_stake_ns = of_entry_ns;
    }
    uint64_t sure_ns = clock_between(doubt_from_short_recordings(ranks), found.at_stake_ns);
    uint64_t whole = MAX(found.lasted_ns, subject->profile->wall_ns / 3);
    if (sure_ns < LEAST_AT_STAKE || !stake_of(found.worst) ||
        !is_share(subject, in_each_task(subject, sure_ns), in_each_task(subject, whole), LEAST_SHARE))
        return;
    entry = is_of_entry ? entry : row_with_extra_work(ranks, found.worst, &by_entry);
    add_imbalance(subject, found, entry == NONE ? NULL : &subject->profile->entries[entry], is_of_entry);
}

void warn_if_all_ranks_wait(const struct subject *subject)
{
    const struct ranks *ranks = &subject->profile->ranks;
    double least = ranks->peer_count && subject->profile->is_whole ? 100 : 0;
    FOR_EACH_PEER (rank, ranks)
        least =
            MIN(least,
                rank->mpi_ns < 2 * LEAST_AT_STAKE ? 0 : percent(rank->mpi_ns, rank->mpi_ns + rank->work_ns));
    if (least >= 20)
        add_note(subject, text_format("Every rank waits in MPI for %.0f%% of its time or more. Either the "
                                      "ranks are slow in turn, or their messages take long to arrive, and "
                                      "the samples cannot tell which.",
                                      least));
}
