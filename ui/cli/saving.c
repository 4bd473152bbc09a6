#include "ui/cli/saving.h"

#include "base/memory.h"
#include "profile/query/run.h"
#include "recording/recorder.h"

#include <stdlib.h>

#define UPDATE_INTERVAL (500 * MILLISECOND)
#define IDLE_BEFORE_SAVING (3 * SECOND)

void saving_init(struct saving *saving, struct output *outputs, size_t count)
{
    *saving = (struct saving){
        .outputs = outputs, .count = count, .recorders = memory_zeroed(count * sizeof *saving->recorders)};
}

void saving_done(struct saving *saving)
{
    for (size_t i = 0; i < saving->count; i++)
        recorder_free(saving->recorders[i]);
    free(saving->recorders);
    job_output_done(&saving->job);
}

static bool is_recorded_live(const struct output *output)
{
    return !output->format->write && !output_is_a_stream(output);
}

static void start_recording(struct saving *saving, size_t index)
{
    struct error ignored;
    recorder_free(saving->recorders[index]);
    saving->recorders[index] = NULL;
    if (output_record(&saving->outputs[index], NULL, &ignored))
        saving->recorders[index] = recorder_open(saving->outputs[index].file.path);
}

static void update_recording(struct saving *saving, size_t index, struct collector *collector)
{
    struct error error;
    if (!saving->recorders[index] ||
        recorder_update(saving->recorders[index], collector_model(collector), false, &error))
        return;
    recorder_free(saving->recorders[index]);
    saving->recorders[index] = NULL;
    AUTO_FREE char *warning =
        text_format("%s could not be kept up to date, so it is written only at the end: %s.",
                    saving->outputs[index].path, error.text);
    collector_add_warning(collector, warning);
}

/* A host may sit at its prompt for ever, or be killed with us in the end. */
static void save_while_idle(struct saving *saving, struct model *model)
{
    uint64_t last_call = query_run(model).last_call;
    if (last_call == saving->saved_up_to || clock_now() < last_call + IDLE_BEFORE_SAVING)
        return;
    saving->saved_up_to = last_call;
    CLEANUP(report_done) struct report report;
    report_init(&report, model);
    struct error ignored;
    for (struct output *output = saving->outputs; output < saving->outputs + saving->count; output++)
        if (output->format->write && !output_is_a_stream(output))
            output_write(output, &report, &ignored);
}

static bool is_due(uint64_t time, struct collector *collector)
{
    uint64_t now = clock_now();
    if (now >= time)
        collector_set_time(collector, MAX(query_run(collector_model(collector)).latest, now));
    return now >= time;
}

static uint64_t keep_job_up(struct job_output *job, struct collector *collector)
{
    if (is_due(job->next_update, collector)) {
        job_output_plan(job);
        collector_set_update_interval(collector, job->interval);
        job_output_update(job, collector_model(collector));
    }
    return job->next_update;
}

static uint64_t keep_outputs_up(struct saving *saving, struct collector *collector)
{
    struct model *model = collector_model(collector);
    if (!is_due(saving->next_update, collector))
        return saving->next_update;
    for (size_t i = 0; i < saving->count; i++) {
        if (saving->recorders[i] ? recorder_was_replaced(saving->recorders[i])
                                 : !saving->next_update && is_recorded_live(&saving->outputs[i]))
            start_recording(saving, i);
        update_recording(saving, i, collector);
    }
    save_while_idle(saving, model);
    return saving->next_update = clock_now() + UPDATE_INTERVAL;
}

uint64_t saving_keep_up(struct saving *saving, struct collector *collector)
{
    /* Until the host runs, an older file of the same name is worth more. */
    if (!query_run(collector_model(collector)).has_process)
        return UINT64_MAX;
    uint64_t for_job = saving->job.path ? keep_job_up(&saving->job, collector) : UINT64_MAX;
    uint64_t for_outputs = saving->count ? keep_outputs_up(saving, collector) : UINT64_MAX;
    return MIN(for_job, for_outputs);
}

bool saving_finish(struct saving *saving, size_t index, struct report *report, struct error *error)
{
    struct recorder *recorder = saving->recorders[index];
    bool is_done =
        recorder && !recorder_was_replaced(recorder) && recorder_update(recorder, report->model, true, error);
    recorder_free(recorder);
    saving->recorders[index] = NULL;
    return is_done || output_write(&saving->outputs[index], report, error);
}
