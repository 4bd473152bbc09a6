/* This sets the wait loop's scheduling priority, so that it gets a CPU when its tick is due. If it had to
 * wait for the host's thread to pause, samples would gather at the pauses and miss the code just after a
 * wake-up. */
#pragma once

/* Acts on the calling thread, and needs no privileges. */
void priority_raise(void);
