import FlatQueue from "flatqueue";

/** Future events. Those of one instant happen in the order in which they were added. */
export class Calendar {
  private readonly instants = new FlatQueue<(() => void)[]>();
  private readonly actionsAt = new Map<number, (() => void)[]>();

  /** Infinite when nothing is left. */
  get nextAt(): number {
    return this.instants.peekValue() ?? Number.POSITIVE_INFINITY;
  }

  add(at: number, action: () => void): void {
    let actions = this.actionsAt.get(at);
    if (!actions) {
      actions = [];
      this.actionsAt.set(at, actions);
      this.instants.push(actions, at);
    }
    actions.push(action);
  }

  runNextInstant(): void {
    this.actionsAt.delete(this.nextAt);
    for (const action of this.instants.pop() ?? []) action();
  }
}
