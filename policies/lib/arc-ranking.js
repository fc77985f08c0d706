/**
 * Makes a policy of one of ARC's comparisons. ARC ranks by insertion, in the order of discovery, and uses only the
 * head: so each queue in turn takes the lead if it goes `before` the leader.
 */
export function rankedAsInArc(before) {
  return {
    setup: () => ({ leader: undefined }),

    prepare(_job, targets, context) {
      context.state.leader = targets.reduce((leader, target) => (before(target, leader, context) ? target : leader));
    },

    score: (_job, target, { state }) => (target === state.leader ? 1 : 0),
  };
}
