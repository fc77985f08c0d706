/** A-REX's names for the states that ADL can ask to be notified of, with ADL's. */
export const NOTIFIED_STATES: ReadonlyMap<string, string> = new Map([
  ["ACCEPTED", "ACCEPTED"],
  ["PREPARING", "PREPROCESSING"],
  ["INLRMS", "PROCESSING"],
  ["FINISHING", "POSTPROCESSING"],
  ["FINISHED", "TERMINAL"],
]);

export const NODE_ACCESS = { inbound: "inbound", outbound: "outbound", both: "inoutbound" } as const;
