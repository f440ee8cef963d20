// Times calls that share one thread, where any of them may hold up the rest.

import { createHook } from "node:async_hooks";
import { performance } from "node:perf_hooks";

const BLOCKING_MS = 10;

/** For the watchdog: a count of steps, odd while one runs; its call's id; and the seconds that it may take. */
export const activity = new Float64Array(new SharedArrayBuffer(24));

let blocked = 0;

export class Clock {
  /** The milliseconds of `blocked` that are no excuse: those before it began, and its own. */
  unexcused;
  steps = 0;
  #began;

  constructor(id) {
    this.id = id;
  }

  start(limit) {
    [this.#began, this.unexcused] = [performance.now(), blocked];
    this.limit = activity[2] = limit;
  }

  /** Since it began, less the time for which others blocked the thread. */
  get seconds() {
    return Math.max(0, performance.now() - this.#began - (blocked - this.unexcused)) / 1000;
  }
}

/** A step is one callback of the event loop. `runningClock` tells whose. */
export function watchSteps(runningClock) {
  let depth = 0;
  let began, clock;
  createHook({
    before() {
      if (depth++) return;
      [began, clock] = [performance.now(), runningClock()];
      if (clock) clock.steps++;
      activity[1] = clock?.id ?? 0;
      activity[2] = clock?.limit ?? activity[2];
      activity[0]++;
    },
    after() {
      if (!depth || --depth) return;
      activity[0]++;
      const took = performance.now() - began;
      if (took < BLOCKING_MS) return;
      blocked += took;
      if (clock) clock.unexcused += took;
    },
  }).enable();
}
