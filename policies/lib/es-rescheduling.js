import classic from "arcbroker:es-classic";

/** One site's queue during a round of moves. When a job leaves it, those behind may start. */
class Queue {
  constructor({ freeSlots = 0, waitingJobs = 0, ours }) {
    this.ours = ours;
    this.freeSlots = freeSlots;
    this.waitingJobs = waitingJobs;
    this.started = undefined;
  }

  isOpenTo(job) {
    return this.waitingJobs <= 0 && this.freeSlots >= job.cores;
  }

  startWhatFits() {
    this.started ??= new Set();
    // Jobs that arrived within one second go by their IDs.
    this.line ??= [...this.ours.queued].sort((a, b) => b.placedAt - a.placedAt || Number(b.id) - Number(a.id));
    for (let head = this.line.at(-1); head; head = this.line.at(-1)) {
      if (this.ours.queued.has(head)) {
        if (head.cores > this.freeSlots) return;
        this.freeSlots -= head.cores;
        this.waitingJobs--;
        this.started.add(head);
      }
      this.line.pop();
    }
  }
}

/** `es-classic`, which at each refresh also moves queued jobs to the site that `choose` picks from the open ones. */
export function rescheduling(choose) {
  return {
    ...classic,

    refresh(context) {
      classic.refresh(context);
      const { state, targets } = context;
      state.queues = targets.map((target) => new Queue(target));
      state.mostFreeSlots = Infinity;
    },

    move(job, targets, { state }) {
      const { queues } = state;
      if (job.cores > state.mostFreeSlots || queues[job.target.index].started?.has(job)) return undefined;
      const open = targets.filter((target) => queues[target.index].isOpenTo(job));
      if (open.length === 0) {
        // This spares the search for the rest of a long queue.
        state.mostFreeSlots = queues.reduce((most, q) => (q.waitingJobs > 0 ? most : Math.max(most, q.freeSlots)), 0);
        return undefined;
      }
      const to = choose(open);
      queues[to.index].freeSlots -= job.cores;
      return { to, reason: `${to.site} has free slots and no queue` };
    },

    removed(_job, target, { state }) {
      const queue = state.queues[target.index];
      queue.waitingJobs--;
      queue.startWhatFits();
      if (queue.waitingJobs <= 0) state.mostFreeSlots = Infinity;
    },
  };
}
