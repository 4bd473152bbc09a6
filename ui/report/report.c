#include "ui/report/report.h"

#include "profile/query/lines.h"
#include "profile/query/run.h"

void report_init(struct report *report, struct model *model)
{
    report->model = model;
    period_init(&report->period, model, SPAN_WHOLE);
    profile_init(&report->profile, model, &report->period, (struct focus){0});
    report->with_scripts = (struct profile){0};
    report->exported = &report->profile;
    enum stack_choice stacks = profile_usual_stacks(model);
    if (stacks != STACKS_NATIVE) {
        report->exported = &report->with_scripts;
        profile_init(report->exported, model, &report->period, (struct focus){.stacks = stacks});
    }
    profile_add_lines(report->exported, model);
    profile_init(&report->folded, model, &report->period,
                 (struct focus){.is_folded = true, .stacks = stacks});
    report->shown = query_run(model).settings->view.unfold ? report->exported : &report->folded;
    profile_add_hot_lines(report->shown, model);
    notes_init(&report->notes, model, &report->profile);
}

void report_done(struct report *report)
{
    notes_done(&report->notes);
    profile_done(&report->with_scripts);
    profile_done(&report->folded);
    profile_done(&report->profile);
    period_done(&report->period);
}

bool report_is_large(const struct report *report)
{
    return report->profile.frame_count + query_call_timeline(report->model)->count > 50000;
}
