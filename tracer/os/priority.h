/* Getting the wait loop a CPU when its tick is due. If it had to wait for the host's thread to pause,
 * samples would gather at the pauses and miss the code that runs just after a wake-up. */
#pragma once

/* For the calling thread. None of it needs privileges. */
void priority_raise(void);
