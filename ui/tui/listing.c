#include "ui/tui/listing.h"

#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/query/stacks.h"
#include "ui/tui/pages.h"

enum role listing_heat(uint64_t ns, uint64_t whole)
{
    return ns * 10 >= whole && ns ? ROLE_HOT : ns * 100 >= whole && ns ? ROLE_WARM : ROLE_PLAIN;
}

char *listing_advice(const struct tui *tui, uint32_t function)
{
    const struct model_module *module =
        query_module(tui->model, query_function(tui->model, function)->module);
    if (!module)
        return text_copy("This code is in no file: it was generated as the program ran.");
    if (!query_is_own(tui->model, module))
        return text_format("%s has no line information. Its debug package, if there is one, adds that.",
                           module->name);
    AUTO_FREE char *command = query_rebuild_command(tui->model, module, "-g");
    return text_format("%s has no line information. To see its source, rebuild with %s", module->name,
                       command);
}

void listing_toggle(struct tui *tui)
{
    struct page *page = tui_page(tui);
    struct subject subject = page->view->selection(tui, page);
    subject.entry = subject.entry ?: page->subject.entry;
    subject.function = subject.function == NONE ? tui_hottest_function(tui) : subject.function;
    if (subject.function == NONE)
        return;
    if (query_function(tui->model, subject.function)->module == SCRIPT_MODULE) {
        tui_say(tui, text_copy("A script has no assembly."));
        return;
    }
    bool to_source = tui_shows(tui, VIEW_ASSEMBLY);
    if (to_source && !subject.file) {
        tui_say(tui, text_copy("There is no line information, so no source."));
        return;
    }
    if (to_source || tui_shows(tui, VIEW_SOURCE))
        page_drop(tui);
    page_open(tui, to_source ? VIEW_SOURCE : VIEW_ASSEMBLY, subject);
}

void listing_open_callee(struct tui *tui, uint32_t function)
{
    const struct function_row *row = profile_function(&tui->profile, function);
    const struct place *place =
        row && row->costliest_place != NONE ? query_place(tui->model, row->costliest_place) : NULL;
    if (place && (place_is_of_interest(place) || query_source(tui->model, place->module, place->file)->text))
        page_open(tui, VIEW_SOURCE,
                  (struct subject){
                      .function = function, .file = place->file, .line = place->number, .by_total = true});
    else
        page_open(tui, VIEW_ASSEMBLY, (struct subject){.function = function});
}
