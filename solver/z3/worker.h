/* The process that runs Z3. */
#ifndef SG_WORKER_H
#define SG_WORKER_H

/* Answers the pool that started this process until it hangs up, and then exits. Returns only if
 * no pool started it. */
void sg_worker_run(void);

#endif
