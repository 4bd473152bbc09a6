/* This goes from page to page, and does what all pages of lists do alike. */
#pragma once

#include "ui/tui/state.h"

/* Tab and the digits reach this many views. */
size_t page_tab_count(const struct tui *tui);

/* Returns the tab that the top page belongs to. */
size_t page_current_tab(const struct tui *tui);

/* The new page inherits the entry and the script line if the subject has none. Its state is zeroed, and it is
 * not built yet. */
struct page *page_push(struct tui *tui, enum view_id view, struct subject subject);
void page_open(struct tui *tui, enum view_id view, struct subject subject);
void page_open_below_line(struct tui *tui, struct subject line);
/* Returns to the whole job, and opens the list of its ranks. */
void page_show_ranks(struct tui *tui);
void page_drop(struct tui *tui);
void page_switch_to_tab(struct tui *tui, size_t tab);

void page_act(struct tui *tui, enum action action);
void page_click(struct tui *tui, int row, int column);
void page_apply_filter(struct tui *tui, bool next_match);

void page_set_title(struct page *page, char *title);
struct list *page_list(struct page *page);
const void *page_selected_row(const struct page *page);

/* Says in the area why there is nothing to list. */
void page_explain_emptiness(const struct tui *tui, const struct page *page, struct area area);

/* Draws a view that is one list. */
void page_draw_list(struct tui *tui, struct page *page, struct area area);

/* Returns the function that the overview starts on, or NONE. */
uint32_t tui_hottest_function(const struct tui *tui);
